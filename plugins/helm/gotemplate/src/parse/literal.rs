//! Strings, characters and numbers, in Go's syntax.

use std::rc::Rc;

use super::Parser;
use crate::{Result, Value, bytes};

impl<'a> Parser<'a> {
    pub(super) fn string(&mut self) -> Result<Rc<str>> {
        let quote = self.rest()[0];
        let body = self.quoted()?;
        Ok(match quote {
            b'`' => body.replace('\r', "").into(),
            _ if body.contains('\\') => {
                bytes::to_text(&unescape(body, '"').ok_or("the string has an invalid escape")?).into()
            }
            _ => body.into(),
        })
    }

    pub(super) fn character(&mut self) -> Result<Value> {
        let unescaped = unescape(self.quoted()?, '\'').unwrap_or_default();
        let text = bytes::to_text(&unescaped);
        let c: char = text.parse().map_err(|_| "single quotes hold one character; use double quotes for a string")?;
        Ok(Value::int(bytes::stray(c).map_or(u32::from(c), u32::from).into()))
    }

    /// What stands between the quotes that start here.
    fn quoted(&mut self) -> Result<&'a str> {
        let (rest, mut length) = (self.rest(), 1);
        loop {
            match (rest.get(length), rest[0]) {
                (Some(byte), quote) if *byte == quote => break,
                (Some(_), b'`') => length += 1,
                (None | Some(b'\n'), _) => return Err("a quote is not closed".into()),
                (Some(b'\\'), _) => length += 2,
                _ => length += 1,
            }
        }
        self.at += length + 1;
        Ok(&self.source[self.at - length..self.at - 1])
    }

    pub(super) fn number(&mut self) -> Result<Value> {
        let rest = self.rest();
        let continues = |at: &usize| match rest[*at] {
            b'+' | b'-' => matches!(rest[at - 1], b'e' | b'E' | b'p' | b'P'),
            byte => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'),
        };
        let text = &self.source[self.at..self.at + 1 + (1..rest.len()).take_while(continues).count()];
        let bare = text.replace('_', "");
        let float = || bare.parse::<f64>().ok().filter(|number| number.is_finite() && text.contains(['.', 'e', 'E']));
        let value = crate::format::parse_int(&bare)
            .map(Value::int)
            .or_else(|| float().or_else(|| hex_float(&bare)).map(Value::Float));
        let value = value.ok_or_else(|| format!("`{text}` is not a number"))?;
        self.at += text.len();
        Ok(value)
    }
}

/// Such as `0x1.8p10`, which is 1.5 × 2^10.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, power) = text.split_once(['p', 'P']).filter(|(digits, _)| digits.contains(['x', 'X']))?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let power = power.parse::<i32>().ok()?.checked_sub(4 * fraction.len() as i32)?;
    Some(crate::format::parse_int(&[whole, fraction].concat())? as f64 * 2f64.powi(power))
        .filter(|number| number.is_finite())
}

fn unescape(body: &str, quote: char) -> Option<Vec<u8>> {
    let (mut out, mut rest) = (Vec::with_capacity(body.len()), body);
    while let Some((before, after)) = rest.split_once('\\') {
        out.extend(bytes::of(before).iter());
        let letter = after.chars().next()?;
        let (skip, digits, radix) = match letter {
            'x' => (1, 2, 16),
            'u' => (1, 4, 16),
            'U' => (1, 8, 16),
            '0'..='7' => (0, 3, 8),
            _ => {
                let named = "abfnrtv\\".find(letter).map(|at| b"\x07\x08\x0c\n\r\t\x0b\\"[at]);
                out.push(named.or((letter == quote).then_some(quote as u8))?);
                rest = &after[1..];
                continue;
            }
        };
        let code =
            after.get(skip..skip + digits)?.chars().try_fold(0, |code, c| Some(code * radix + c.to_digit(radix)?))?;
        match letter {
            'u' | 'U' => out.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
            _ => out.push(code.try_into().ok()?),
        }
        rest = &after[skip + digits..];
    }
    out.extend(bytes::of(rest).iter());
    Some(out)
}
