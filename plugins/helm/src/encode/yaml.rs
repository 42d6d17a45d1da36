use holdfast_gotemplate::{Value, bytes};
use holdfast_sdk::go::{
    json,
    yaml::{self, Columns},
};

use super::{
    json::{NOT_FINITE, is_null},
    yaml_keys,
};

/// A line is folded at the first space beyond this column.
const WIDTH: usize = 80;

/// A longer key is written after `? `.
const MAX_SIMPLE_KEY: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// go-yaml 2, after a trip through JSON: long strings are folded, and a list is level with its key.
    Kubernetes,
    /// go-yaml 3.
    Pretty,
}

/// Without the last newline.
pub fn write(value: &Value, style: Style) -> Result<String, &'static str> {
    let mut writer = Writer { out: String::new(), style };
    writer.value(value, 0, Position::Top)?;
    if writer.out.ends_with('\n') {
        writer.out.pop();
    }
    Ok(writer.out)
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Top,
    /// After `key:`, where a map or list starts on the next line.
    AfterKey,
    /// After `-`, `?` or a lone `:`, where it starts on the same line.
    AfterMark,
}

struct Writer {
    out: String,
    style: Style,
}

impl Writer {
    /// `parent` is the column of the key or mark.
    fn value(&mut self, value: &Value, parent: usize, position: Position) -> Result<(), &'static str> {
        let inner = if position == Position::Top { 0 } else { parent + 2 };
        match value {
            Value::Object(object) => return self.value(&object.data(), parent, position),
            Value::List(items) if !items.is_empty() => {
                let column =
                    if position == Position::AfterKey && self.style == Style::Kubernetes { parent } else { inner };
                for (at, item) in items.iter().enumerate() {
                    self.start_member(column, at, position);
                    self.out.push('-');
                    self.value(item, column, Position::AfterMark)?;
                }
            }
            Value::Map(map) if !map.is_empty() => {
                let entries = map.entries();
                let mut entries: Vec<_> = entries.iter().map(|(key, value)| (&**key, value)).collect();
                yaml_keys::sort(&mut entries, self.style);
                for (at, (key, value)) in entries.into_iter().enumerate() {
                    self.start_member(inner, at, position);
                    self.entry(key, value, inner)?;
                }
            }
            _ => {
                if position != Position::Top {
                    self.out.push(' ');
                }
                self.leaf(value, parent)?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, key: &str, value: &Value, column: usize) -> Result<(), &'static str> {
        let is_simple = key.len() <= MAX_SIMPLE_KEY && !key.contains('\n');
        if is_simple {
            self.string(key, None);
        } else {
            self.out += "? ";
            self.string(key, Some(column));
            self.new_line(column);
        }
        self.out.push(':');
        self.value(value, column, if is_simple { Position::AfterKey } else { Position::AfterMark })
    }

    fn start_member(&mut self, column: usize, at: usize, position: Position) {
        match (at, position) {
            (0, Position::Top) => {}
            (0, Position::AfterMark) => self.out.push(' '),
            _ => self.new_line(column),
        }
    }

    fn new_line(&mut self, column: usize) {
        if !self.out.ends_with('\n') {
            self.out.push('\n');
        }
        self.out.extend(std::iter::repeat_n(' ', column));
    }

    fn leaf(&mut self, value: &Value, parent: usize) -> Result<(), &'static str> {
        let through_json = self.style == Style::Kubernetes;
        match value {
            _ if value.is_nil() || through_json && is_null(value) => self.out += "null",
            Value::Str(text) => self.string(&bytes::lossy(text), Some(parent)),
            Value::Float(number) if through_json && !number.is_finite() => return Err(NOT_FINITE),
            // JSON writes it without a point, so it comes back as an integer if one can hold it.
            Value::Float(number)
                if through_json && number.fract() == 0.0 && (i64::MIN as f64..u64::MAX as f64).contains(number) =>
            {
                self.out += &json::float(*number + 0.0);
            }
            Value::Float(number) => self.out += &yaml::float(*number),
            Value::List(_) => self.out += "[]",
            Value::Map(_) => self.out += "{}",
            _ => self.out += &value.display(),
        }
        Ok(())
    }

    /// A simple key has no `parent`, and stays on its line.
    fn string(&mut self, text: &str, parent: Option<usize>) {
        let columns = Columns { parent: parent.unwrap_or(0), block: parent.unwrap_or(0) + 2 };
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'/' | b'_');
        if text.len() > "false".len() && text.as_bytes()[0].is_ascii_alphabetic() && text.bytes().all(is_word) {
            return self.out.push_str(text);
        }
        // Version 2 has no tabs in blocks.
        let is_double = self.style == Style::Kubernetes && text.contains('\t');
        let (head, lines) =
            if is_double { (yaml::double_quoted(text), String::new()) } else { yaml::string(text, columns) };
        if self.style == Style::Kubernetes && parent.is_some() && lines.is_empty() && head.contains(' ') {
            self.folded(&head, columns.block);
        } else {
            self.out.extend([&*head, if lines.is_empty() { "" } else { "\n" }, &lines]);
        }
    }

    /// Breaks at single spaces. In double quotes a run of them breaks too, and a backslash keeps the second.
    fn folded(&mut self, written: &str, margin: usize) {
        let quotes = usize::from(written.starts_with(['"', '\'']));
        let (is_double, bytes) = (written.starts_with('"'), written.as_bytes());
        let mut column = self.out.rsplit('\n').next().map_or(0, |line| line.chars().count());
        for (at, c) in written.char_indices() {
            let is_inner_space = c == ' ' && at > quotes && at + 1 + quotes < bytes.len() && bytes[at - 1] != b' ';
            if column > WIDTH && is_inner_space && (is_double || bytes[at + 1] != b' ') {
                self.new_line(margin);
                column = margin;
                if bytes[at + 1] == b' ' {
                    self.out.push('\\');
                    column += 1;
                }
            } else {
                self.out.push(c);
                column += 1;
            }
        }
    }
}
