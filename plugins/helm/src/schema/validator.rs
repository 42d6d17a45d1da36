//! The keywords that apply other schemas, to a value or to its members.

use std::{collections::BTreeSet, fmt, rc::Rc};

use holdfast_gotemplate::{List, Map, Value};
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::keywords;
use crate::regex::Regexes;

/// Schemas within each other. References that lead in a circle end here.
const MAX_DEPTH: usize = 300;

/// The error is a fault of the schema itself.
type Result<T> = std::result::Result<T, String>;

pub struct Validator<'a> {
    root: &'a Json,
    regexes: &'a Regexes,
    /// Up to draft 7, a `$ref` hides the keywords beside it and `format` is checked.
    is_old: bool,
    depth: usize,
    pub unfetched: BTreeSet<&'a str>,
}

pub struct Fault {
    /// From the innermost key outwards.
    path: Vec<Rc<str>>,
    message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.path.iter().rev().map(|key| &**key).collect();
        write!(f, "{}: {}", if keys.is_empty() { "at the top".to_owned() } else { keys.join(".") }, self.message)
    }
}

#[derive(Default)]
struct Report {
    faults: Vec<Fault>,
    /// The keys or positions that some keyword has dealt with.
    evaluated: Vec<Rc<str>>,
}

impl Report {
    fn fail(&mut self, message: impl Into<String>) {
        self.faults.push(Fault { path: Vec::new(), message: message.into() });
    }

    fn add(&mut self, other: Self) {
        self.faults.extend(other.faults);
        self.evaluated.extend(other.evaluated);
    }
}

impl<'a> Validator<'a> {
    pub fn new(root: &'a Json, regexes: &'a Regexes) -> Self {
        let is_old = root["$schema"].as_str().is_some_and(|url| url.contains("/draft-0"));
        Self { root, regexes, is_old, depth: 0, unfetched: BTreeSet::new() }
    }

    pub fn faults(&mut self, value: &Value) -> Result<Vec<Fault>> {
        Ok(self.check(self.root, value)?.faults)
    }

    fn check(&mut self, schema: &'a Json, value: &Value) -> Result<Report> {
        let mut report = Report::default();
        let keywords = match schema {
            Json::Object(keywords) if self.depth < MAX_DEPTH => keywords,
            Json::Object(_) => return Err("its references lead in a circle".to_owned()),
            Json::Bool(true) => return Ok(report),
            Json::Bool(false) => {
                report.fail("it is not allowed");
                return Ok(report);
            }
            other => return Err(format!("{other} is not a schema")),
        };
        self.depth += 1;
        let is_only_reference = self.is_old && keywords.contains_key("$ref");
        for (keyword, argument) in keywords.iter().filter(|(keyword, _)| !is_only_reference || *keyword == "$ref") {
            self.in_place(keyword, argument, schema, value, &mut report)?;
        }
        match value {
            _ if is_only_reference => {}
            Value::Map(map) => self.properties(schema, map, &mut report)?,
            Value::List(items) => self.items(schema, items, &mut report)?,
            _ => {}
        }
        self.depth -= 1;
        Ok(report)
    }

    fn fits(&mut self, schema: &'a Json, value: &Value) -> Result<bool> {
        Ok(self.check(schema, value)?.faults.is_empty())
    }

    fn in_place(
        &mut self,
        keyword: &str,
        argument: &'a Json,
        schema: &'a Json,
        value: &Value,
        report: &mut Report,
    ) -> Result<()> {
        match (keyword, argument) {
            ("$ref" | "$dynamicRef" | "$recursiveRef", Json::String(url)) => {
                let target = self.resolve(url)?;
                report.add(self.check(target, value)?);
            }
            ("allOf" | "anyOf" | "oneOf", Json::Array(choices)) => {
                let reports = choices.iter().map(|choice| self.check(choice, value)).collect::<Result<Vec<_>>>()?;
                let (passed, failed): (Vec<_>, Vec<_>) =
                    reports.into_iter().partition(|report| report.faults.is_empty());
                if keyword == "oneOf" && passed.len() > 1 {
                    report.fail("it fits more than one choice of `oneOf`");
                } else if keyword != "allOf" && passed.is_empty() {
                    report.fail(format!("it fits no choice of `{keyword}`"));
                }
                let counted = if keyword == "allOf" || passed.is_empty() { failed } else { Vec::new() };
                counted.into_iter().chain(passed).for_each(|other| report.add(other));
            }
            ("not", _) if self.fits(argument, value)? => report.fail("it fits the schema of `not`"),
            ("if", _) => {
                let condition = self.check(argument, value)?;
                let holds = condition.faults.is_empty();
                report.evaluated.extend(condition.evaluated.into_iter().filter(|_| holds));
                if let Some(branch) = schema.get(if holds { "then" } else { "else" }) {
                    report.add(self.check(branch, value)?);
                }
            }
            ("dependencies" | "dependentRequired" | "dependentSchemas", Json::Object(rules)) => {
                for (_, rule) in
                    rules.iter().filter(|(key, _)| value.as_map().is_some_and(|map| map.get(key).is_some()))
                {
                    match rule {
                        Json::Array(_) => self.in_place("required", rule, schema, value, report)?,
                        _ => report.add(self.check(rule, value)?),
                    }
                }
            }
            ("format", _) if !self.is_old => {}
            _ => {
                if let Some(message) = keywords::fault(keyword, argument, schema, value, self.regexes)? {
                    report.fail(message);
                }
            }
        }
        Ok(())
    }

    fn member(&mut self, schema: &'a Json, key: &Rc<str>, value: &Value, report: &mut Report) -> Result<()> {
        for mut fault in self.check(schema, value)?.faults {
            fault.path.push(key.clone());
            report.faults.push(fault);
        }
        report.evaluated.push(key.clone());
        Ok(())
    }

    fn properties(&mut self, schema: &'a Json, map: &Map, report: &mut Report) -> Result<()> {
        let [named, patterns, additional, unevaluated, names] =
            ["properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"]
                .map(|keyword| schema.get(keyword));
        for (key, value) in map.entries().iter() {
            let mut rules = Vec::from_iter(named.and_then(|named| named.get(&**key)));
            for (pattern, rule) in patterns.and_then(Json::as_object).into_iter().flatten() {
                rules.extend(self.regexes.get(pattern)?.is_match(key).then_some(rule));
            }
            if rules.is_empty() {
                rules.extend(additional.or(unevaluated.filter(|_| !report.evaluated.contains(key))));
            }
            rules.into_iter().try_for_each(|rule| self.member(rule, key, value, report))?;
            if let Some(rule) = names
                && !self.fits(rule, &key.clone().into())?
            {
                report.fail(format!("the key {key:?} is not allowed"));
            }
        }
        Ok(())
    }

    fn items(&mut self, schema: &'a Json, items: &List, report: &mut Report) -> Result<()> {
        let (first, others) = match schema.get("items") {
            Some(first @ Json::Array(_)) => (Some(first), schema.get("additionalItems")),
            others => (schema.get("prefixItems"), others),
        };
        let mut contained = 0;
        for (at, item) in items.iter().enumerate() {
            let key = at.to_string().into();
            if let Some(wanted) = schema.get("contains")
                && self.fits(wanted, item)?
            {
                contained += 1;
                report.evaluated.push(Rc::clone(&key));
            }
            let unevaluated = || schema.get("unevaluatedItems").filter(|_| !report.evaluated.contains(&key));
            if let Some(rule) = first.and_then(|first| first.get(at)).or(others).or_else(unevaluated) {
                self.member(rule, &key, item, report)?;
            }
        }
        let allowed = schema["minContains"].as_u64().unwrap_or(1)..=schema["maxContains"].as_u64().unwrap_or(u64::MAX);
        if schema.get("contains").is_some() && !allowed.contains(&contained) {
            report.fail(format!("{contained} of its items fit `contains`"));
        }
        Ok(())
    }

    fn resolve(&mut self, url: &'a str) -> Result<&'a Json> {
        let (base, fragment) = url.split_once('#').unwrap_or((url, ""));
        let has_id = |schema: &Json| schema["$id"].as_str().is_some_and(|id| id.trim_end_matches('#').ends_with(base));
        let document = match base {
            "" | "values.schema.json" => self.root,
            _ if let Some(embedded) = search(self.root, &has_id) => embedded,
            // A relative one is on the web too if the schema's own id is.
            _ if base.contains(':') || self.root["$id"].as_str().is_some_and(|id| id.starts_with("http")) => {
                self.unfetched.insert(base);
                return Ok(&Json::Bool(true));
            }
            _ => return Err(format!("{url} is in another file")),
        };
        let is_anchor = |schema: &Json| {
            schema["$anchor"] == fragment
                || schema["$dynamicAnchor"] == fragment
                || schema["$id"].as_str().and_then(|id| id.strip_prefix('#')) == Some(fragment)
        };
        let target = document
            .pointer(&percent_decode_str(fragment).decode_utf8_lossy())
            .or_else(|| search(document, &is_anchor));
        target.ok_or_else(|| format!("{url} leads nowhere"))
    }
}

fn search<'a>(json: &'a Json, is_wanted: &dyn Fn(&Json) -> bool) -> Option<&'a Json> {
    match json {
        Json::Object(_) if is_wanted(json) => Some(json),
        Json::Object(members) => members.values().find_map(|member| search(member, is_wanted)),
        Json::Array(items) => items.iter().find_map(|item| search(item, is_wanted)),
        _ => None,
    }
}
