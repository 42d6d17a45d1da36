//! Checks a stage's parameters against the schema that its plugin gives.

use std::sync::OnceLock;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use holdfast_objects::{Reason, Refusal};
use serde_json::Value;

/// A name for the schema. Nothing is read from there.
const LOCATION: &str = "plugin:params";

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
        let schema = serde_json::from_str(&self.schema).map_err(|why| why.to_string())?;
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

fn causes(error: &ValidationError, found: &mut Vec<String>) {
    if error.causes.is_empty() {
        found.push(format!("params{}: {}", error.instance_location.to_string().replace('/', "."), error.kind));
    }
    error.causes.iter().for_each(|cause| causes(cause, found));
}
