//! Takes secret values out of text that is about to be shown.

use std::{cmp::Reverse, collections::BTreeSet, fmt, sync::OnceLock};

use base64::{Engine, prelude::BASE64_STANDARD};

pub const MASK: &str = "***";

/// A shorter value is masked only between quotes. Elsewhere it is more likely a piece of some other word.
const SHORT: usize = 4;

#[derive(Default)]
pub struct Redactor {
    values: BTreeSet<String>,
    /// Each value in the spellings that messages use, longest first.
    spellings: OnceLock<Vec<(String, &'static str)>>,
}

impl Redactor {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        Self {
            values: values.into_iter().filter(|value| !value.trim().is_empty()).collect(),
            spellings: OnceLock::new(),
        }
    }

    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (spelling, mask) in self.spellings.get_or_init(|| self.spell()) {
            if text.contains(spelling) {
                text = text.replace(spelling, mask);
            }
        }
        text
    }

    /// Whether this whole scalar is a secret value, or holds one.
    pub fn covers(&self, scalar: &str) -> bool {
        self.values.contains(scalar) || self.mask(scalar) != scalar
    }

    fn spell(&self) -> Vec<(String, &'static str)> {
        let mut spellings = BTreeSet::new();
        for value in &self.values {
            let decoded = BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            for whole in [Some(value.clone()), Some(BASE64_STANDARD.encode(value)), decoded].into_iter().flatten() {
                for part in whole.lines().map(str::trim).chain([whole.as_str()]).filter(|part| !part.is_empty()) {
                    let quoted = serde_json::Value::from(part).to_string();
                    // Go's JSON escapes these three as well.
                    let go = quoted.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
                    if part.len() < SHORT {
                        spellings.insert((quoted, "\"***\""));
                    } else {
                        spellings.extend(
                            [part, &quoted[1..quoted.len() - 1], &go[1..go.len() - 1]].map(|it| (it.to_owned(), MASK)),
                        );
                    }
                }
            }
        }
        let mut spellings = Vec::from_iter(spellings);
        spellings.sort_by_key(|(spelling, _)| Reverse(spelling.len()));
        spellings
    }
}

impl PartialEq for Redactor {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redactor of {} values", self.values.len())
    }
}
