//! Prints edited YAML as kustomize does: indented by two and without blank lines, but with its comments, quotes and
//! brackets. Nodes keep none of those, so they are taken from the lines that the nodes came from.

use holdfast_sdk::{Entry, Node, Resolved, Scalar, Value};

use crate::scalars::{key_text, plain_meaning, raw};

pub fn yaml(document: &Node, original: &str) -> String {
    let mut printer = Printer { lines: original.lines().collect(), next: 0, out: String::new() };
    printer.block(document, 0, false);
    printer.comments_before(u32::MAX, 0);
    printer.out.trim().to_owned()
}

/// Marks a value as having no lines in the text that it is put into.
pub fn forget_lines(node: &mut Node) {
    node.origin.line = 0;
    match &mut node.value {
        Value::Scalar(_) => {}
        Value::List(items) => items.iter_mut().for_each(forget_lines),
        Value::Map(map) => map.entries.iter_mut().for_each(|entry| {
            entry.line = 0;
            forget_lines(&mut entry.value);
        }),
    }
}

struct Printer<'a> {
    lines: Vec<&'a str>,
    /// How many of the lines have been dealt with.
    next: usize,
    out: String,
}

impl<'a> Printer<'a> {
    /// `after_dash` says that the first line has been started.
    fn block(&mut self, node: &Node, indent: usize, mut after_dash: bool) {
        let mut start_line = |this: &mut Self, line| {
            if !std::mem::take(&mut after_dash) {
                this.comments_before(line, indent);
                this.out += &" ".repeat(indent);
            }
        };
        match &node.value {
            Value::Scalar(_) => self.value(node, "", indent),
            Value::List(items) => {
                for item in items {
                    start_line(self, item.origin.line);
                    self.out.push_str("- ");
                    let written = self.line(item.origin.line);
                    if is_inline(item, written) {
                        self.value(item, written, indent)
                    } else {
                        self.block(item, indent + 2, true)
                    }
                }
            }
            Value::Map(map) => {
                for entry in &map.entries {
                    start_line(self, entry.line);
                    self.entry(entry, indent);
                }
            }
        }
    }

    fn entry(&mut self, Entry { key, line, value }: &Entry, indent: usize) {
        let (key, line) = (key_text(key), self.line(*line));
        let spellings = [key.to_owned(), format!("\"{key}\""), format!("'{key}'")];
        let found =
            spellings.iter().find_map(|key| Some((key, line.strip_prefix(key)?.trim_start().strip_prefix(':')?)));
        let (key, written) = found.map_or((key, ""), |(key, rest)| (key, rest.trim_start()));
        self.out.extend([key, ":"]);
        if is_inline(value, written) {
            if !value.as_scalar().is_some_and(|scalar| scalar.text.is_empty() && !scalar.quoted) {
                self.out.push(' ');
            }
            return self.value(value, written, indent);
        }
        self.end_line(written);
        self.block(value, if value.as_list().is_some() { indent } else { indent + 2 }, false);
    }

    /// Finishes a line with a value that was `written` so.
    fn value(&mut self, node: &Node, written: &str, indent: usize) {
        let is_block = written.starts_with(['|', '>']);
        let Some(text) = node.as_scalar().map(|_| raw(node)).filter(|text| is_block || text.contains('\n')) else {
            self.out += &inline(node, written);
            return self.end_line(written);
        };
        if written.starts_with('"') {
            self.out += &inline(node, written);
            return self.end_line(written);
        }
        let ending = if text.ends_with("\n\n") {
            "+"
        } else if text.ends_with('\n') {
            ""
        } else {
            "-"
        };
        let style = if written.starts_with('>') { ">" } else { "|" };
        self.out.extend([style, ending, "\n"]);
        for line in text.lines() {
            self.out.extend([&" ".repeat(if line.is_empty() { 0 } else { indent + 2 }), line, "\n"]);
            if style == ">" {
                self.out.push('\n');
            }
        }
        // The lines of a block are no comments, whatever they start with.
        if is_block {
            self.next += text.lines().count();
        }
    }

    fn end_line(&mut self, written: &str) {
        if let Some(comment) = comment_in(written) {
            self.out.extend([" ", comment]);
        }
        self.out.push('\n');
    }

    /// A line of the original, without its indentation and dashes.
    fn line(&mut self, number: u32) -> &'a str {
        let Some(line) = (number as usize).checked_sub(1).and_then(|at| self.lines.get(at)) else { return "" };
        self.next = self.next.max(number as usize);
        let mut rest = line.trim();
        while let Some(item) = rest.strip_prefix("- ") {
            rest = item.trim_start();
        }
        rest
    }

    fn comments_before(&mut self, line: u32, indent: usize) {
        let mut after_comment = false;
        for text in self.lines.iter().take((line as usize).saturating_sub(1)).skip(self.next).map(|text| text.trim()) {
            if text.starts_with('#') {
                self.out.extend([&" ".repeat(indent), text, "\n"]);
            } else if text.is_empty() && after_comment {
                self.out.push('\n');
            }
            after_comment = text.starts_with('#');
        }
    }
}

fn is_inline(node: &Node, written: &str) -> bool {
    node.as_scalar().is_some() || crate::scalars::is_empty(node) || written.starts_with(['[', '{'])
}

fn inline(node: &Node, written: &str) -> String {
    // Inside brackets, take the kind of quotes that the line has.
    let inner = |item: &Node| {
        let quote = written.find(['"', '\'']).map_or("\"", |at| &written[at..]);
        inline(item, if item.as_scalar().is_none_or(|scalar| scalar.quoted) { quote } else { "" })
    };
    match &node.value {
        Value::List(items) => format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", ")),
        Value::Map(map) => {
            let entries: Vec<_> =
                map.iter().map(|(key, value)| format!("{}: {}", key_text(key), inner(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::Scalar(Scalar { text, quoted }) => {
            let changes_type = *quoted && !matches!(plain_meaning(text), Resolved::Str(_));
            if written.starts_with('"') || (changes_type && !written.starts_with('\'')) {
                serde_json::Value::from(text.as_str()).to_string()
            } else if written.starts_with('\'') || !fits_plain(text) {
                format!("'{}'", text.replace('\'', "''"))
            } else {
                text.to_string()
            }
        }
    }
}

fn fits_plain(text: &str) -> bool {
    let bad_start = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c)) || text == "-";
    !(bad_start || text.starts_with("- ") || text.ends_with([' ', ':']) || text.contains(": ") || text.contains(" #"))
}

fn comment_in(written: &str) -> Option<&str> {
    let mut quote = None;
    let mut previous = ' ';
    for (at, c) in written.char_indices() {
        match (quote, c) {
            (None, '#') if previous.is_whitespace() => return Some(&written[at..]),
            (None, '"' | '\'') if " [{,'".contains(previous) => quote = Some(c),
            (Some(open), _) if c == open && previous != '\\' => quote = None,
            _ => {}
        }
        previous = c;
    }
    None
}
