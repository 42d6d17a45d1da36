//! A whole file as `sops decrypt` prints it.
//!
//! Sops lays out a file alike whether it is encrypted or not, so all but JSON is rewritten line by line,
//! which keeps the comments.

use holdfast_sdk::{
    Node, Value,
    go::yaml::{self as go_yaml, Columns},
};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::{
    cause::Cause,
    cipher::{Kind, MARK, Plain},
    format::{ENV_PREFIX, Format},
    sealed::Opened,
};

/// `name` is the key that the file has in its Secret or ConfigMap.
pub fn file(opened: &Opened, name: &str) -> Result<Vec<u8>, Cause> {
    let printed = match opened.file.format {
        Format::Json => match binary(opened, name) {
            Some(bytes) => return Ok(bytes),
            None => json(opened),
        },
        _ => lines(opened),
    };
    printed.map(String::into_bytes).ok_or(Cause::NotText)
}

/// A dotenv value as it is printed, and so as kustomize would have read it.
pub fn env_value(text: &str) -> String {
    text.replace('\n', "\\n")
}

fn binary(opened: &Opened, name: &str) -> Option<Vec<u8>> {
    let data = opened.file.documents.first()?.as_map().filter(|map| map.len() == 1)?.get("data")?.as_str()?;
    let bytes = match opened.values.get(data) {
        Some(plain) => (plain.kind == Kind::String).then_some(&plain.bytes[..])?,
        None => data.as_bytes(),
    };
    // JSON whose only key is `data` looks the same when encrypted.
    let is_json = name.ends_with(".json") && !matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..]);
    (!is_json).then(|| bytes.to_vec())
}

fn json(opened: &Opened) -> Option<String> {
    let mut document = opened.file.documents.first()?.clone();
    decrypt(&mut document, opened)?;
    let mut out = Vec::new();
    document.serialize(&mut Serializer::with_formatter(&mut out, PrettyFormatter::with_indent(b"\t"))).ok()?;
    let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    Some("<>&\u{2028}\u{2029}".chars().fold(String::from_utf8(out).ok()?, escape) + "\n")
}

fn decrypt(node: &mut Node, opened: &Opened) -> Option<()> {
    match &mut node.value {
        Value::List(items) => items.iter_mut().try_for_each(|item| decrypt(item, opened)),
        Value::Map(map) => map.entries.iter_mut().try_for_each(|entry| decrypt(&mut entry.value, opened)),
        Value::Scalar(scalar) => {
            if let Some(plain) = opened.values.get(scalar.text.as_str()) {
                *scalar = plain.scalar()?;
            }
            Some(())
        }
    }
}

fn lines(opened: &Opened) -> Option<String> {
    let (format, text) = (opened.file.format, &opened.file.text);
    // The metadata shows how far this file indents.
    let step = text.lines().skip_while(|line| *line != "sops:").nth(1).map_or(4, margin).clamp(2, 8);
    let (mut out, mut in_metadata) = (String::new(), false);
    for (line, number) in text.lines().zip(1..) {
        in_metadata = match format {
            Format::Dotenv => line.starts_with(ENV_PREFIX),
            Format::Ini => line == "[sops]" || in_metadata && !line.starts_with('['),
            _ => line.starts_with("sops:") || in_metadata && (line.is_empty() || line.starts_with(' ')),
        };
        if !in_metadata {
            rewrite(line, number, step, opened, &mut out)?;
        } else if format == Format::Ini && out.ends_with("\n\n") {
            out.pop();
        }
    }
    Some(out)
}

fn margin(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn rewrite(line: &str, number: u32, step: usize, opened: &Opened, out: &mut String) -> Option<()> {
    let (start, mut rest, mut below) = (out.len(), line, String::new());
    while let Some((at, length)) = rest.find(MARK).and_then(|at| Some((at, rest[at..].find(']')? + 1))) {
        let (before, ciphertext) = (&rest[..at], &rest[at..at + length]);
        rest = &rest[at + length..];
        out.push_str(before);
        match (opened.values.get(ciphertext), opened.file.format) {
            // In a list, a comment is stored as an item.
            (Some(plain), _) if plain.kind == Kind::Comment => {
                out.truncate(out.rfind('-').filter(|&dash| dash >= start)?);
                out.extend(["#", &plain.scalar()?.text]);
                rest = "";
            }
            (Some(plain), Format::Dotenv) => out.push_str(&env_value(&plain.scalar()?.text)),
            (Some(plain), Format::Ini) => out.push_str(&ini_value(&plain.scalar()?.text)),
            // A formatter has put quotes around it, and perhaps brackets.
            (Some(plain), _) if before.ends_with(['"', '\'']) && rest.starts_with(['"', '\'']) => {
                let scalar = plain.scalar()?;
                out.pop();
                out.push_str(&if scalar.quoted { go_yaml::double_quoted(&scalar.text) } else { scalar.text.into() });
                rest = &rest[1..];
            }
            (Some(plain), _) => {
                let head;
                (head, below) = yaml_value(plain, columns(before, step))?;
                out.push_str(&head);
            }
            (None, format) if ciphertext.ends_with("type:comment]") => match opened.comment(ciphertext, number) {
                Some(comment) if format == Format::Ini => out.push_str(&ini_comment(&comment)),
                // One that follows a value is printed above it.
                Some(comment) if out[start..].trim_start_matches([' ', '-']) != "#" && out.ends_with(" #") => {
                    out.truncate(out.len() - " #".len());
                    out.insert_str(start, &format!("{}#{comment}\n", &line[..margin(line)]));
                }
                Some(comment) => out.push_str(&comment),
                // Sops loses track of some comments and prints them encrypted.
                None if out[start..].trim().len() == 1 => {
                    out.truncate(start);
                    return Some(());
                }
                None => {}
            },
            (None, _) => out.push_str(ciphertext),
        }
    }
    out.extend([rest, "\n", &below]);
    Some(())
}

/// Where a line goes on after its margin and its lists' dashes.
fn key_column(line: &str) -> usize {
    let mut key = line.trim_start_matches(' ');
    while let Some(rest) = key.strip_prefix("- ") {
        key = rest.trim_start_matches(' ');
    }
    line.len() - key.len()
}

/// For a value that follows `before` on its line.
fn columns(before: &str, step: usize) -> Columns {
    match key_column(before) {
        column if column == before.len() => Columns { parent: column.saturating_sub(2), block: column },
        column => Columns { parent: column, block: (column / step + 1) * step },
    }
}

fn yaml_value(plain: &Plain, columns: Columns) -> Option<(String, String)> {
    let text = plain.scalar()?.text;
    Some(if plain.kind == Kind::String { go_yaml::string(&text, columns) } else { (text.into(), String::new()) })
}

fn ini_value(text: &str) -> String {
    let quote = match text {
        _ if text.contains(['\n', '`']) => "\"\"\"",
        _ if text.contains(['#', ';']) => "`",
        _ if text.trim() != text => "\"",
        _ => "",
    };
    [quote, text, quote].concat()
}

/// The first line already has its sign.
fn ini_comment(text: &str) -> String {
    let signed = |line: &str| match line.strip_prefix(['#', ';']) {
        Some(rest) => format!("\n{} {}", &line[..1], rest.trim()),
        None => format!("\n; {line}"),
    };
    let mut lines = text.lines();
    lines.next().unwrap_or_default().to_owned() + &lines.map(signed).collect::<String>()
}
