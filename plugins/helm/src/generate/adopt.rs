//! Compares the generated values of one pass with the live objects, and pins those that the cluster has otherwise.

use std::ops::Range;

use holdfast_sdk::{Node, Value};
use serde_json::Value as Json;

use super::{
    Made, Pins,
    recover::{self, Hole},
    settle::Pass,
};
use crate::{
    cluster::Cluster,
    functions::encoding::{from_base64, to_base64},
};

#[derive(Clone, Copy)]
pub enum Conflict {
    Unrecoverable,
    Inconsistent,
    Unmatched,
}

impl Conflict {
    pub const ALL: [Self; 3] = [Self::Unrecoverable, Self::Inconsistent, Self::Unmatched];

    pub fn advice(self) -> &'static str {
        match self {
            Self::Unrecoverable => {
                "a generated value would overwrite a different one in the live Secret, and that cannot be carried over; \
                 set the value in the chart's values, or run `holdfast renew APP` to replace it"
            }
            Self::Inconsistent => {
                "the chart puts one generated value in several places, and the live Secrets differ among them; \
                 set the value in the chart's values, or run `holdfast renew APP` to replace them"
            }
            Self::Unmatched => {
                "a generated key or certificate would not match the one in the live Secret, and the cluster lacks its \
                 counterpart; set them in the chart's values, or run `holdfast renew APP` to replace them all"
            }
        }
    }
}

pub struct Culprit {
    pub name: String,
    pub template: String,
}

type Outcome<T> = Result<T, (Conflict, Culprit)>;

/// One key of a rendered Secret.
#[derive(Clone)]
pub struct Entry {
    /// Namespace, name and key.
    id: [String; 3],
    template: String,
    text: String,
    /// As it stands in `data`.
    encoded: String,
}

impl Entry {
    pub fn name(&self) -> String {
        let [namespace, name, key] = &self.id;
        format!("Secret {namespace}/{name}, key {key}")
    }

    fn refuse<T>(&self, conflict: Conflict) -> Outcome<T> {
        Err((conflict, Culprit { name: self.name(), template: self.template.clone() }))
    }
}

pub fn entries(objects: &[Node], namespace: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for secret in objects.iter().filter(|object| object.kind() == Some("Secret") && object.api_version() == Some("v1"))
    {
        let Some(name) = secret.name() else { continue };
        let plain = |key: &str| secret.at(&["stringData", key]);
        for field in ["stringData", "data"] {
            for (key, value) in secret.get(field).and_then(Node::as_map).into_iter().flat_map(|map| map.iter()) {
                let Some(written) = value.as_scalar().map(|scalar| scalar.text.to_string()) else { continue };
                let (text, encoded) = match field {
                    "stringData" => (written.clone(), to_base64(&written)),
                    _ if plain(key).is_some() => continue,
                    _ => (from_base64(&written).unwrap_or_default(), written),
                };
                let id = [secret.namespace().unwrap_or(namespace), name, key].map(str::to_owned);
                entries.push(Entry { id, template: secret.origin.to_string(), text, encoded });
            }
        }
    }
    entries
}

/// A key that holds something generated, beside what the cluster has there.
struct Comparison {
    entry: Entry,
    ours: String,
    live: String,
    holes: Vec<Hole>,
}

pub struct Adoption<'a> {
    cluster: &'a Cluster<'a>,
    namespace: &'a str,
    rehearsed: &'a [Entry],
    pub pins: Pins,
}

impl<'a> Adoption<'a> {
    pub fn new(cluster: &'a Cluster<'a>, namespace: &'a str, rehearsed: &'a [Entry]) -> Self {
        Self { cluster, namespace, rehearsed, pins: Pins::new() }
    }

    /// False if it has pinned something, so that another pass is due. `rehearse` runs one with other values.
    pub fn is_settled(&mut self, pass: &Pass, rehearse: &dyn Fn(&Pins) -> Option<Pass>) -> Outcome<bool> {
        let (comparisons, pinned) = (self.compare(pass), self.pins.len());
        // The places whose value the cluster already has.
        let mut agreed = Pins::new();
        for Comparison { ours, live, holes, .. } in &comparisons {
            let present = holes.iter().filter(|hole| hole.is_in(ours, live)).map(|hole| &pass.made[hole.made]);
            agreed.extend(present.map(|made| (made.place.clone(), made.text.clone())));
        }
        // A pin from one key may explain another, so a conflict counts only in a pass that pins nothing.
        let outcomes: Vec<_> =
            comparisons.iter().map(|comparison| self.pin_from(comparison, &pass.made, &agreed)).collect();
        if self.pins.len() > pinned {
            return Ok(false);
        }
        outcomes.into_iter().collect::<Outcome<()>>()?;
        let outcome = self.pin_counterparts(pass, &agreed);
        if self.pins.len() > pinned {
            return Ok(false);
        }
        outcome.and_then(|()| self.check_derived(&comparisons, &pass.made, rehearse)).map(|()| true)
    }

    fn compare(&self, pass: &Pass) -> Vec<Comparison> {
        let is_fixed =
            |entry: &Entry| self.rehearsed.iter().any(|other| other.id == entry.id && other.encoded == entry.encoded);
        let compare = |entry: Entry| {
            let [namespace, name, key] = &entry.id;
            let live = self.cluster.object("v1", "Secret", namespace, name)?["data"][key]
                .as_str()
                .filter(|live| !live.is_empty())?
                .to_owned();
            // Some charts write a generated value into `data` as it is.
            let is_unencoded = pass.made.iter().any(|made| made.text == entry.encoded);
            let (ours, live) = if is_unencoded {
                (entry.encoded.clone(), live)
            } else {
                (entry.text.clone(), from_base64(&live).ok()?)
            };
            Some(Comparison { holes: recover::holes(&ours, &pass.made), entry, ours, live })
        };
        entries(&pass.objects, self.namespace)
            .into_iter()
            .filter(|entry| !is_fixed(entry))
            .filter_map(compare)
            .collect()
    }

    fn pin_from(
        &mut self,
        Comparison { entry, ours, live, holes }: &Comparison,
        made: &[Made],
        agreed: &Pins,
    ) -> Outcome<()> {
        let foreign: Vec<_> = holes.iter().filter(|hole| !hole.is_in(ours, live)).collect();
        let ranges: Vec<Range<usize>> = foreign.iter().map(|hole| hole.range.clone()).collect();
        let mut outcome = Ok(());
        for (hole, found) in foreign.iter().zip(recover::values(ours, &ranges, live)) {
            let place = &made[hole.made].place;
            match (found.and_then(|found| hole.decode(found)), self.pins.get(place).or(agreed.get(place))) {
                (Some(found), None) => drop(self.pins.insert(place.clone(), found)),
                (Some(found), Some(settled)) if found != *settled => outcome = entry.refuse(Conflict::Inconsistent),
                (None, None) if !recover::only_adds(ours, live) => outcome = entry.refuse(Conflict::Unrecoverable),
                _ => {}
            }
        }
        outcome
    }

    /// What belongs with an adopted certificate, such as a webhook's `caBundle`, must come from the cluster too.
    fn pin_counterparts(&mut self, pass: &Pass, agreed: &Pins) -> Outcome<()> {
        let is_open =
            |made: &&Made| made.is_stale && !self.pins.contains_key(&made.place) && !agreed.contains_key(&made.place);
        let stale: Vec<_> = pass.made.iter().filter(is_open).cloned().collect();
        let mut outcome = Ok(());
        for object in pass.objects.iter().filter(|_| !stale.is_empty()) {
            let mut uses = false;
            each_string(object, &Json::Null, &mut |ours, _| uses |= !recover::holes(ours, &stale).is_empty());
            if !uses {
                continue;
            }
            let [api_version, kind, name] =
                [object.api_version(), object.kind(), object.name()].map(Option::unwrap_or_default);
            let is_cluster_wide =
                kind.ends_with("WebhookConfiguration") || matches!(kind, "APIService" | "CustomResourceDefinition");
            let namespace = if is_cluster_wide { "" } else { object.namespace().unwrap_or(self.namespace) };
            let live = self.cluster.object(api_version, kind, namespace, name).unwrap_or_default();
            each_string(object, &live, &mut |ours, live| {
                for hole in recover::holes(ours, &stale) {
                    let found = live.and_then(|live| {
                        hole.decode(recover::values(ours, std::slice::from_ref(&hole.range), live).pop()??)
                    });
                    match found.filter(|found| found.contains("-----BEGIN ")) {
                        Some(found) => drop(self.pins.entry(stale[hole.made].place.clone()).or_insert(found)),
                        None => {
                            outcome = Err((
                                Conflict::Unmatched,
                                Culprit { name: String::new(), template: object.origin.to_string() },
                            ))
                        }
                    }
                }
            });
        }
        outcome
    }

    /// A value that the chart has transformed cannot be found by its text. So every place that is not accounted for
    /// gets another value, and whatever then changes in a key must be in the live one.
    fn check_derived(
        &self,
        comparisons: &[Comparison],
        made: &[Made],
        rehearse: &dyn Fn(&Pins) -> Option<Pass>,
    ) -> Outcome<()> {
        let mut fixed = self.pins.clone();
        let seen = comparisons.iter().flat_map(|comparison| &comparison.holes).map(|hole| &made[hole.made]);
        fixed.extend(seen.map(|made| (made.place.clone(), made.text.clone())));
        let mut differing =
            comparisons.iter().filter(|Comparison { ours, live, .. }| !recover::only_adds(ours, live)).peekable();
        if differing.peek().is_none() || made.iter().all(|made| fixed.contains_key(&made.place)) {
            return Ok(());
        }
        let varied = rehearse(&fixed).map(|pass| entries(&pass.objects, self.namespace)).unwrap_or_default();
        for Comparison { entry, ours, live, .. } in differing {
            let other = varied
                .iter()
                .find(|other| other.id == entry.id)
                .map(|other| if *ours == entry.text { &other.text } else { &other.encoded });
            if !other.is_some_and(|other| recover::differences(ours, other).all(|part| live.contains(part))) {
                return entry.refuse(Conflict::Unrecoverable);
            }
        }
        Ok(())
    }
}

/// Visits each string of an object with the live one in its place. Items that have names are paired by them.
fn each_string(node: &Node, live: &Json, visit: &mut dyn FnMut(&str, Option<&str>)) {
    match &node.value {
        Value::Scalar(scalar) => visit(&scalar.text, live.as_str()),
        Value::Map(map) => map.iter().for_each(|(key, value)| each_string(value, &live[key], visit)),
        Value::List(items) => {
            for (at, item) in items.iter().enumerate() {
                let named = |name: &str| live.as_array()?.iter().find(|other| other["name"] == name);
                let twin = item.get("name").and_then(Node::as_str).map_or(live.get(at), named);
                each_string(item, twin.unwrap_or(&Json::Null), visit);
            }
        }
    }
}
