use std::fmt;

use holdfast_gotemplate::{Object, Value};

pub const SECOND: i64 = 1_000_000_000;

const UNITS: [(&str, i64); 8] = [
    ("h", 3600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("µs", 1000),
    ("us", 1000),
    ("μs", 1000),
    ("ns", 1),
];

/// Go's `time.Duration`, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Duration(pub i64);

impl Duration {
    /// Such as `-1.5h` or `2h45m`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0i64);
        if rest == "0" {
            return Some(Self(0));
        }
        let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
        loop {
            let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
            let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
            let (_, unit) = UNITS.iter().find(|(name, _)| *name == unit)?;
            let number: f64 = number.parse().ok()?;
            let whole = (number as i64).checked_mul(*unit)?;
            total = total.checked_add(whole)?.checked_add((number.fract() * *unit as f64).round() as i64)?;
            if after.is_empty() {
                return Some(Self(if text.starts_with('-') { -total } else { total }));
            }
            rest = after;
        }
    }

    pub fn member(self, name: &str) -> Option<Value> {
        let seconds = self.0 as f64 / SECOND as f64;
        Some(match name {
            "Hours" => (seconds / 3600.0).into(),
            "Minutes" => (seconds / 60.0).into(),
            "Seconds" => seconds.into(),
            "Milliseconds" => Value::int64(self.0 / 1_000_000),
            "Nanoseconds" => Value::int64(self.0),
            "String" => self.to_string().into(),
            _ => return None,
        })
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.0.saturating_abs();
        f.write_str(if self.0 < 0 { "-" } else { "" })?;
        let (hours, minutes) = (size / (3600 * SECOND), size / (60 * SECOND) % 60);
        if hours > 0 {
            write!(f, "{hours}h")?;
        }
        if hours + minutes > 0 {
            write!(f, "{minutes}m")?;
        }
        let (name, unit) = UNITS[2..].iter().find(|(_, unit)| size >= *unit).unwrap_or(&UNITS[2]);
        write!(f, "{}{name}", (size % (60 * SECOND)) as f64 / *unit as f64)
    }
}

impl Object for Duration {
    fn type_name(&self) -> &'static str {
        "time.Duration"
    }

    fn kind(&self) -> &'static str {
        "int64"
    }

    fn display(&self) -> String {
        self.to_string()
    }

    fn data(&self) -> Value {
        Value::int64(self.0)
    }

    fn is_empty(&self) -> bool {
        self.0 == 0
    }

    fn as_int(&self) -> Option<i64> {
        Some(self.0)
    }
}
