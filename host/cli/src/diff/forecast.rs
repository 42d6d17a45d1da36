//! Asks the controller's own guard what it would do with the objects that leave a render.

use std::{collections::HashMap, sync::Arc};

use holdfast_api::ApplicationSpec;
use holdfast_plan::{
    Departure, Inventory, Occasion, Standing, Target,
    guard::{self, Facts, Limits, Live, Roll, Sibling, Siblings},
};

use super::report::{Action, AppDiff, Change, Held};

/// The UID of every object that stands in for a live one.
const UID: &str = "diff";

/// One Application on its way from one state to another.
pub struct Forecast {
    pub diff: AppDiff,
    pub spec: ApplicationSpec,
    /// With its departures marked.
    pub inventory: Inventory,
    /// `None` if it does not render.
    pub target: Option<Arc<Target>>,
    /// What is known of the departing objects and the child Applications.
    pub facts: Facts,
}

impl Forecast {
    /// For one that is not compared, or not yet.
    pub fn of(diff: AppDiff, spec: &ApplicationSpec) -> Self {
        Self { diff, spec: spec.clone(), inventory: <_>::default(), target: None, facts: <_>::default() }
    }

    /// Takes it that `earlier` is synced.
    pub fn start_from(&mut self, earlier: &Target) {
        for wanted in earlier.objects.iter().filter(|wanted| wanted.hook.is_none()) {
            self.inventory.intend(wanted, "", false).uid = Some(format!("{UID} {}", wanted.id));
        }
        self.facts.children = earlier.children.iter().map(|it| (it.id.clone(), Limits::of(&it.spec.guard))).collect();
    }

    pub fn aim_at(&mut self, target: Arc<Target>, [previous_commit, commit]: [&str; 2]) {
        let occasion = Occasion { now: holdfast_sync::now(), commit, previous_commit, source_changed: true };
        self.inventory.note_departures(&target, &occasion);
        self.target = Some(target);
    }

    /// With no cluster, the earlier manifests stand for the live objects.
    pub fn imagine_live(&mut self, earlier: &Target) {
        for (id, entry, _) in self.inventory.departures() {
            let live = earlier.get(id).map(|wanted| Live::of(id, &wanted.manifest()));
            let live = live.map(|live| Live { uid: entry.uid.clone().unwrap_or_default(), ..live });
            self.facts.live.insert(id.clone(), live);
        }
    }

    fn prunes(&self) -> bool {
        self.spec.automation().is_some_and(|automated| automated.prune)
    }

    fn as_sibling(&self) -> Sibling {
        Sibling {
            name: self.diff.name.clone(),
            inventory: self.inventory.clone().into(),
            target: self.target.clone(),
            prunes: self.prunes(),
            is_elsewhere: false,
            unrendered: self.diff.refusal.as_ref().map(|refusal| refusal.reason.clone()),
        }
    }

    pub fn cluster(&self) -> String {
        let destination = &self.spec.destination;
        holdfast_api::server_name(&destination.server) + destination.name.trim_start_matches("in-cluster")
    }

    fn judge(&mut self, target: &Target, siblings: Siblings) {
        let (limits, prunes) = (Limits::of(&self.spec.guard), self.prunes());
        let facts =
            Facts { now: holdfast_sync::now(), limits, prune: true, siblings, ..std::mem::take(&mut self.facts) };
        let review = guard::review(&mut self.inventory, target, &facts).expect("there was no second render to differ");
        let kept = review.let_go.into_iter().map(|(id, why)| Change::new(Action::Keep, &id, String::new(), why));
        let change = |(id, _, departure): (_, _, &Departure)| {
            let action = if departure.standing == Standing::HandingOver { Action::Keep } else { Action::Delete };
            let note = match departure.note.as_str() {
                "" if !departure.is_due(prunes) => "only by a sync with --prune",
                "" if departure.superseded => "it has a new name, and goes once nothing uses it",
                note => note,
            };
            Change { held: departure.standing == Standing::Held, ..Change::new(action, id, String::new(), note) }
        };
        let leaving = self.inventory.departures().filter(|(.., departure)| departure.is_final());
        self.diff.changes.extend(leaving.map(change).chain(kept));
        self.diff.hold = self.inventory.hold.take().map(|hold| Held { rules: hold.rules, reasons: hold.reasons });
    }
}

/// Each is judged with the others of its namespace as its siblings.
pub fn conclude(mut forecasts: Vec<Forecast>) -> Vec<AppDiff> {
    let place = |it: &Forecast| (it.diff.namespace.clone(), it.cluster());
    let siblings: Vec<_> = forecasts.iter().map(|it| (place(it), it.as_sibling())).collect();
    let mut due = HashMap::<_, Vec<_>>::new();
    for (at, forecast) in forecasts.iter().enumerate() {
        let is_due =
            |target: &Arc<Target>| forecast.inventory.departures().next().is_some() || !target.children.is_empty();
        if let Some(target) = forecast.target.clone().filter(is_due) {
            due.entry(&siblings[at].0).or_default().push((at, target));
        }
    }
    for ((namespace, cluster), due) in due {
        let kin: Vec<_> = (0..siblings.len()).filter(|at| siblings[*at].0.0 == *namespace).collect();
        let member = |at: &usize| Sibling { is_elsewhere: siblings[*at].0.1 != *cluster, ..siblings[*at].1.clone() };
        let roll: Arc<Roll> = Arc::new(kin.iter().map(member).collect());
        for (at, target) in due {
            forecasts[at].judge(&target, Siblings::new(roll.clone(), kin.binary_search(&at).ok(), Roll::default()));
        }
    }
    let mut moves = HashMap::new();
    for (forecast, ((_, cluster), _)) in forecasts.iter().zip(&siblings) {
        let kept = forecast.diff.changes.iter().filter(|change| change.action == Action::Keep);
        moves.extend(kept.map(|change| ((change.id.clone(), cluster.clone()), forecast.diff.name.clone())));
    }
    let finish = |(Forecast { mut diff, .. }, ((_, cluster), _)): (Forecast, ((String, String), Sibling))| {
        for change in diff.changes.iter_mut().filter(|change| change.action == Action::Create) {
            if let Some(earlier) = moves.get(&(change.id.clone(), cluster.clone())) {
                (change.action, change.note) = (Action::Change, format!("it is taken over from Application {earlier}"));
            }
        }
        diff.changes.sort_by(|a, b| (a.action, &a.id).cmp(&(b.action, &b.id)));
        diff
    };
    forecasts.into_iter().zip(siblings).map(finish).collect()
}
