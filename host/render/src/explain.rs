//! For `holdfast render --explain`: what each stage read, how long it took, and why it had to run.

use std::{collections::BTreeMap, time::Duration};

use blake3::Hash;
use serde::{Deserialize, Serialize};

use crate::question::Question;

#[derive(Clone, Debug)]
pub struct StageReport {
    pub plugin: String,
    /// Another plugin asked for it, and is reported after it.
    pub is_inner: bool,
    pub took: Duration,
    /// Empty for a cache hit.
    pub why_it_ran: Vec<String>,
    /// `None` if they could hold a secret.
    pub reads: Option<Vec<String>>,
}

/// What one run of a stage depended on. The cache keeps the latest, only to explain the next miss.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ingredients {
    pub plugin: Hash,
    pub params: Hash,
    pub input: Option<Hash>,
    pub answers: BTreeMap<Question, Hash>,
}

impl Ingredients {
    pub fn changes_since(&self, earlier: Option<&Self>) -> Vec<String> {
        let Some(earlier) = earlier else { return vec!["the cache has no earlier run of it".to_owned()] };
        let parts = [
            ("the plugin", self.plugin != earlier.plugin),
            ("a parameter", self.params != earlier.params),
            ("its input", self.input != earlier.input),
        ];
        let parts = parts.into_iter().filter(|(_, has_changed)| *has_changed).map(|(part, _)| part.to_owned());
        // Up to the first answer that differs, both runs asked the same questions.
        let answers = self.answers.iter().filter(|(it, now)| earlier.answers.get(it).is_some_and(|was| was != *now));
        let changes: Vec<_> =
            parts.chain(answers.map(|(question, _)| question.to_string())).map(|what| what + " changed").collect();
        if changes.is_empty() { vec!["its last output is not in the cache".to_owned()] } else { changes }
    }
}
