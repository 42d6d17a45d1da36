//! The keywords that apply other schemas, to a value or to its members.

use std::collections::{BTreeMap, BTreeSet};

use holdfast_regex::Regexes;
use serde_json::{Map, Value as Json};

use crate::{
    Result,
    budget::{BYTES_PER_STEP, Budget},
    keywords, references,
    report::{Fault, Member, Report},
};

/// Schemas within each other. References that lead in a circle end here.
const MAX_DEPTH: usize = 300;

const STEPS_TO_COMPILE: usize = 2000;

pub struct Validator<'a> {
    root: &'a Json,
    regexes: &'a Regexes,
    has_format: &'a dyn Fn(&str, &str) -> bool,
    /// Up to draft 7, a `$ref` hides the keywords beside it and `format` is checked.
    is_old: bool,
    depth: usize,
    budget: Budget,
    patterns: BTreeSet<&'a str>,
    targets: BTreeMap<&'a str, &'a Json>,
    /// The other documents that it referred to, which were taken to allow anything.
    pub unfetched: BTreeSet<&'a str>,
}

impl<'a> Validator<'a> {
    pub fn new(root: &'a Json, regexes: &'a Regexes, max_steps: usize) -> Self {
        Self {
            root,
            regexes,
            has_format: &|_, _| true,
            is_old: root["$schema"].as_str().is_some_and(|url| url.contains("/draft-0")),
            depth: 0,
            budget: Budget::new(max_steps),
            patterns: BTreeSet::new(),
            targets: BTreeMap::new(),
            unfetched: BTreeSet::new(),
        }
    }

    /// `has_format` takes a format's name and a text. Without it, `format` allows anything.
    pub fn with_formats(self, has_format: &'a dyn Fn(&str, &str) -> bool) -> Self {
        Self { has_format, ..self }
    }

    /// The error is a fault of the schema itself.
    pub fn faults<'v>(&mut self, value: &'v Json) -> Result<Vec<Fault<'v>>> {
        Ok(self.check(self.root, value)?.faults)
    }

    fn check<'v>(&mut self, schema: &'a Json, value: &'v Json) -> Result<Report<'v>> {
        self.budget.spend(1 + schema.as_object().map_or(0, Map::len))?;
        let mut report = Report::default();
        let keywords = match schema {
            Json::Object(keywords) if self.depth < MAX_DEPTH => keywords,
            Json::Object(_) => return Err(format!("its references lead in a circle, or over {MAX_DEPTH} deep")),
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
            Json::Object(map) => self.properties(schema, map, &mut report)?,
            Json::Array(items) => self.items(schema, items, &mut report)?,
            _ => {}
        }
        self.depth -= 1;
        Ok(report)
    }

    fn fits(&mut self, schema: &'a Json, value: &Json) -> Result<bool> {
        Ok(self.check(schema, value)?.faults.is_empty())
    }

    fn in_place<'v>(
        &mut self,
        keyword: &str,
        argument: &'a Json,
        schema: &'a Json,
        value: &'v Json,
        report: &mut Report<'v>,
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
                self.budget.spend(rules.len())?;
                for (_, rule) in rules.iter().filter(|(key, _)| value.get(key).is_some()) {
                    match rule {
                        Json::Array(_) => self.in_place("required", rule, schema, value, report)?,
                        _ => report.add(self.check(rule, value)?),
                    }
                }
            }
            ("format", Json::String(format))
                if self.is_old
                    && let Json::String(text) = value =>
            {
                if !(self.has_format)(format, text) {
                    report.fail(keywords::broken(keyword, argument));
                }
            }
            ("pattern", Json::String(pattern)) if let Json::String(text) = value => {
                if !self.matches(pattern, text)? {
                    report.fail(keywords::broken(keyword, argument));
                }
            }
            _ => {
                if let Some(message) = keywords::fault(keyword, argument, schema, value, &mut self.budget)? {
                    report.fail(message);
                }
            }
        }
        Ok(())
    }

    fn member<'v>(&mut self, schema: &'a Json, at: Member<'v>, value: &'v Json, report: &mut Report<'v>) -> Result<()> {
        for mut fault in self.check(schema, value)?.faults {
            self.budget.spend(1)?;
            fault.path.push(at);
            report.faults.push(fault);
        }
        report.evaluated.push(at);
        Ok(())
    }

    fn properties<'v>(&mut self, schema: &'a Json, map: &'v Map<String, Json>, report: &mut Report<'v>) -> Result<()> {
        let [named, patterns, additional, unevaluated, names] =
            ["properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"]
                .map(|keyword| schema.get(keyword));
        let unevaluated = leftovers(unevaluated, report);
        for (key, value) in map {
            self.budget.spend(1 + key.len() / BYTES_PER_STEP)?;
            let mut rules = Vec::from_iter(named.and_then(|named| named.get(key)));
            for (pattern, rule) in patterns.and_then(Json::as_object).into_iter().flatten() {
                rules.extend(self.matches(pattern, key)?.then_some(rule));
            }
            if rules.is_empty() {
                rules.extend(additional.or_else(|| unevaluated(Member::Key(key))));
            }
            rules.into_iter().try_for_each(|rule| self.member(rule, Member::Key(key), value, report))?;
            if let Some(rule) = names
                && !self.fits(rule, &key.as_str().into())?
            {
                report.fail(format!("the key {key:?} is not allowed"));
            }
        }
        Ok(())
    }

    fn items<'v>(&mut self, schema: &'a Json, items: &'v [Json], report: &mut Report<'v>) -> Result<()> {
        self.budget.spend(items.len())?;
        let (first, others) = match schema.get("items") {
            Some(first @ Json::Array(_)) => (Some(first), schema.get("additionalItems")),
            others => (schema.get("prefixItems"), others),
        };
        if let Some(wanted) = schema.get("contains") {
            let mut contained = 0;
            for (at, item) in items.iter().enumerate() {
                if self.fits(wanted, item)? {
                    contained += 1;
                    report.evaluated.push(Member::Item(at));
                }
            }
            let [least, most] = ["minContains", "maxContains"].map(|keyword| schema[keyword].as_u64());
            if !(least.unwrap_or(1)..=most.unwrap_or(u64::MAX)).contains(&contained) {
                report.fail(format!("{contained} of its items fit `contains`"));
            }
        }
        let unevaluated = leftovers(schema.get("unevaluatedItems"), report);
        for (at, item) in items.iter().enumerate() {
            let rule = first.and_then(|first| first.get(at)).or(others).or_else(|| unevaluated(Member::Item(at)));
            rule.into_iter().try_for_each(|rule| self.member(rule, Member::Item(at), item, report))?;
        }
        Ok(())
    }

    fn matches(&mut self, pattern: &'a str, text: &str) -> Result<bool> {
        let compiling = if self.patterns.insert(pattern) { STEPS_TO_COMPILE } else { 1 };
        self.budget.spend(compiling + (pattern.len() + text.len()) / BYTES_PER_STEP)?;
        Ok(self.regexes.get(pattern)?.is_match(text))
    }

    fn resolve(&mut self, url: &'a str) -> Result<&'a Json> {
        self.budget.spend(url.len() / BYTES_PER_STEP)?;
        if let Some(target) = self.targets.get(url) {
            return Ok(target);
        }
        // Any other kind takes a search.
        if url.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)).is_none() {
            self.budget.read(self.root)?;
        }
        let target = references::resolve(self.root, url)?.unwrap_or_else(|| {
            self.unfetched.extend(url.split('#').next());
            &Json::Bool(true)
        });
        self.targets.insert(url, target);
        Ok(target)
    }
}

/// Gives `rule` for each member that the report has not dealt with so far.
fn leftovers<'a, 'v>(
    rule: Option<&'a Json>,
    report: &Report<'v>,
) -> impl Fn(Member<'v>) -> Option<&'a Json> + use<'a, 'v> {
    let evaluated: BTreeSet<_> = rule.iter().flat_map(|_| report.evaluated.iter().copied()).collect();
    move |member| rule.filter(|_| !evaluated.contains(&member))
}
