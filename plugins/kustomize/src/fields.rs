//! Reads settings as Go does: names match in any case, and null is the same as absent.

use std::ops::Deref;

use holdfast_sdk::{Diagnostic, Entry, Host, Node, Origin, Resolved, Text};

use crate::{Result, scalars, warn};

/// A string and where it was written.
#[derive(Clone, Default)]
pub struct Located {
    pub text: Text,
    pub origin: Origin,
}

impl Located {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.origin.error(message)
    }

    pub fn to_node(&self) -> Node {
        scalars::string_at(self.text.clone(), &self.origin)
    }
}

impl Deref for Located {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

pub type Pairs = Vec<(Text, Located)>;

#[derive(Clone, Copy)]
pub enum Rules<'a> {
    /// For a kustomization.
    Strict,
    /// For the files in which kustomize ignores unknown fields and takes a number for a string.
    Lenient(&'a dyn Host),
}

impl<'a> Rules<'a> {
    /// Reads a map. The fields that `read` does not ask for are the unknown ones.
    pub fn record<T>(self, node: &'a Node, read: impl FnOnce(&mut Fields<'a>) -> Result<T>) -> Result<T> {
        let mut fields = Fields { entries: entries(node)?, origin: &node.origin, known: Vec::new(), rules: self };
        let record = read(&mut fields)?;
        fields.check_unknown()?;
        Ok(record)
    }

    fn text(self, node: &Node) -> Result<Located> {
        let text = match (node.resolve(), self) {
            (Some(Resolved::Str(text)), _) => text.into(),
            (Some(Resolved::Null), _) => Text::default(),
            (Some(_), Self::Lenient(_)) => crate::go_json::compact(node).into(),
            (Some(_), Self::Strict) => {
                let (found, text) = (node.type_name(), scalars::raw(node));
                return Err(node.error(format!("expected a string, found {found}; write \"{text}\" with quotes")));
            }
            (None, _) => return Err(wrong_type(node, "a string")),
        };
        Ok(Located { text, origin: node.origin.clone() })
    }
}

pub struct Fields<'a> {
    entries: &'a [Entry],
    pub origin: &'a Origin,
    known: Vec<&'static str>,
    pub rules: Rules<'a>,
}

impl<'a> Fields<'a> {
    pub fn get(&mut self, name: &'static str) -> Option<&'a Node> {
        self.known.push(name);
        // Go meets the keys sorted, and the last one wins.
        let spellings = self.entries.iter().filter(|entry| entry.key.eq_ignore_ascii_case(name));
        spellings.max_by_key(|entry| &entry.key).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    pub fn located(&mut self, name: &'static str) -> Result<Located> {
        match self.get(name) {
            Some(node) => self.rules.text(node),
            None => Ok(Located { text: Text::default(), origin: self.origin.clone() }),
        }
    }

    pub fn text(&mut self, name: &'static str) -> Result<Text> {
        Ok(self.located(name)?.text)
    }

    pub fn flag(&mut self, name: &'static str) -> Result<bool> {
        self.get(name).map_or(Ok(false), |node| match node.resolve() {
            Some(Resolved::Bool(flag)) => Ok(flag),
            _ => Err(wrong_type(node, "true or false")),
        })
    }

    pub fn integer(&mut self, name: &'static str) -> Result<i64> {
        self.get(name).map_or(Ok(0), |node| match node.resolve() {
            Some(Resolved::Int(number)) => Ok(number),
            _ => Err(wrong_type(node, "a whole number")),
        })
    }

    pub fn texts(&mut self, name: &'static str) -> Result<Vec<Located>> {
        self.list(name)?.iter().map(|item| self.rules.text(item)).collect()
    }

    /// A map of strings, sorted by key.
    pub fn pairs(&mut self, name: &'static str) -> Result<Pairs> {
        let entries = self.get(name).map_or(Ok(&[][..]), entries)?.iter();
        let mut pairs: Pairs =
            entries.map(|entry| Ok((entry.key.clone(), self.rules.text(&entry.value)?))).collect::<Result<_>>()?;
        pairs.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(pairs)
    }

    pub fn record<T>(&mut self, name: &'static str, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.get(name).map(|node| self.rules.record(node, read)).transpose()
    }

    pub fn records<T>(&mut self, name: &'static str, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.list(name)?.iter().map(|item| self.rules.record(item, &read)).collect()
    }

    fn list(&mut self, name: &'static str) -> Result<&'a [Node]> {
        self.get(name).map_or(Ok(&[]), |node| node.as_list().ok_or_else(|| wrong_type(node, "a list")))
    }

    fn check_unknown(&self) -> Result<()> {
        for entry in self.entries {
            if self.known.iter().any(|name| entry.key.eq_ignore_ascii_case(name)) {
                continue;
            }
            let distances = self.known.iter().map(|name| (strsim::osa_distance(name, &entry.key), name));
            let hint = match distances.min() {
                Some((distance, name)) if distance <= name.len().div_ceil(3) => format!("did you mean `{name}`?"),
                _ => format!("the fields here are {}", self.known.join(", ")),
            };
            let (at, key) = (self.origin.at_line(entry.line), &entry.key);
            match self.rules {
                Rules::Strict => return Err(at.error(format!("unknown field `{key}`; {hint}"))),
                Rules::Lenient(host) => warn(host, &at, format!("the unknown field `{key}` is ignored; {hint}")),
            }
        }
        Ok(())
    }
}

fn entries(node: &Node) -> Result<&[Entry]> {
    match node.as_map() {
        Some(map) => Ok(&map.entries),
        None if node.is_null() => Ok(&[]),
        None => Err(wrong_type(node, "a map")),
    }
}

pub fn wrong_type(node: &Node, expected: &str) -> Diagnostic {
    node.error(format!("expected {expected}, found {}", node.type_name()))
}
