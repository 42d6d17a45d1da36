//! From a config management plugin to a pipeline. Its command is not in the Application, so its name has to tell.

use std::collections::BTreeMap;

use holdfast_api::{Source, Stage, Variable};
use serde_json::{Value, json};

use super::{Conversion, helm_env, source::only, stages_of_own_plugin, typed, variables::Variables};
use crate::{is_zero, items, text};

/// The stages that a config management plugin stands for, by its name.
pub type PluginMap = BTreeMap<String, Vec<String>>;

/// In a [`PluginMap`], the plugin of a source that names none.
pub const DISCOVERED: &str = "discovered";

/// The words that name a stage, in the order that stages run.
const STAGES: [(&str, &[&str]); 5] = [
    ("helm", &["helm"]),
    ("kustomize", &["kustomize", "kustomized"]),
    ("jsonnet", &["jsonnet"]),
    ("envsubst", &["envsubst"]),
    ("vault", &["vault", "avp"]),
];
const FILLERS: [&str; 10] = ["argocd", "argo", "cd", "plugin", "cmp", "with", "and", "build", "args", "values"];

/// The stages that fill in other stages' objects.
const FILTERS: [&str; 3] = ["envsubst", "vault", "sops"];

impl Conversion<'_> {
    pub(super) fn plugin(&mut self, given: &Value, source: &Source, place: &str) -> Result<Vec<Stage>, String> {
        only(given, place, "name env parameters")?;
        let variables = Variables { application: self.application, source };
        let mut env = Vec::new();
        for entry in items(&given["env"]) {
            let variable: Variable = typed(entry.clone(), &format!("{place}.env"))?;
            env.push((variable.name, variable.value.unwrap_or_default()));
        }
        let name = text(&given["name"]);
        let is_own = name == "holdfast";
        let mut stages = if is_own {
            let parameters: Vec<_> = typed(items(&given["parameters"]), &format!("{place}.parameters"))?;
            stages_of_own_plugin(&parameters).map_err(|why| format!("{place}.parameters: {why}"))?
        } else if is_zero(&given["parameters"]) {
            self.stages_for(name, &env, place)?
        } else {
            return Err(format!("{place}.parameters: only the plugin's own command knows what they mean"));
        };

        let has_vault = stages.iter().any(|stage| stage.name == "vault");
        for (name, value) in env {
            let place = format!("{place}.env {name}");
            let helm = stages.iter_mut().find(|stage| stage.name == "helm");
            if !is_own && has_vault && (name.starts_with("AVP_") || name.starts_with("VAULT_")) {
                if name == "AVP_TYPE" && !matches!(&*value, "vault" | "kubernetessecret") {
                    return Err(format!("{place}: a SecretStore cannot read from {value:?}"));
                }
                self.left_out.push(format!("{place}: the SecretStore says how Vault is reached"));
            } else if let Some(helm) = helm.filter(|_| !is_own && helm_env::is_one(&name)) {
                helm_env::apply(&name, &value, &variables, &mut helm.params.0)
                    .map_err(|why| format!("{place}: {why}"))?;
            } else {
                let variable = Variable { name, value: Some(variables.respell(&value)), value_from: None };
                give(variable, &mut stages, is_own).map_err(|why| format!("{place}: {why}"))?;
            }
        }
        Ok(stages)
    }

    fn stages_for(&mut self, name: &str, env: &[(String, String)], place: &str) -> Result<Vec<Stage>, String> {
        let key = if name.is_empty() { DISCOVERED } else { name };
        let names = match self.plugins.get(key) {
            Some(names) => names.clone(),
            None => {
                let has_helm_env = env.iter().any(|(name, _)| helm_env::is_one(name));
                let names = guess(if name.is_empty() && has_helm_env { "helm-vault" } else { name });
                let names = names.ok_or_else(|| {
                    let what = if name.is_empty() { "a discovered plugin" } else { name };
                    format!(
                        "{place}: what {what} runs is not known; convert the Application with \
                         `holdfast import --plugin {key}=STAGE,STAGE`, such as {key}=kustomize,vault"
                    )
                })?;
                let crds = if names[0] == "helm" { ", with the chart's CRDs" } else { "" };
                self.assumed.push(format!("{place}: {key} is taken to run {}{crds}", names.join(", then ")));
                names
            }
        };
        let mut stages: Vec<_> = names.into_iter().map(|name| Stage { name, ..Stage::default() }).collect();
        // `argocd-vault-plugin generate .` reads the folders below too.
        if let Some(first) = stages.first_mut().filter(|first| first.name == "vault") {
            first.params.0.insert("recurse".to_owned(), json!(true));
        }
        Ok(stages)
    }
}

/// Only a name whose every word is understood, with at most one tool that reads the folder.
fn guess(name: &str) -> Option<Vec<String>> {
    let whole = name.to_lowercase();
    // These speak of `kustomize build --enable-helm`.
    let name = ["kustomize-enable-helm", "kustomize-build-with-helm"]
        .iter()
        .fold(whole.clone(), |name, phrase| name.replace(phrase, "kustomize"));
    let is_version = |word: &str| word.trim_start_matches('v').chars().all(|c| c.is_ascii_digit() || c == '.');
    let words: Vec<_> =
        name.split(['-', '_', '+']).filter(|word| !FILLERS.contains(word) && !is_version(word)).collect();
    let is_named = |(_, spellings): &&(&str, &[&str])| words.iter().any(|word| spellings.contains(word));
    let stages: Vec<_> = STAGES.iter().filter(is_named).map(|(stage, _)| (*stage).to_owned()).collect();
    let is_understood = words.iter().all(|word| STAGES.iter().any(|(_, spellings)| spellings.contains(word)));
    let filters = stages.iter().filter(|stage| FILTERS.contains(&stage.as_str())).count();
    // A plugin that ran nothing but Helm or kustomize would not exist, so such a name leaves something unsaid.
    (is_understood && (filters > 0 || name != whole) && stages.len() - filters <= 1).then_some(stages)
}

/// To the stages that can use it. A command may have used it in any way, so one that none can use is an error.
fn give(variable: Variable, stages: &mut [Stage], to_all: bool) -> Result<(), &'static str> {
    let is_name = variable.name.starts_with(|c: char| !c.is_ascii_digit())
        && variable.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name {
        return Err("a variable's name may have only letters, digits and `_`");
    }
    let has_no_use = |stage: &Stage| matches!(&*stage.name, "directory" | "helm" | "kustomize" | "jsonnet" | "vault");
    let users: Vec<_> = stages.iter_mut().filter(|stage| to_all || !has_no_use(stage)).collect();
    if users.is_empty() {
        return Err("no stage would read it; remove it if the plugin does not either");
    }
    users.into_iter().for_each(|stage| stage.env.push(variable.clone()));
    Ok(())
}
