use std::{fmt, sync::Arc};

/// Where something was written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// A path from the repository's root. Every node holds one, so it is a shared, thin pointer.
    pub file: Option<Arc<String>>,
    /// Counted from 1; 0 when unknown.
    pub line: u32,
}

impl Origin {
    pub fn file(path: &str) -> Self {
        Self { file: Some(Arc::new(path.to_owned())), line: 0 }
    }

    pub fn at_line(&self, line: u32) -> Self {
        Self { file: self.file.clone(), line }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic { message: message.into(), origin: self.clone() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (None, _) => f.write_str("an unknown place"),
            (Some(file), 0) => f.write_str(file),
            (Some(file), line) => write!(f, "{file}:{line}"),
        }
    }
}

/// A fault in the user's input, shown as `file:line: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub origin: Origin,
}

impl Diagnostic {
    /// A fault that belongs to no file.
    pub fn new(message: impl Into<String>) -> Self {
        Origin::default().error(message)
    }

    /// Places a fault that has no place yet.
    pub fn or_at(mut self, origin: &Origin) -> Self {
        if self.origin.file.is_none() {
            self.origin = origin.clone();
        }
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.origin.file.is_some() {
            write!(f, "{}: ", self.origin)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// Lets `?` turn one fault into a plugin's list of them.
impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}
