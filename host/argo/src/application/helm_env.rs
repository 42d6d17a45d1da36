//! `HELM_ARGS` and `HELM_VALUES`, by which argocd-vault-plugin's recipes pass settings to `helm template`.

use holdfast_manifest::yaml;
use serde_json::{Map, Value, json};

use super::variables::Variables;

type Params = Map<String, Value>;

pub fn is_one(name: &str) -> bool {
    matches!(&*name.to_uppercase(), "HELM_ARGS" | "HELM_VALUES")
}

pub fn apply(name: &str, value: &str, variables: &Variables, params: &mut Params) -> Result<(), String> {
    if name.eq_ignore_ascii_case("HELM_ARGS") {
        return arguments(value, variables, params);
    }
    let values = variables.expand(value)?;
    let documents = yaml::parse(name, &values).map_err(|fault| format!("line {} is not YAML", fault.origin.line))?;
    if !documents.iter().all(|document| matches!(json!(document), Value::Object(_) | Value::Null)) {
        return Err("it is not a map of values; name files in HELM_ARGS, as `-f FILE`".to_owned());
    }
    params.insert("values".to_owned(), values.into());
    Ok(())
}

fn arguments(line: &str, variables: &Variables, params: &mut Params) -> Result<(), String> {
    if line.contains(['"', '\'', '`']) || line.contains("$(") {
        return Err("what its quotes or `$(…)` mean depends on the plugin's command; write it without".to_owned());
    }
    let mut words = line.split_whitespace();
    while let Some(word) = words.next() {
        let (flag, attached) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let mut value = || attached.or_else(|| words.next()).ok_or_else(|| format!("{flag} has no value"));
        let mut set = |key: &str, value: Value| drop(params.insert(key.to_owned(), value));
        let is_on = attached != Some("false");
        match flag {
            "--include-crds" => set("skipCrds", (!is_on).into()),
            "--skip-tests" => set("skipTests", is_on.into()),
            "--no-hooks" => set("skipHooks", is_on.into()),
            "--skip-schema-validation" => set("skipSchemaValidation", is_on.into()),
            "--dependency-update" => {}
            "-n" | "--namespace" => set("namespace", variables.expand(value()?)?.into()),
            "--name-template" => set("releaseName", variables.expand(value()?)?.into()),
            "--kube-version" => set("kubeVersion", variables.expand(value()?)?.into()),
            "-a" | "--api-versions" => {
                variables.expand(value()?)?.split(',').for_each(|api| push(params, "apiVersions", api.into()))
            }
            // The helm plugin fills variables in these, by Argo CD's rules.
            "-f" | "--values" => value()?.split(',').for_each(|file| push(params, "valueFiles", file.into())),
            "--set" | "--set-string" | "--set-file" => {
                for assignment in assignments(value()?) {
                    let (name, value) = assignment.split_once('=').ok_or_else(|| format!("{flag} needs KEY=VALUE"))?;
                    match flag {
                        "--set" => push(params, "parameters", json!({"name": name, "value": value})),
                        "--set-file" => push(params, "fileParameters", json!({"name": name, "path": value})),
                        _ => push(params, "parameters", json!({"name": name, "value": value, "forceString": true})),
                    }
                }
            }
            _ if flag.starts_with('-') => return Err(format!("{flag} is not supported")),
            _ => return Err("it has a word that is neither a flag nor a flag's value".to_owned()),
        }
    }
    Ok(())
}

fn push(params: &mut Params, key: &str, item: Value) {
    params.entry(key).or_insert(json!([])).as_array_mut().expect("only lists are put there").push(item);
}

/// Splits at the commas that are neither escaped nor in a `{list}`.
fn assignments(text: &str) -> impl Iterator<Item = &str> {
    let (mut is_escaped, mut is_in_list) = (false, false);
    let mut ends = Vec::new();
    for (at, c) in text.char_indices() {
        match c {
            _ if is_escaped => {}
            '{' | '}' => is_in_list = c == '{',
            ',' if !is_in_list => ends.push(at),
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    ends.into_iter().chain([text.len()]).scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}
