use std::{fmt, rc::Rc};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Boxed, so that a `Result` is no larger than a value and the interpreter's frames stay small.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    chain: Vec<Location>,
    is_located: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The label of the [`Tree`](crate::Tree).
    pub file: Rc<str>,
    pub line: u32,
    /// The `define` that the line is in, if any.
    pub template: Option<Rc<str>>,
}

impl Error {
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it happened, then each call that led there.
    pub fn chain(&self) -> &[Location] {
        &self.0.chain
    }

    /// Notes the place in the current template, unless a closer one is known.
    pub(crate) fn at(mut self, location: impl FnOnce() -> Location) -> Self {
        if !std::mem::replace(&mut self.0.is_located, true) {
            self.0.chain.push(location());
        }
        self
    }

    /// Hands the error to the calling template, which adds its own place.
    pub(crate) fn leave(mut self) -> Self {
        self.0.is_located = false;
        self
    }

    pub(crate) fn in_function(mut self, name: &str) -> Self {
        if self.0.chain.is_empty() {
            self.0.message = format!("{name}: {}", self.0.message);
        }
        self
    }
}

impl From<String> for Error {
    #[cold]
    fn from(message: String) -> Self {
        Self(Box::new(Details { message, chain: Vec::new(), is_located: false }))
    }
}

impl From<&str> for Error {
    #[cold]
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.template.iter().try_for_each(|name| write!(f, " (in {name:?})"))
    }
}
