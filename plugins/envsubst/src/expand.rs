//! Replaces the variables in one piece of text.

use std::{collections::BTreeMap, rc::Rc};

use holdfast_sdk::Host;

use crate::{
    pattern::Pattern,
    syntax::{self, End, Expression, Fallback, Form},
};

const MAX_NESTING: usize = 32;

pub struct Expansion {
    pub text: String,
    /// No variable's value is in it.
    pub is_literal: bool,
}

pub struct Fault {
    /// The expression at fault, as written.
    pub source: String,
    pub message: String,
}

pub struct Expander<'a> {
    host: &'a dyn Host,
    keep: Vec<String>,
    /// Answers so far, since a name is usually used many times.
    values: BTreeMap<String, Option<Rc<str>>>,
    faults: Vec<Fault>,
    used_a_value: bool,
}

impl<'a> Expander<'a> {
    pub fn new(host: &'a dyn Host, keep: Vec<String>) -> Self {
        Self { host, keep, values: BTreeMap::new(), faults: Vec::new(), used_a_value: false }
    }

    pub fn expand(&mut self, text: &str) -> Result<Expansion, Vec<Fault>> {
        self.used_a_value = false;
        let text = self.text(text, 0);
        if self.faults.is_empty() {
            Ok(Expansion { text, is_literal: !self.used_a_value })
        } else {
            Err(std::mem::take(&mut self.faults))
        }
    }

    fn text(&mut self, mut rest: &str, depth: usize) -> String {
        let mut out = String::with_capacity(rest.len());
        while let Some(at) = rest.find('$') {
            out.push_str(&rest[..at]);
            rest = &rest[at..];
            rest = &rest[self.dollar(rest, depth, &mut out)..];
        }
        out + rest
    }

    /// Writes what stands for the start of `text`, a `$`, and says how many bytes that used.
    fn dollar(&mut self, text: &str, depth: usize, out: &mut String) -> usize {
        if let Some(after) = text.strip_prefix("$$") {
            // It escapes only what we would have touched. Shells and Kubernetes have their own uses for `$$`.
            out.push_str(if after.starts_with('{') || self.claims(syntax::name(after)) { "$" } else { "$$" });
            return 2;
        }
        let bare = syntax::name(&text[1..]);
        let expression = if self.claims(bare) {
            Some(Expression { source: &text[..=bare.len()], name: bare, form: Form::Value })
        } else {
            syntax::expression(text)
        };
        let Some(expression) = expression else {
            let name = text.strip_prefix("${").map_or("", syntax::name);
            if self.claims(name) {
                let message = format!("`${{{name}` is not closed, or goes on in a form that is not supported");
                self.faults.push(Fault { source: format!("${{{name}"), message });
            }
            out.push('$');
            return 1;
        };
        if self.keeps(expression.name) {
            out.push_str(expression.source);
        } else {
            match self.evaluate(&expression, depth + 1) {
                Ok(value) => out.push_str(&value),
                Err(message) => self.faults.push(Fault { source: expression.source.to_owned(), message }),
            }
        }
        expression.source.len()
    }

    /// Whether a name is ours even without braces.
    fn claims(&mut self, name: &str) -> bool {
        !name.is_empty() && !self.keeps(name) && (name.starts_with("ARGOCD_ENV_") || self.value(name).is_some())
    }

    fn keeps(&self, name: &str) -> bool {
        self.keep.iter().any(|kept| kept.strip_suffix('*').map_or(kept == name, |prefix| name.starts_with(prefix)))
    }

    fn value(&mut self, name: &str) -> Option<Rc<str>> {
        if !self.values.contains_key(name) {
            self.values.insert(name.to_owned(), self.host.variable(name).map(Rc::from));
        }
        self.values[name].clone()
    }

    fn required(&mut self, expression: &Expression) -> Result<Rc<str>, String> {
        self.used_a_value = true;
        let Expression { source, name, .. } = expression;
        self.value(name).ok_or_else(|| {
            format!(
                "`{source}` is not declared. Declare {} in `env`; or, if it is not a variable, write `${source}`, \
                 add {name} to the `keep` list, or annotate the object `{}: disabled`",
                name.strip_prefix("ARGOCD_ENV_").unwrap_or(name),
                crate::OPT_OUTS[0],
            )
        })
    }

    fn evaluate(&mut self, expression: &Expression, depth: usize) -> Result<String, String> {
        if depth > MAX_NESTING {
            return Err(format!("expressions are nested more than {MAX_NESTING} deep"));
        }
        let name = expression.name;
        Ok(match expression.form {
            Form::Value => self.required(expression)?.to_string(),
            Form::Length => self.required(expression)?.chars().count().to_string(),
            Form::Fallback { operator, empty_is_unset, word } => {
                let is_set = self.value(name).is_some_and(|value| !(empty_is_unset && value.is_empty()));
                match (operator, is_set) {
                    (Fallback::Default | Fallback::Require, true) => self.required(expression)?.to_string(),
                    (Fallback::Default, false) | (Fallback::Alternative, true) => self.text(word, depth),
                    (Fallback::Alternative, false) => String::new(),
                    (Fallback::Require, false) if word.is_empty() => Err(format!("{name} is required"))?,
                    (Fallback::Require, false) => Err(format!("{name} is required: {}", self.text(word, depth)))?,
                }
            }
            Form::Case { upper, all } => {
                let value = self.required(expression)?;
                let (head, tail) = value.split_at(if all { value.len() } else { value.ceil_char_boundary(1) });
                (if upper { head.to_uppercase() } else { head.to_lowercase() }) + tail
            }
            Form::Substring { offset, length } => substring(&self.required(expression)?, offset, length),
            Form::Trim { end, longest, pattern } => {
                let value = self.required(expression)?;
                Pattern::new(&self.text(pattern, depth))?.strip(&value, end, longest).unwrap_or(&value).to_owned()
            }
            Form::Replace { anchor, all, pattern, with } => {
                let value = self.required(expression)?;
                let pattern = Pattern::new(&self.text(pattern, depth))?;
                let with = self.text(&with.replace("\\/", "/"), depth);
                match anchor.map(|end| (end, pattern.strip(&value, end, true))) {
                    None => pattern.replace(&value, &with, all),
                    Some((End::Front, Some(rest))) => with + rest,
                    Some((End::Back, Some(rest))) => format!("{rest}{with}"),
                    Some((_, None)) => value.to_string(),
                }
            }
        })
    }
}

/// Negative numbers count from the end.
fn substring(value: &str, offset: i64, length: Option<i64>) -> String {
    let count = value.chars().count() as i64;
    let start = if offset < 0 { count + offset } else { offset };
    let end = length.map_or(count, |length| if length < 0 { count + length } else { start.saturating_add(length) });
    value.chars().zip(0..).filter(|(_, at)| start >= 0 && (start..end).contains(at)).map(|(c, _)| c).collect()
}
