//! Compares each rendered object with the live one.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt};
use holdfast_api::{ApplicationSpec, GROUP, Guard};
use holdfast_objects::{Redactor, stands_for_secret};
use holdfast_plan::{Target, Wanted, guard::Limits};
use holdfast_sync::{ApiError, Cluster, MAX_IN_FLIGHT, Settings, read_candidates, takes_along};
use serde::Deserialize;
use serde_json::Value;

use super::surroundings::Unknown;
use crate::diff::{
    forecast::Forecast,
    masking::{LAST_APPLIED, Secrecy, VAULT_PATH, borrow_unknown, hunks},
    report::{Action, Change},
};

/// Earlier deployers' notes to themselves.
const DEPLOYERS_MARKS: [(&str, &str); 4] = [
    ("annotations", LAST_APPLIED),
    ("annotations", "argocd.argoproj.io/tracking-id"),
    ("annotations", "argocd.argoproj.io/installation-id"),
    ("labels", "argocd.argoproj.io/instance"),
];

/// Argo CD's older mark, which charts also set for their own ends.
const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

/// An object that keeps changing, as in a rollout, is compared this often.
const ATTEMPTS: usize = 5;

pub struct Comparison<'a> {
    pub cluster: &'a Cluster,
    pub spec: &'a ApplicationSpec,
    pub unknown: Unknown,
    pub public: Option<&'a HashSet<String>>,
}

impl Comparison<'_> {
    /// Hooks are left out, since they are made anew by each sync.
    pub async fn compare(&self, target: &Target, forecast: &mut Forecast) -> anyhow::Result<()> {
        let settings = Settings::compile(self.spec)?;
        let objects = target.objects.iter().filter(|wanted| wanted.hook.is_none());
        let comparisons: Vec<_> = objects.map(|wanted| self.compare_one(wanted, &settings)).collect();
        let results: Vec<_> = futures::stream::iter(comparisons).buffered(MAX_IN_FLIGHT).try_collect().await?;
        forecast.diff.changes = results.into_iter().flatten().collect();
        for child in &target.children {
            let Ok(path) = self.cluster.path_in(&format!("{GROUP}/v1alpha1"), &child.id) else { continue };
            let live = self.cluster.get(&path).await?.unwrap_or_default();
            let guard = Guard::deserialize(&live["spec"]["guard"]).unwrap_or_default();
            forecast.facts.children.insert(child.id.clone(), Limits::of(&guard));
        }
        Ok(())
    }

    /// Without the real inventory, whatever has a departing object's name is taken for it.
    pub async fn read_departures(&self, forecast: &mut Forecast, is_recorded: bool) -> anyhow::Result<()> {
        let ids: Vec<_> = forecast.inventory.departures().map(|(id, ..)| id.clone()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let facts = &mut forecast.facts;
        facts.live = read_candidates(self.cluster, ids).await?;
        let present: Vec<_> = facts.live.iter().filter_map(|(id, live)| Some((id, live.as_ref()?))).collect();
        for (id, live) in present.iter().filter(|_| !is_recorded) {
            forecast.inventory.entries.entry((*id).clone()).and_modify(|entry| entry.uid = Some(live.uid.clone()));
        }
        match takes_along(self.cluster, &present).await {
            Ok(along) => facts.takes_along = along,
            Err(why) => forecast.diff.messages.push(format!("What its deletions would take along is not known: {why}")),
        }
        Ok(())
    }

    async fn compare_one(&self, wanted: &Wanted, settings: &Settings) -> Result<Option<Change>, ApiError> {
        let (id, redactor) = (&wanted.id, wanted.object.redactor().map(|redactor| &**redactor));
        let heals = self.spec.automation().is_some_and(|automated| automated.self_heal);
        let is_unknown = |text: &str| match self.unknown {
            Unknown::Nothing => false,
            Unknown::Placeholders => {
                stands_for_secret(text) || (text.contains('<') && wanted.object.texts().any(|it| it == VAULT_PATH))
            }
            Unknown::Derived => redactor.is_some_and(|redactor| redactor.covers(text)),
        };
        let mut attempt = 1;
        let (live, manifest, borrowed, previewed) = loop {
            let live = match self.cluster.path_in(&wanted.api_version, id) {
                Ok(path) => self.cluster.get(&path).await?,
                Err(_) => None,
            };
            let mut manifest = wanted.manifest();
            if self.unknown == Unknown::Placeholders {
                manifest.as_object_mut().map(|fields| fields.remove("sops"));
            }
            let borrowed =
                live.iter().flat_map(|live| borrow_unknown(&mut manifest, live, is_unknown)).collect::<Vec<_>>();
            match self.cluster.preview(wanted, manifest.clone(), live.as_ref(), settings, heals).await {
                Err(error) if error.code == 409 && attempt < ATTEMPTS => attempt += 1,
                Err(error) if matches!(error.code, 0 | 429) => return Err(error),
                previewed => break (live, manifest, borrowed, previewed),
            }
        };
        // The server's message may quote part of a live secret, which no mask would find.
        let why =
            |error: &ApiError| if borrowed.is_empty() { error.to_string() } else { format!("status {}", error.code) };
        let note = match &previewed {
            Err(error) if error.is_immutable() => format!("it needs re-creation: {}", why(error)),
            // The sync itself may bring its namespace or its kind.
            Err(error) if live.is_some() || !error.lacks_something() => format!("the dry run failed: {}", why(error)),
            _ => String::new(),
        };
        let secrecy = Secrecy { redactor, public: self.public, borrowed: Redactor::new(borrowed) };
        let Some(live) = live else {
            return Ok(Some(Change::new(Action::Create, id, hunks(id, None, manifest, &secrecy), note)));
        };
        let (before, after) = match previewed {
            Ok(after) => (live, after),
            Err(_) => (cut_to(live, &manifest), manifest),
        };
        let [before, after] = without_marks(before, after);
        Ok((before != after).then(|| Change::new(Action::Change, id, hunks(id, Some(before), after, &secrecy), note)))
    }
}

fn without_marks(mut before: Value, after: Value) -> [Value; 2] {
    let managers = before["metadata"]["managedFields"].as_array().into_iter().flatten();
    let was_argos = managers.filter_map(|entry| entry["manager"].as_str()).any(|name| name.starts_with("argocd-"));
    let remove = |object: &mut Value, (marks, key): (&str, &str)| {
        object["metadata"].get_mut(marks).and_then(Value::as_object_mut).map(|marks| marks.remove(key));
    };
    if was_argos && after["metadata"]["labels"][INSTANCE_LABEL].is_null() {
        remove(&mut before, ("labels", INSTANCE_LABEL));
    }
    [before, after].map(|mut object| {
        DEPLOYERS_MARKS.into_iter().for_each(|mark| remove(&mut object, mark));
        holdfast_live::without_bookkeeping(object)
    })
}

/// With no dry run to say what the server would add, only the fields that the manifest names are compared.
fn cut_to(live: Value, manifest: &Value) -> Value {
    match (live, manifest) {
        (Value::Object(fields), Value::Object(wanted)) => {
            let named = fields.into_iter().filter_map(|(key, value)| Some((cut_to(value, wanted.get(&key)?), key)));
            Value::Object(named.map(|(value, key)| (key, value)).collect())
        }
        (Value::Array(items), Value::Array(wanted)) => items
            .into_iter()
            .enumerate()
            .map(|(at, item)| cut_to(item, wanted.get(at).unwrap_or(&Value::Null)))
            .collect(),
        (live, _) => live,
    }
}
