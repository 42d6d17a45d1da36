//! Many small folders in one text:
//!
//! ```text
//! -- shared.yaml          files above the first case are in every case
//! === a name
//! ! key: value            directives, for the test to read
//! a: 1                    a file whose name the test supplies
//! -- b.yaml               more files; `\xNN` is a byte
//! ```

use std::fmt;

#[derive(Clone)]
pub struct Case<'a> {
    pub name: &'a str,
    shared: &'a str,
    pub text: String,
}

pub fn cases(archive: &str) -> Vec<Case<'_>> {
    let mut parts = archive.split("\n=== ");
    let shared = parts.next().unwrap_or_default();
    let parts = parts.map(|case| case.split_once('\n').unwrap_or((case, "")));
    parts.map(|(name, text)| Case { name, shared, text: text.to_owned() }).collect()
}

impl Case<'_> {
    fn directives(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.lines().map_while(|line| line.strip_prefix("! ")?.split_once(": "))
    }

    /// The values of the directives with this key.
    pub fn given(&self, key: &str) -> impl Iterator<Item = &str> {
        self.directives().filter(move |(found, _)| *found == key).map(|(_, value)| value)
    }

    /// Names and contents. Of two with one name the later counts. `unnamed` is for the text before the first `--`.
    pub fn files(&self, unnamed: Option<&str>) -> Vec<(String, Vec<u8>)> {
        let own: String = self.text.split_inclusive('\n').skip(self.directives().count()).collect();
        let all = format!("\n{}\n-- {}\n{own}", self.shared, unnamed.unwrap_or_default());
        let files = all.split("\n-- ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, "")));
        files.filter(|(name, _)| !name.is_empty()).map(|(name, text)| (name.to_owned(), content(text))).collect()
    }
}

/// An archive of this one case.
impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n=== \n{}", self.shared, self.text)
    }
}

fn content(text: &str) -> Vec<u8> {
    let mut pieces = text.trim_end_matches('\n').split("\\x");
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend("\\x".bytes().chain(piece.bytes())),
        }
    }
    bytes.push(b'\n');
    bytes
}
