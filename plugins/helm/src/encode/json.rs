use holdfast_gotemplate::{MapKind, Value, bytes};
use holdfast_sdk::go::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Compact,
    Pretty,
    /// Compact, with `<`, `>` and `&` left alone.
    Raw,
}

pub const NOT_FINITE: &str = "JSON has no infinity and no NaN";

pub fn is_null(value: &Value) -> bool {
    match value {
        Value::List(list) => list.is_nil,
        Value::Map(map) => map.kind == MapKind::NilStrings,
        _ => value.is_nil(),
    }
}

pub fn write(value: &Value, style: Style) -> Result<String, &'static str> {
    let mut writer = Writer { out: String::new(), style, depth: 0 };
    writer.value(value)?;
    Ok(writer.out)
}

struct Writer {
    out: String,
    style: Style,
    depth: usize,
}

impl Writer {
    fn value(&mut self, value: &Value) -> Result<(), &'static str> {
        match value {
            _ if is_null(value) => self.out += "null",
            Value::Float(number) if !number.is_finite() => return Err(NOT_FINITE),
            Value::Float(number) => self.out += &json::float(*number),
            Value::Str(text) => self.string(text),
            Value::List(items) => self.members(['[', ']'], &mut items.iter().map(|item| (None, item)))?,
            Value::Map(map) => {
                self.members(['{', '}'], &mut map.entries().iter().map(|(key, value)| (Some(&**key), value)))?
            }
            Value::Object(object) => self.value(&object.data())?,
            _ => self.out += &value.display(),
        }
        Ok(())
    }

    fn string(&mut self, text: &str) {
        let start = self.out.len();
        json::string_escaping(text, self.style != Style::Raw, &mut self.out);
        if bytes::of(text).len() != text.len() {
            let written = self.out.split_off(start);
            self.out += &written.replace(|c| bytes::stray(c).is_some(), "\\ufffd");
        }
    }

    fn members(
        &mut self,
        [open, close]: [char; 2],
        members: &mut dyn Iterator<Item = (Option<&str>, &Value)>,
    ) -> Result<(), &'static str> {
        self.out.push(open);
        let start = self.out.len();
        self.depth += 1;
        for (key, value) in members {
            if self.out.len() > start {
                self.out.push(',');
            }
            self.new_line();
            if let Some(key) = key {
                self.string(key);
                self.out += if self.style == Style::Pretty { ": " } else { ":" };
            }
            self.value(value)?;
        }
        self.depth -= 1;
        if self.out.len() > start {
            self.new_line();
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self) {
        if self.style == Style::Pretty {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", self.depth));
        }
    }
}
