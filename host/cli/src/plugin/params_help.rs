//! A JSON Schema of parameters, as help for a reader.

use serde_json::Value;

/// A recursive or a hostile schema is shown only this far.
const MAX_DEPTH: usize = 4;
const MAX_LINES: usize = 2000;
const MAX_CHOICES: usize = 20;

pub fn lines(schema: &Value) -> Vec<String> {
    let mut help = Help { root: schema, lines: Vec::new() };
    help.fields(schema, "", 0);
    help.lines
}

struct Help<'a> {
    root: &'a Value,
    lines: Vec<String>,
}

impl<'a> Help<'a> {
    fn fields(&mut self, schema: &'a Value, prefix: &str, depth: usize) {
        let schema = self.resolved(schema);
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            if depth > MAX_DEPTH || self.lines.len() > MAX_LINES {
                return;
            }
            let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            let note = match &field["default"] {
                _ if is_required => ", required".to_owned(),
                Value::Null => String::new(),
                default => format!(", default {default}"),
            };
            self.lines.push(format!("{prefix}{name} ({}{note})", self.type_name(field, 0)));
            let inner = self.resolved(field);
            let text = field["description"].as_str().or(inner["description"].as_str()).unwrap_or_default();
            self.lines.extend(text.lines().map(|line| format!("    {line}")));
            match inner.get("items") {
                Some(item) => self.fields(item, &format!("{prefix}{name}[]."), depth + 1),
                None => self.fields(inner, &format!("{prefix}{name}."), depth + 1),
            }
        }
    }

    /// Looks through "this or null", and then through a reference.
    fn resolved(&self, schema: &'a Value) -> &'a Value {
        let schema = if let [only] = choices(schema)[..] { only } else { schema };
        let target = schema["$ref"].as_str().and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        target.unwrap_or(schema)
    }

    fn type_name(&self, schema: &'a Value, depth: usize) -> String {
        let schema = self.resolved(schema);
        let inner = |schema| if depth < 2 { self.type_name(schema, depth + 1) } else { "…".to_owned() };
        let name = |kind| match kind {
            "array" => format!("list of {}", inner(&schema["items"])),
            "object" if schema["additionalProperties"].is_object() => {
                format!("map of {}", inner(&schema["additionalProperties"]))
            }
            "object" => "map".to_owned(),
            other => other.to_owned(),
        };
        let mut names: Vec<_> = match schema.get("enum").or(schema.get("const")) {
            Some(values) => one_or_many(values).iter().filter(|it| !it.is_null()).map(Value::to_string).collect(),
            None => {
                let kinds = one_or_many(&schema["type"]).iter().filter_map(Value::as_str);
                kinds.filter(|kind| *kind != "null").take(MAX_CHOICES).map(name).collect()
            }
        };
        if names.is_empty() {
            names.extend(choices(schema).into_iter().map(inner));
        }
        if names.is_empty() { "anything".to_owned() } else { names.join(" or ") }
    }
}

fn choices(schema: &Value) -> Vec<&Value> {
    let all = ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    all.filter(|choice| choice["type"] != "null").take(MAX_CHOICES).collect()
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
