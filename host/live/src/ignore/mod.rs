//! `ignoreDifferences`: fields that are left to other writers once an object exists.

mod keep;
mod marks;
mod pairing;

use glob::Pattern;
use holdfast_api::IgnoreDifferences;
use holdfast_objects::ObjectId;
use serde_json::Value;

use crate::MANAGER;
use crate::holders::Holders;
use crate::jq::{self, Failure, Program};
use crate::json::Lenient;
use marks::{Marks, Selection};

/// `spec.ignoreDifferences`, compiled.
#[derive(Default)]
pub struct Ignores(Vec<Rule>);

/// The rules that match one object.
pub struct Ignored<'a>(Vec<&'a Rule>);

struct Rule {
    group: Pattern,
    kind: Pattern,
    name: String,
    namespace: String,
    pointers: Vec<Vec<String>>,
    expressions: Vec<Expression>,
    managers: Vec<String>,
}

struct Expression {
    quoted: String,
    program: Program,
}

impl Ignores {
    pub fn compile(rules: &[IgnoreDifferences]) -> Result<Self, String> {
        let compile =
            |(index, rule)| Rule::compile(rule).map_err(|cause| format!("spec.ignoreDifferences[{index}]: {cause}"));
        rules.iter().enumerate().map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub fn matching(&self, id: &ObjectId) -> Option<Ignored<'_>> {
        let rules: Vec<_> = self.0.iter().filter(|rule| rule.matches(id)).collect();
        (!rules.is_empty()).then_some(Ignored(rules))
    }
}

impl Ignored<'_> {
    /// Edits a manifest so that applying it to `live` leaves every ignored field as it is.
    ///
    /// `live` must have its `managedFields` as the apply will find them, so take an object over first.
    /// An error never quotes either object, and leaves `desired` as it was.
    pub fn keep_live(&self, desired: &mut Value, live: &Value) -> Result<(), String> {
        let holders = Holders::of(live);
        let (mut pointed, mut in_desired, mut in_live) = (Marks::default(), Marks::default(), Marks::default());
        for rule in &self.0 {
            for pointer in &rule.pointers {
                pointed.mark(pointer.iter().cloned());
            }
            for expression in &rule.expressions {
                expression.mark(desired, &mut in_desired)?;
                expression.mark(live, &mut in_live)?;
            }
            for manager in &rule.managers {
                in_live.mark_held(manager, live, &holders, &mut Vec::new());
            }
        }
        keep::keep_live(desired, live, Selection::new(&pointed, &in_desired, &in_live), &holders);
        Ok(())
    }
}

impl Rule {
    fn compile(rule: &IgnoreDifferences) -> Result<Self, String> {
        if rule.kind.is_empty() {
            return Err("kind is empty; use * for any kind".into());
        }
        if rule.managed_fields_managers.iter().any(|manager| manager == MANAGER) {
            return Err(format!("ignoring the manager {MANAGER} would stop every change from git"));
        }
        let pattern =
            |text: &str| Pattern::new(text).map_err(|error| format!("`{text}` is not a pattern: {}", error.msg));
        let expression =
            |source: &String| Ok(Expression { quoted: jq::quote(source), program: Program::paths(source)? });
        Ok(Self {
            group: pattern(&rule.group)?,
            kind: pattern(&rule.kind)?,
            name: rule.name.clone(),
            namespace: rule.namespace.clone(),
            pointers: rule.json_pointers.iter().map(|pointer| parse_pointer(pointer)).collect::<Result<_, _>>()?,
            expressions: rule.jq_path_expressions.iter().map(expression).collect::<Result<_, String>>()?,
            managers: rule.managed_fields_managers.clone(),
        })
    }

    fn matches(&self, id: &ObjectId) -> bool {
        self.group.matches(&id.group)
            && self.kind.matches(&id.kind)
            && (self.name.is_empty() || self.name == id.name)
            && (self.namespace.is_empty() || self.namespace == id.namespace)
    }
}

impl Expression {
    fn mark(&self, object: &Value, marks: &mut Marks) -> Result<(), String> {
        let refuse = |cause: &dyn std::fmt::Display| Err(format!("ignoreDifferences: {} {cause}", self.quoted));
        for result in self.program.run(object) {
            match result {
                Ok(path) => match steps(object, path.items()) {
                    Some(steps) => marks.mark(steps),
                    None => return refuse(&"selects a slice; select single items instead"),
                },
                // Such as `.initContainers[]` on an object that has none: there is nothing more to ignore.
                Err(Failure::WrongType) => {}
                Err(Failure::Raised(_)) => return refuse(&"raised an error"),
                Err(failure) => return refuse(&failure),
            }
        }
        Ok(())
    }
}

/// A jq path as keys and positions, with positions that count from the end resolved.
fn steps(mut value: &Value, path: &[Value]) -> Option<Vec<String>> {
    let step = |step: &Value| {
        if let Some(key) = step.as_str() {
            value = &value[key];
            return Some(key.to_owned());
        }
        let index = step.as_i64()?;
        let position = if index < 0 { index + value.items().len() as i64 } else { index };
        value = usize::try_from(position).map_or(&Value::Null, |position| &value[position]);
        Some(position.to_string())
    };
    path.iter().map(step).collect()
}

fn parse_pointer(pointer: &str) -> Result<Vec<String>, String> {
    let refuse = |cause: &str| Err(format!("the JSON pointer {} {cause}", jq::quote(pointer)));
    let Some(tokens) = pointer.strip_prefix('/') else { return refuse("does not start with /") };
    if tokens.split('~').skip(1).any(|escaped| !escaped.starts_with(['0', '1'])) {
        return refuse("has a ~ that is neither ~0 (for ~) nor ~1 (for /)");
    }
    if tokens.split('/').count() > marks::MAX_DEPTH {
        return refuse("is deeper than any object");
    }
    Ok(tokens.split('/').map(|token| token.replace("~1", "/").replace("~0", "~")).collect())
}
