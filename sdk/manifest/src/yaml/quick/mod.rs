//! Reads the YAML that manifests are nearly always written in, several times as fast as the full parser.
//!
//! It never reports a fault. On anything unusual, valid or not, it gives up and the full parser reads the file.

mod lines;
mod scalars;
#[cfg(test)]
mod tests;

use self::lines::{Cursor, END};
use super::Dialect;
use crate::{Entry, Map, Node, Origin, Scalar, Text, Value};

/// Well within the full parser's limits, so that it alone enforces them.
const MAX_DEPTH: usize = 100;
const MAX_KEY: usize = 1000;

pub fn parse(dialect: &Dialect, start: &Origin, text: &str) -> Option<Vec<Node>> {
    let cursor = Cursor::new(text, start.line.max(1))?;
    let mut reader = Reader { cursor, dialect, file: start, items: Vec::new(), entries: Vec::new() };
    let mut documents = Vec::new();
    loop {
        if reader.cursor.indent != END {
            documents.push(reader.block(END, 0).filter(|document| document.as_scalar().is_none())?);
        }
        match reader.cursor.rest() {
            [] => return Some(documents),
            _ if reader.cursor.indent == END => reader.cursor.advance("---".len()),
            _ => return None,
        }
        reader.cursor.finish_line()?;
    }
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    dialect: &'a Dialect,
    file: &'a Origin,
    /// The children of all open lists and maps, so that each is allocated once, at its final size.
    items: Vec<Node>,
    entries: Vec<Entry>,
}

/// Each method that reads a node of a block leaves the cursor at the next line with content.
impl Reader<'_> {
    fn node(&self, value: Value, line: u32) -> Node {
        Node { value, origin: self.file.at_line(line) }
    }

    /// A node that may be a block itself, inside one at column `parent`.
    fn block(&mut self, parent: isize, depth: usize) -> Option<Node> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.cursor.is_at_dash() {
            return self.list(depth);
        }
        let start = self.cursor;
        match self.cursor.key() {
            Some(key) => self.map(key, start.column(), depth),
            None => {
                self.cursor = start;
                self.leaf(parent, depth)
            }
        }
    }

    fn list(&mut self, depth: usize) -> Option<Node> {
        let (column, line, first) = (self.cursor.column(), self.cursor.line, self.items.len());
        loop {
            self.cursor.advance(1);
            if self.cursor.is_at_line_end() {
                self.cursor.finish_line().filter(|()| self.cursor.indent > column)?;
            }
            let item = self.block(column, depth + 1)?;
            self.items.push(item);
            if self.cursor.indent != column || !self.cursor.is_at_dash() {
                let items = self.items.drain(first..).collect();
                return (self.cursor.indent <= column).then(|| self.node(Value::List(items), line));
            }
        }
    }

    fn map(&mut self, mut key: Scalar, column: isize, depth: usize) -> Option<Node> {
        let (first_line, first) = (self.cursor.line, self.entries.len());
        loop {
            let line = self.cursor.line;
            let value = if self.cursor.is_at_line_end() {
                self.cursor.finish_line()?;
                if self.cursor.indent > column || (self.cursor.indent == column && self.cursor.is_at_dash()) {
                    self.block(column, depth + 1)?
                } else {
                    self.node(Value::Scalar(Scalar::plain("")), line)
                }
            } else {
                self.leaf(column, depth + 1)?
            };
            self.entries.push(Entry { key: self.key(key)?, line, value });
            if self.cursor.indent != column {
                return self.close_map(first, first_line).filter(|_| self.cursor.indent < column);
            }
            key = self.cursor.key()?;
        }
    }

    fn key(&self, key: Scalar) -> Option<Text> {
        if key.text == "<<" || key.text.len() > MAX_KEY { None } else { (self.dialect.key)(key) }
    }

    fn close_map(&mut self, first: usize, line: u32) -> Option<Node> {
        let map = Map { entries: self.entries.drain(first..).collect() };
        (self.dialect.keeps_repeated_keys || map.duplicate().is_none()).then(|| self.node(Value::Map(map), line))
    }

    /// A scalar, or a list or map in brackets.
    fn leaf(&mut self, parent: isize, depth: usize) -> Option<Node> {
        let line = self.cursor.line;
        let (scalar, line) = match self.cursor.rest().first()? {
            b'[' | b'{' => {
                let node = self.bracketed(depth)?;
                return self.cursor.finish_line().map(|()| node);
            }
            b'"' | b'\'' => {
                let text = self.cursor.quoted(parent)?;
                self.cursor.finish_line()?;
                (Scalar::string(text), line)
            }
            style @ (b'|' | b'>') => {
                let mut scalar = Scalar::string(self.cursor.block_scalar(parent)?);
                if *style == b'>' {
                    (self.dialect.folded)(&mut scalar);
                }
                (scalar, line + 1)
            }
            _ => (Scalar::plain(self.cursor.plain(parent)?), line),
        };
        Some(self.node(Value::Scalar(scalar), line))
    }

    /// Only what fits on one line.
    fn bracketed(&mut self, depth: usize) -> Option<Node> {
        let line = self.cursor.line;
        let (first_item, first_entry) = (self.items.len(), self.entries.len());
        let close = match self.cursor.rest().first().filter(|_| depth <= MAX_DEPTH)? {
            b'[' => b']',
            b'{' => b'}',
            _ => return self.bracketed_scalar().map(|scalar| self.node(Value::Scalar(scalar), line)),
        };
        self.cursor.advance(1);
        while !self.cursor.take(close) {
            if close == b']' {
                let item = self.bracketed(depth + 1)?;
                self.items.push(item);
            } else {
                let key = self.bracketed_scalar().filter(|_| self.cursor.rest().starts_with(b": "))?;
                self.cursor.advance(1);
                self.cursor.skip_spaces();
                let entry = Entry { key: self.key(key)?, line, value: self.bracketed(depth + 1)? };
                self.entries.push(entry);
            }
            if !self.cursor.take(b',') && self.cursor.rest().first() != Some(&close) {
                return None;
            }
        }
        if close == b'}' {
            return self.close_map(first_entry, line);
        }
        let items = self.items.drain(first_item..).collect();
        Some(self.node(Value::List(items), line))
    }

    fn bracketed_scalar(&mut self) -> Option<Scalar> {
        let mut scalar = self.cursor.in_brackets()?;
        (self.dialect.in_brackets)(&mut scalar);
        Some(scalar)
    }
}
