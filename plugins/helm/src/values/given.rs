//! The user's values, in Argo CD's order of precedence.

use holdfast_gotemplate::{Map, Value, bytes};
use holdfast_sdk::{Diagnostic, Host, Level, Node, Origin};

use super::{lay_over, parse, set, value_files};
use crate::{Params, Result, decode, params::ExtraValues};

pub fn given(params: &Params, folder: &str, host: &dyn Host) -> Result<Map> {
    let values = Map::default();
    for file in value_files::expand(params, folder, host)? {
        match host.read(&file) {
            Some(bytes) => lay_over(&values, &parse(&file, &bytes)?),
            None if params.ignore_missing_value_files => {}
            None => return Err(Origin::file(&file).error("there is no such value file")),
        }
    }
    for extra in &params.extra_values {
        add_extra(&values, extra)?;
    }
    match &params.values_object {
        None => lay_over(&values, &parse("helm.values", params.values.as_bytes())?),
        Some(object) => {
            if !params.values.is_empty() {
                host.log(Level::Warning, "`values` is not read: as in Argo CD, `valuesObject` takes its place");
            }
            decode::node(&Node::from(serde_json::Value::from(object.clone())))?
                .as_map()
                .inspect(|layer| lay_over(&values, layer));
        }
    }
    let invalid = |name: &str, why| Diagnostic::new(format!("the parameter `{name}` {why}"));
    // Helm applies every `--set` before the first `--set-string`.
    for is_string in [false, true] {
        for parameter in params.parameters.iter().filter(|parameter| parameter.force_string == is_string) {
            let value = set::value(&value_files::substitute(&parameter.value, host), is_string);
            set::put(&values, &parameter.name, value).map_err(|why| invalid(&parameter.name, why))?;
        }
    }
    for parameter in &params.file_parameters {
        let file = value_files::resolve(&parameter.path, folder, host)?;
        let content = host
            .read(&file)
            .ok_or_else(|| Origin::file(&file).error(format!("there is no such file for `{}`", parameter.name)))?;
        set::put(&values, &parameter.name, Value::from(bytes::to_text(&content)))
            .map_err(|why| invalid(&parameter.name, why))?;
    }
    Ok(values)
}

fn add_extra(values: &Map, ExtraValues { name, text, path, value }: &ExtraValues) -> Result<()> {
    match (text, path) {
        (Some(text), None) => parse(name, text.as_bytes()).map(|layer| lay_over(values, &layer)),
        (None, Some(path)) => set::put(values, path, decode::node(&value.clone().into())?)
            .map_err(|why| Diagnostic::new(format!("{name}: the path `{path}` {why}"))),
        _ => Err(Diagnostic::new(format!("{name}: extra values need either `text` or `path`"))),
    }
}
