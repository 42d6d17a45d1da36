//! TOML in the layout of Go's BurntSushi/toml: plain keys first, then tables, each indented by its depth.

use std::fmt::Write;

use holdfast_gotemplate::{Map, Value, format};

type Outcome = Result<(), &'static str>;

pub fn write(value: &Value) -> Result<String, &'static str> {
    let mut out = String::new();
    match value {
        Value::Map(map) => table(map, &[], &mut out)?,
        Value::Object(object) => return write(&object.data()),
        _ if value.is_nil() => return Err("toml: the value is nil"),
        _ if is_table(value) => return Err("toml: top-level values must be Go maps or structs"),
        _ => inline(value, &mut out)?,
    }
    Ok(out)
}

fn is_table(value: &Value) -> bool {
    let is_map = |value: &Value| value.as_map().is_some();
    is_map(value) || value.as_list().is_some_and(|items| !items.is_empty() && items.iter().all(is_map))
}

fn in_order(map: &Map) -> Vec<(String, Value)> {
    let present = map.snapshot().into_iter().filter(|(_, value)| !value.is_nil());
    let (tables, plain): (Vec<_>, Vec<_>) =
        present.map(|(name, value)| (key(&name), value)).partition(|(_, value)| is_table(value));
    [plain, tables].concat()
}

fn table(map: &Map, path: &[&str], out: &mut String) -> Outcome {
    let margin = "  ".repeat(path.len());
    for (name, value) in in_order(map) {
        let path = [path, &[&name]].concat();
        match &value {
            Value::Map(inner) => {
                let gap = if path.len() == 1 && !out.is_empty() { "\n" } else { "" };
                let _ = writeln!(out, "{gap}{margin}[{}]", path.join("."));
                table(inner, &path, out)?;
            }
            Value::List(items) if is_table(&value) => {
                for inner in items.iter().filter_map(Value::as_map) {
                    let gap = if out.is_empty() { "" } else { "\n" };
                    let _ = writeln!(out, "{gap}{margin}[[{}]]", path.join("."));
                    table(inner, &path, out)?;
                }
            }
            _ => {
                let _ = write!(out, "{margin}{name} = ");
                inline(&value, out)?;
                out.push('\n');
            }
        }
    }
    Ok(())
}

fn inline(value: &Value, out: &mut String) -> Outcome {
    match value {
        Value::Nil | Value::Missing => return Err("toml: cannot encode array with nil element"),
        Value::Str(text) => *out += &string(text),
        Value::Float(number) if !number.is_finite() => *out += &number.to_string().to_lowercase(),
        Value::Float(number) => {
            let text = format::float(*number, 'g', None);
            out.extend([&*text, if text.contains(['.', 'e']) { "" } else { ".0" }]);
        }
        Value::List(items) => {
            out.push('[');
            for (at, item) in items.iter().enumerate() {
                *out += if at > 0 { ", " } else { "" };
                inline(item, out)?;
            }
            out.push(']');
        }
        Value::Map(map) => {
            out.push('{');
            for (at, (name, item)) in in_order(map).iter().enumerate() {
                out.extend([if at > 0 { ", " } else { "" }, name, " = "]);
                inline(item, out)?;
            }
            out.push('}');
        }
        Value::Object(object) => inline(&object.data(), out)?,
        _ => *out += &value.display(),
    }
    Ok(())
}

fn key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    if is_bare { name.to_owned() } else { string(name) }
}

/// JSON's escapes are TOML's too.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}
