use holdfast_objects::{Object, Redactor};
use serde_json::Value;

/// An error from a large object may quote all of it.
const MAX_MESSAGE_BYTES: usize = 1000;

/// How the API server says that a field cannot change.
const IMMUTABLE: [&str; 7] = [
    "immutable",
    "may not change once set",
    "cannot change roleRef",
    "updates to statefulset spec for fields other than",
    "pod updates may not change fields",
    "may not be changed in an update",
    "are forbidden.",
];

/// A request that failed. The code is 0 if there was no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", shortened(.message))]
pub struct ApiError {
    pub code: u16,
    message: String,
}

/// The field is at the start of a message and the cause at its end.
fn shortened(message: &str) -> String {
    if message.len() <= MAX_MESSAGE_BYTES {
        return message.to_owned();
    }
    let half = MAX_MESSAGE_BYTES / 2;
    format!(
        "{} … {}",
        &message[..message.floor_char_boundary(half)],
        &message[message.ceil_char_boundary(message.len() - half)..]
    )
}

impl ApiError {
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(super) fn unanswered(error: &dyn std::error::Error) -> Self {
        let root = holdfast_objects::root_cause(error);
        Self::new(0, format!("cannot reach the API server: {root}"))
    }

    pub fn says(&self, text: &str) -> bool {
        self.message.contains(text)
    }

    pub fn is_immutable(&self) -> bool {
        self.code == 422 && IMMUTABLE.iter().any(|phrase| self.says(phrase))
    }

    /// Whether something that the object needs is not there, which an earlier part of the sync may supply.
    pub fn lacks_something(&self) -> bool {
        let phrases = ["not found", "was found", "does not exist", "failed calling webhook"];
        self.code == 404 || (self.code != 422 && phrases.iter().any(|phrase| self.says(phrase)))
    }

    pub fn lacks_namespace(&self) -> bool {
        self.code == 404 && self.message.starts_with("namespaces \"")
    }

    /// Whether the object with the UID that was sent is gone, or another has its name.
    pub fn is_for_another_object(&self) -> bool {
        ["uid mismatch", "metadata.uid", "UID in precondition"].iter().any(|phrase| self.says(phrase))
    }

    /// The paths of the fields that the kind does not have, as far as the server got.
    pub(super) fn unknown_fields(&self) -> impl Iterator<Item = &str> {
        let paths = self.message.lines().filter_map(|line| line.strip_suffix(": field not declared in schema"));
        paths.map(|path| path.split_once("): ").map_or(path, |(_, path)| path).trim_start())
    }

    /// Whether a port, an address or a host name belongs to another object.
    pub fn is_taken(&self) -> bool {
        ["already allocated", "already defined in ingress"].iter().any(|phrase| self.says(phrase))
    }

    /// Takes a Secret's values out of the message, which may quote them.
    pub(crate) fn without_values_of(self, manifest: &Value) -> Self {
        let values = manifest["data"].as_object().filter(|_| manifest["kind"] == "Secret").into_iter().flatten();
        let redactor = Redactor::new(values.filter_map(|(_, value)| value.as_str().map(str::to_owned)));
        self.reworded(|message| redactor.mask(message))
    }

    /// Takes out the secrets that went into an object's render.
    pub(crate) fn without_secrets_of(self, object: &Object) -> Self {
        self.reworded(|message| object.redactor().map_or_else(|| message.to_owned(), |redactor| redactor.mask(message)))
    }

    /// Works on the whole message. Once it is shortened, a secret in it may be cut in two.
    pub(crate) fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        Self { message: reword(&self.message), ..self }
    }
}
