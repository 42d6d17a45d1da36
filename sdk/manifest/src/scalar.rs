use crate::Text;

/// A leaf, as it was written.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub text: Text,
    /// A quoted or block scalar is a string. Otherwise the text decides the type.
    pub quoted: bool,
}

/// What a scalar means to Kubernetes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolved<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'a str),
}

impl Scalar {
    pub fn string(text: impl Into<Text>) -> Self {
        Self { text: text.into(), quoted: true }
    }

    pub fn plain(text: impl Into<Text>) -> Self {
        Self { text: text.into(), quoted: false }
    }

    pub fn resolve(&self) -> Resolved<'_> {
        if self.quoted { Resolved::Str(&self.text) } else { Resolved::of_plain(&self.text) }
    }
}

/// Scalars are equal when they mean the same, however they are spelled.
impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        (self.quoted == other.quoted && self.text == other.text) || self.resolve() == other.resolve()
    }
}

impl<'a> Resolved<'a> {
    /// Reads unquoted text by Kubernetes' rules: YAML 1.1 without base 60, and with dates left as strings.
    pub fn of_plain(text: &'a str) -> Self {
        match text {
            // Most text is too long to be one of the words below.
            _ if text.len() > "false".len() && text.as_bytes()[0] > b'9' => Self::Str(text),
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Self::Bool(false),
            _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
                number(text).unwrap_or(Self::Str(text))
            }
            _ => Self::Str(text),
        }
    }
}

fn number(text: &str) -> Option<Resolved<'static>> {
    match text {
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Some(Resolved::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => return Some(Resolved::Float(f64::NEG_INFINITY)),
        ".nan" | ".NaN" | ".NAN" => return Some(Resolved::Float(f64::NAN)),
        _ if text.starts_with("._") => return None,
        _ => {}
    }
    let bare: Text;
    let text = if text.contains('_') {
        bare = text.chars().filter(|&c| c != '_').collect();
        &bare
    } else {
        text
    };
    integer(text).or_else(|| float(text))
}

/// An unsigned integer's base and digits, as Go and its YAML readers take them: a leading zero means octal.
pub fn split_radix(text: &str) -> (u32, &str) {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', _, ..] => (8, &text[1..]),
        _ => (10, text),
    }
}

fn integer(text: &str) -> Option<Resolved<'static>> {
    let (radix, digits) = split_radix(text.strip_prefix(['+', '-']).unwrap_or(text));
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(i64::try_from(value).map_or(Resolved::Float(value as f64), Resolved::Int))
}

fn float(text: &str) -> Option<Resolved<'static>> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite())?;
    // On its way through JSON a whole float becomes an integer, so `replicas: 2.0` is valid.
    let whole = value.fract() == 0.0 && value.abs() < i64::MAX as f64;
    Some(if whole { Resolved::Int(value as i64) } else { Resolved::Float(value) })
}
