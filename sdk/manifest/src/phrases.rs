use std::collections::BTreeSet;

/// Text that a stage gave before any secret reached it, and that therefore cannot hold one.
#[derive(Debug, Default)]
pub struct Phrases(BTreeSet<String>);

impl Phrases {
    pub const WITHHELD: &str =
        "a message is withheld, as it could hold a secret; `holdfast render --show-secrets` shows it";

    /// Whether the text is one phrase, or two joined by `: `.
    pub fn cover(&self, text: &str) -> bool {
        self.0.contains(text)
            || text.match_indices(": ").any(|(at, _)| self.0.contains(&text[..at]) && self.0.contains(&text[at + 2..]))
    }

    pub fn show<'a>(&self, text: &'a str) -> &'a str {
        if self.cover(text) { text } else { Self::WITHHELD }
    }
}

impl Extend<String> for Phrases {
    fn extend<I: IntoIterator<Item = String>>(&mut self, phrases: I) {
        self.0.extend(phrases);
    }
}
