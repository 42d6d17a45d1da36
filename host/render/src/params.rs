//! Checks a stage's parameters against the schema that its plugin gives.

use std::sync::OnceLock;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use holdfast_objects::{Reason, Refusal};
use serde_json::Value;

/// A name for the schema. Nothing is read from there.
const LOCATION: &str = "plugin:params";

/// The check runs in the host, where no limit of the sandbox holds. These bound a schema with each `$ref` written out.
const MAX_SCHEMA_VALUES: usize = 200_000;
const MAX_SCHEMA_DEPTH: usize = 100;

pub(crate) struct ParamsCheck {
    schema: String,
    compiled: OnceLock<Result<(Schemas, SchemaIndex), String>>,
}

impl ParamsCheck {
    pub fn new(schema: &str) -> Self {
        Self { schema: schema.to_owned(), compiled: OnceLock::new() }
    }

    pub fn check(&self, params: &str) -> Result<(), Refusal> {
        // The usual case for a command, which would spend longer on compiling the schema than on the render.
        if params == "{}"
            && serde_json::from_str::<Value>(&self.schema).is_ok_and(|schema| schema.get("required").is_none())
        {
            return Ok(());
        }
        let (schemas, root) =
            self.compiled.get_or_init(|| self.compile()).as_ref().map_err(|why| {
                Reason::PluginInvalid.because(format!("the schema of its params is not valid: {why}"))
            })?;
        let params: Value =
            serde_json::from_str(params).map_err(|_| Reason::InvalidParams.because("the params are not JSON"))?;
        schemas.validate(&params, *root).map_err(|error| {
            let mut faults = Vec::new();
            causes(&error, &mut faults);
            faults.push(self.names());
            Reason::InvalidParams.listing(&faults)
        })
    }

    fn compile(&self) -> Result<(Schemas, SchemaIndex), String> {
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        // The default one would let a `$ref` read our files.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let mut schema: Value = serde_json::from_str(&self.schema).map_err(|why| why.to_string())?;
        // Always draft 2020-12, since older ones have other ways to refer.
        if let Some(keywords) = schema.as_object_mut() {
            keywords.retain(|keyword, _| !matches!(keyword.as_str(), "$schema" | "$id"));
        }
        Expansion { root: &schema, within: vec!["#"], values: 0 }.measure(&schema, 0)?;
        compiler.add_resource(LOCATION, schema).map_err(|why| why.to_string())?;
        let root = compiler.compile(LOCATION, &mut schemas).map_err(|why| why.to_string())?;
        Ok((schemas, root))
    }

    fn names(&self) -> String {
        let schema: Value = serde_json::from_str(&self.schema).unwrap_or_default();
        let names: Vec<_> =
            schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        format!("its params are: {}", if names.is_empty() { "none".to_owned() } else { names.join(", ") })
    }
}

struct Expansion<'a> {
    root: &'a Value,
    /// The references being followed. A recursive one goes only as deep as the params do.
    within: Vec<&'a str>,
    values: usize,
}

impl<'a> Expansion<'a> {
    fn measure(&mut self, value: &'a Value, depth: usize) -> Result<(), String> {
        self.values += 1;
        if self.values > MAX_SCHEMA_VALUES || depth > MAX_SCHEMA_DEPTH {
            return Err("it is too large or too deep once its references are followed".to_owned());
        }
        if let Some(keyword) = ["$id", "$dynamicRef"].into_iter().find(|&keyword| value[keyword].is_string()) {
            return Err(format!("`{keyword}` is not supported"));
        }
        if let Some(reference) = value["$ref"].as_str().filter(|reference| !self.within.contains(reference)) {
            let pointer = reference.strip_prefix('#').filter(|pointer| !pointer.contains('%'));
            let target = pointer.and_then(|pointer| self.root.pointer(pointer));
            self.within.push(reference);
            self.measure(
                target.ok_or_else(|| format!("{reference} is not a place in it, like #/$defs/Name"))?,
                depth + 1,
            )?;
            self.within.pop();
        }
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        fields.chain(value.as_array().into_iter().flatten()).try_for_each(|child| self.measure(child, depth + 1))
    }
}

fn causes(error: &ValidationError, found: &mut Vec<String>) {
    if error.causes.is_empty() {
        found.push(format!("params{}: {}", error.instance_location.to_string().replace('/', "."), error.kind));
    }
    error.causes.iter().for_each(|cause| causes(cause, found));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(schema: &Value, params: &str) -> Refusal {
        ParamsCheck::new(&schema.to_string()).check(params).unwrap_err()
    }

    /// Each link refers to the next one `fan` times.
    fn chain(links: usize, fan: usize) -> Value {
        let link = |at: usize| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", at + 1)}); fan]});
        let mut schema = json!({"$ref": "#/$defs/0"});
        (0..links).for_each(|at| schema["$defs"][at.to_string()] = link(at));
        schema["$defs"][links.to_string()] = json!({});
        schema
    }

    #[test]
    fn a_recursive_schema_is_followed_as_deep_as_the_params_go() {
        let schema = json!({"properties": {"size": {"type": "integer"}, "next": {"$ref": "#"}}});
        let refusal = refusal(&schema, r#"{"next": {"next": {"size": "large"}}}"#);
        assert_eq!(refusal.reason, Reason::InvalidParams);
        assert!(refusal.message.starts_with("params.next.next.size: "), "{refusal}");
    }

    #[test]
    fn a_schema_cannot_make_the_host_read_a_file_or_work_without_end() {
        for (schema, why) in [
            (json!({"$ref": "file:///schema.json"}), "is not a place in it"),
            (chain(25, 2), "too large"),
            (chain(10_000, 1), "too deep"),
        ] {
            let refusal = refusal(&schema, r#"{"a": 1}"#);
            assert!(refusal.reason == Reason::PluginInvalid && refusal.message.contains(why), "{refusal}");
        }
    }
}
