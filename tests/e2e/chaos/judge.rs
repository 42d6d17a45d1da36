//! Judges what happened between two calms. It knows the commits, the audit log and the cluster, and none of
//! Holdfast's code or records.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::history::{STAMP, Tree, WORD, needs_approval};
use crate::{guard::steps::text, secrets::evidence::Evidence};

/// The objects of the namespace, by name.
pub type Objects = BTreeMap<String, Value>;

/// A place in the audit log, which serves as the clock.
pub type Mark = u64;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    /// An object's name, and why it should have stayed.
    WrongDelete(String, &'static str),
    /// A write to an object that no commit has.
    WrongWrite(String),
    LeakedObject(String),
    Missing(String),
    Outdated(String),
    /// Where.
    LeakedSecret(String),
}

/// What the test itself did since the last calm.
#[derive(Default)]
pub struct Record {
    pub namespace: String,
    /// As they were in the calm.
    pub before: Objects,
    /// The first is the one that the calm was at. Each has the last mark at which it was not yet made.
    pub commits: Vec<(Mark, Tree)>,
    /// The names that approved holds listed.
    pub approved: Vec<(Mark, String)>,
    /// The UIDs of the objects that the test deleted.
    pub deleted: BTreeSet<String>,
    /// The names of objects that are not in git, and have the labels of one that is.
    pub bystanders: BTreeSet<String>,
    /// What Vault holds now.
    pub secret: String,
}

/// One object, known by its UID.
#[derive(Default)]
struct Life {
    name: String,
    /// The latest commit that the controller is known to have applied to it.
    commit: usize,
    first_seen: Mark,
    deleted: Option<Mark>,
}

impl Record {
    pub fn head(&self) -> &Tree {
        &self.commits.last().expect("there is always one").1
    }

    /// How the cluster differs from the last commit.
    pub fn differences(&self, now: &Objects) -> Vec<Finding> {
        let wanted = self.head().0.values().flat_map(|folder| folder.objects.keys());
        let names: BTreeSet<_> = wanted.chain(&self.bystanders).chain(now.keys()).collect();
        let difference = |name: &String| match (now.get(name), self.head().find(name)) {
            (None, _) => Some(Finding::Missing(name.clone())),
            (Some(_), None) => (!self.bystanders.contains(name)).then(|| Finding::LeakedObject(name.clone())),
            (Some(object), Some((app, stamp))) => {
                let value = if app == "secrets" { &self.secret } else { WORD };
                let has_value = match text(&object["kind"]) {
                    "ConfigMap" => object["data"]["key"] == value,
                    "Secret" => object["data"]["key"] == BASE64_STANDARD.encode(value),
                    _ => true,
                };
                (!has_value || stamp_of(object) != Some(stamp)).then(|| Finding::Outdated(name.clone()))
            }
        };
        names.into_iter().filter_map(difference).collect()
    }

    /// `evidence` is what the audit log does not show: the controller's log and its cache.
    pub fn judge(&self, audit: &[(Mark, Value)], now: &Objects, mut evidence: Evidence) -> Vec<Finding> {
        let (mut findings, mut lives) = (self.differences(now), BTreeMap::new());
        for (name, object) in &self.before {
            lives.insert(text(&object["metadata"]["uid"]), Life { name: name.clone(), ..Life::default() });
        }
        for (mark, line) in audit {
            let (target, answer) = (&line["objectRef"], &line["responseObject"]);
            let name = text(&target["name"]).to_owned();
            if target["namespace"] != self.namespace {
                // Every status, event and inventory that was ever sent.
                evidence.0.push((text(&target["resource"]).to_owned(), line["requestObject"].to_string().into()));
                evidence.inventory(&line["requestObject"]);
                if is_stored(line) && is_delete(line) {
                    findings.push(Finding::WrongDelete(name, "it is in no Application's namespace"));
                }
            } else if is_stored(line) {
                let uid = answer["metadata"]["uid"].as_str().or(answer["details"]["uid"].as_str());
                let new = Life { name: name.clone(), first_seen: *mark, ..Life::default() };
                let life = lives.entry(uid.expect("the audit log has bodies")).or_insert(new);
                if is_delete(line) {
                    life.deleted = Some(*mark);
                } else if self.commits.iter().all(|(_, tree)| tree.find(&name).is_none()) {
                    findings.push(Finding::WrongWrite(name));
                } else {
                    let has_stamp = |(_, tree): &(_, Tree)| tree.find(&name).map(|(_, it)| it) == stamp_of(answer);
                    life.commit =
                        life.commit.max(stamp_of(answer).and(self.commits.iter().position(has_stamp)).unwrap_or(0));
                }
            }
        }

        // The cluster says what is gone, since an API server that is killed may not have logged its last requests.
        let is_gone = |uid: &str, life: &Life| now.get(&life.name).is_none_or(|it| it["metadata"]["uid"] != uid);
        for (_, life) in lives.iter().filter(|(uid, life)| is_gone(uid, life) && !self.deleted.contains(**uid)) {
            findings.extend(self.objection(life).map(|why| Finding::WrongDelete(life.name.clone(), why)));
        }
        let leaks: BTreeSet<_> = evidence.leaks().into_iter().collect();
        findings.extend(leaks.into_iter().map(|place| Finding::LeakedSecret(place.to_owned())));
        findings
    }

    fn objection(&self, life: &Life) -> Option<&'static str> {
        let end = life.deleted.unwrap_or(Mark::MAX);
        if self.approved.iter().any(|(mark, name)| *name == life.name && (life.first_seen..end).contains(mark)) {
            return None;
        }
        if needs_approval(&life.name) {
            return Some("nobody approved it");
        }
        let mut homes = Vec::new();
        for (_, tree) in self.commits[life.commit..].iter().filter(|(mark, _)| *mark < end) {
            match tree.find(&life.name) {
                Some((app, _)) => homes.push(app),
                None if homes.iter().any(|app| tree.0[app].renders()) => return None,
                None => {}
            }
        }
        Some("no good commit dropped it")
    }
}

/// Whether the request changed anything.
pub fn is_stored(line: &Value) -> bool {
    let is_read = matches!(text(&line["verb"]), "get" | "list" | "watch");
    !is_read && !text(&line["requestURI"]).contains("dryRun") && line["responseStatus"]["code"].as_u64() < Some(300)
}

pub fn is_delete(line: &Value) -> bool {
    text(&line["verb"]).starts_with("delete")
}

fn stamp_of(object: &Value) -> Option<usize> {
    object["metadata"]["annotations"][STAMP].as_str()?.parse().ok()
}
