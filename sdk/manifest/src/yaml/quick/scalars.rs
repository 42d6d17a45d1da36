//! The five ways to write a scalar. `parent` is the column of the block that holds it.

use std::iter::repeat_n;

use super::lines::Cursor;
use crate::{Scalar, Text};

/// The bytes that are plain text in any scalar, wherever they stand.
static ORDINARY: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = b' ';
    while byte <= b'~' {
        table[byte as usize] = !matches!(byte, b':' | b'#' | b'"' | b'\'' | b'\\');
        byte += 1;
    }
    table
};

impl<'a> Cursor<'a> {
    /// A key and its colon.
    pub fn key(&mut self) -> Option<Scalar> {
        let key = match self.rest().first()? {
            b'"' | b'\'' => Scalar::string(self.quoted(isize::MAX)?),
            _ if self.may_start_plain() => Scalar::plain(self.plain_line()?),
            _ => return None,
        };
        (self.rest().first() == Some(&b':') && self.is_blank(1)).then(|| self.advance(1))?;
        Some(key)
    }

    pub fn plain(&mut self, parent: isize) -> Option<Text> {
        let mut text = Text::from(self.may_start_plain().then(|| self.plain_line())??);
        loop {
            let line = self.line;
            if !self.is_at_line_end() {
                return None;
            }
            if self.find_content()? || self.indent <= parent {
                return Some(text);
            }
            fold(&mut text, self.line - line);
            text.push_str(self.plain_line()?);
        }
    }

    fn may_start_plain(&self) -> bool {
        match self.rest().first() {
            Some(b'-') => !self.is_blank(1),
            Some(b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!') => false,
            Some(b'|' | b'>' | b'\'' | b'"' | b'%' | b'@' | b'`' | b'\n') | None => false,
            Some(_) => true,
        }
    }

    fn skip_ordinary(&mut self) {
        let rest = self.rest();
        self.advance(rest.iter().position(|&byte| !ORDINARY[usize::from(byte)]).unwrap_or(rest.len()));
    }

    /// Stops at the end of the line, a comment, or the colon of a key.
    fn plain_line(&mut self) -> Option<&'a str> {
        let mut start = *self;
        loop {
            self.skip_ordinary();
            let passed = &start.rest()[..start.rest().len() - self.rest().len()];
            match self.rest().first() {
                Some(b':') if !self.is_blank(1) => self.advance(1),
                Some(b'#') if passed.last() != Some(&b' ') => self.advance(1),
                None | Some(b'\n' | b':' | b'#') => return Some(start.cut(passed.trim_ascii_end().len())),
                Some(_) => self.advance(self.printable()?),
            }
        }
    }

    pub fn in_brackets(&mut self) -> Option<Scalar> {
        if let Some(b'"' | b'\'') = self.rest().first() {
            return self.quoted(isize::MAX).map(Scalar::string);
        }
        let rest = self.rest();
        let is_inside =
            |at: usize| rest.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-_./=+$()*@".contains(byte));
        let length = (0..).find(|&at| !is_inside(if rest.get(at) == Some(&b':') { at + 1 } else { at }))?;
        (self.may_start_plain() && length > 0 && rest[..length] != *b"-").then(|| Scalar::plain(self.cut(length)))
    }

    pub fn quoted(&mut self, parent: isize) -> Option<Text> {
        let quote = self.cut(1).as_bytes()[0];
        let mut text = Text::default();
        loop {
            let mut start = *self;
            self.skip_ordinary();
            let passed = start.cut(start.rest().len() - self.rest().len());
            text.push_str(if self.rest().first() == Some(&b'\n') { passed.trim_ascii_end() } else { passed });
            match (quote, self.rest()) {
                (b'\'', [b'\'', b'\'', ..]) => text.push_str(&self.cut(2)[1..]),
                (_, [byte, ..]) if *byte == quote => break self.advance(1),
                (_, [b'\n', ..]) => {
                    let breaks = self.continue_quoted(parent)?;
                    fold(&mut text, breaks);
                }
                (b'"', [b'\\', b'\n', ..]) => {
                    self.advance(1);
                    self.continue_quoted(parent).filter(|breaks| *breaks == 1)?;
                }
                (b'"', [b'\\', ..]) => text.push(self.escape()?),
                _ => text.push_str(self.cut(self.printable()?)),
            }
        }
        Some(text)
    }

    /// Moves to the next line that is not blank, and counts the line breaks.
    fn continue_quoted(&mut self, parent: isize) -> Option<u32> {
        let line = self.line;
        while self.rest().first() == Some(&b'\n') {
            self.next_line();
        }
        (self.column() > parent.max(0)).then_some(self.line - line)
    }

    fn escape(&mut self) -> Option<char> {
        let (escaped, length) = match self.rest() {
            [_, b'n', ..] => ('\n', 2),
            [_, b'r', ..] => ('\r', 2),
            [_, b't', ..] => ('\t', 2),
            [_, byte @ (b'"' | b'\\' | b'/' | b' '), ..] => (char::from(*byte), 2),
            [_, b'u', digits @ ..] => {
                let mut digits = digits.get(..4)?.iter().map(|&digit| char::from(digit).to_digit(16));
                (char::from_u32(digits.try_fold(0, |code, digit| Some(code * 16 + digit?))?)?, 6)
            }
            _ => return None,
        };
        self.advance(length);
        Some(escaped)
    }

    /// `|` or `>`, with text on the very next line and a newline after the last.
    pub fn block_scalar(&mut self, parent: isize) -> Option<Text> {
        let folds = self.cut(1) == ">";
        let chomping = if let Some(b'-' | b'+') = self.rest().first() { self.cut(1) } else { "" };
        self.is_at_line_end().then(|| self.rest_of_line())??;
        let indent = self.next_line().then(|| self.column()).filter(|indent| *indent > parent.max(0))?;
        if matches!(self.rest().first(), None | Some(b'\n' | b'\t')) {
            return None;
        }
        let mut text = String::new();
        let (mut breaks, mut last_folds) = (0, false);
        loop {
            if self.column() <= indent && self.rest().first() == Some(&b'\n') {
                breaks += 1;
            } else if self.column() < indent {
                break;
            } else {
                self.back_to(indent);
                let line = self.rest_of_line()?;
                let this_folds = folds && !line.starts_with([' ', '\t']);
                match breaks {
                    1 if last_folds && this_folds => text.push(' '),
                    _ => text.extend(repeat_n('\n', breaks - usize::from(last_folds && this_folds))),
                }
                text.push_str(line);
                (breaks, last_folds) = (1, this_folds);
            }
            self.next_line().then_some(())?;
        }
        // Readers differ on what spaces at the very end of a file mean.
        if self.rest().is_empty() && self.column() > 0 {
            return None;
        }
        let kept = match chomping {
            "-" => 0,
            "+" => breaks,
            _ => 1,
        };
        text.extend(repeat_n('\n', kept));
        self.find_content()?;
        Some(text.into())
    }
}

/// One line break is a space, and of several the first is dropped.
fn fold(text: &mut Text, breaks: u32) {
    if breaks == 1 { text.push(' ') } else { text.extend(repeat_n('\n', breaks as usize - 1)) }
}
