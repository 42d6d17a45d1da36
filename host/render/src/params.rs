//! Checks a stage's parameters against the schema that its plugin gives.

use holdfast_objects::{Reason, Refusal};
use holdfast_regex::Regexes;
use holdfast_schema::{Fault, Validator};
use serde_json::Value;

/// The check runs in the host, where no limit of the sandbox holds.
const MAX_STEPS: usize = 1_000_000;
const MAX_REGEX_BYTES: usize = 256 << 10;

/// Few enough that the refusal has room for the names of the params.
const SHOWN_FAULTS: usize = 10;

pub(crate) struct ParamsCheck {
    schema: serde_json::Result<Value>,
}

impl ParamsCheck {
    pub fn new(schema: &str) -> Self {
        Self { schema: serde_json::from_str(schema) }
    }

    pub fn check(&self, params: &str) -> Result<(), Refusal> {
        let invalid = |why| Reason::PluginInvalid.because(format!("the schema of its params is not valid: {why}"));
        let schema = self.schema.as_ref().map_err(|why| invalid(why.to_string()))?;
        let params =
            serde_json::from_str(params).map_err(|_| Reason::InvalidParams.because("the params are not JSON"))?;
        let regexes = Regexes::new(MAX_REGEX_BYTES);
        let mut validator = Validator::new(schema, &regexes, MAX_STEPS);
        let faults = validator.faults(&params).map_err(invalid)?;
        if let Some(url) = validator.unfetched.first() {
            return Err(invalid(format!("{url} is not a place in it, like #/$defs/Name")));
        }
        if faults.is_empty() {
            return Ok(());
        }
        let lines: Vec<_> = faults.iter().take(SHOWN_FAULTS).map(line).chain([names(schema)]).collect();
        Err(Reason::InvalidParams.listing(&lines))
    }
}

fn line(fault: &Fault) -> String {
    format!("params{}: {}", fault.place().map(|place| format!(".{place}")).unwrap_or_default(), fault.message)
}

fn names(schema: &Value) -> String {
    let names: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    format!("its params are: {}", if names.is_empty() { "none".to_owned() } else { names.join(", ") })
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
    fn each_fault_is_named_with_its_place_even_when_nothing_is_given() {
        let schema = json!({"additionalProperties": false, "allOf": [{"required": ["size"]}],
            "properties": {"size": {"enum": ["s", "m"]}, "ports": {"items": {"type": "integer"}, "uniqueItems": true}}});
        for (params, fault) in [
            ("{}", "params: it lacks size"),
            (r#"{"size": "l"}"#, r#"params.size: it breaks `enum: ["s","m"]`"#),
            (r#"{"size": "s", "prots": []}"#, "params.prots: it is not allowed"),
            (r#"{"size": "s", "ports": [1, "2"]}"#, r#"params.ports.1: got string, want "integer""#),
            (r#"{"size": "s", "ports": [1, 1.0]}"#, "params.ports: it breaks `uniqueItems: true`"),
        ] {
            let message = refusal(&schema, params).message;
            assert!(message.starts_with(fault) && message.ends_with("its params are: ports, size"), "{message}");
        }
    }

    #[test]
    fn work_that_doubles_with_each_level_of_the_params_is_ended() {
        let schema = json!({"items": {"allOf": [{"$ref": "#"}, {"$ref": "#"}]}});
        let refusal = refusal(&schema, &format!("{}{}", "[".repeat(60), "]".repeat(60)));
        assert!(refusal.message.contains("over 1000000 steps"), "{refusal}");
    }

    #[test]
    fn a_schema_cannot_make_the_host_read_a_file_or_work_without_end() {
        for (schema, why) in [
            (json!({"$ref": "file:///schema.json"}), "is not a place in it"),
            (chain(25, 2), "over 1000000 steps"),
            (chain(10_000, 1), "over 300 deep"),
            (json!({"patternProperties": {"(a{999}){999}": true}}), "size limit"),
        ] {
            let refusal = refusal(&schema, r#"{"a": 1}"#);
            assert!(refusal.reason == Reason::PluginInvalid && refusal.message.contains(why), "{refusal}");
        }
    }
}
