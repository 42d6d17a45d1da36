//! The guard's rules, in the order they run.

use std::collections::{HashMap, HashSet};

use holdfast_api::HOME;
use holdfast_objects::Reason;

use super::{Candidate, Case, Limits, Verdict, fleet_wide::fleet_wide, is_precious};
use crate::{Cause, Keep, Standing, some_of};

pub(super) type Rule = (&'static str, fn(&mut Case));

pub(super) const RULES: &[Rule] = &[
    ("SecondRender", second_render),
    ("UnknownScope", unknown_scope),
    ("NotOurs", not_ours),
    ("MarkedToKeep", marked_to_keep),
    ("Handover", handover),
    ("MassDeletion", mass_deletion),
    ("NoCauseInSource", no_cause_in_source),
    ("FleetWide", fleet_wide),
    ("Irreplaceable", irreplaceable),
    ("NeedsConfirmation", needs_confirmation),
    ("InTheWay", in_the_way),
    ("GuardLoosened", guard_loosened),
    ("SiblingNotRendered", sibling_not_rendered),
    ("HoldsRenderedObjects", holds_rendered_objects),
];

const SYSTEM_NAMESPACES: [&str; 5] = ["default", "kube-system", "kube-public", "kube-node-lease", HOME];

fn second_render(case: &mut Case) {
    if case.facts.second_render_differs {
        case.refusal =
            Some(Reason::SecondRenderDiffers.because("an uncached second render gave other objects than the first"));
    }
}

fn unknown_scope(case: &mut Case) {
    let unplaced = case.target.objects.iter().find(|wanted| wanted.scope == crate::Scope::Unknown);
    let facts = case.facts;
    for candidate in &mut case.candidates {
        if !facts.live.contains_key(candidate.id) {
            candidate.waits = Some("the API server cannot say whether it exists".to_owned());
        } else if let Some(wanted) = unplaced.filter(|_| candidate.departure.is_final()) {
            candidate.waits =
                Some(format!("discovery of {} failed, so the render's objects cannot be told apart", wanted.id.group));
        }
    }
}

fn not_ours(case: &mut Case) {
    // The same object can be served under two names.
    let staying = case.inventory.entries.values().filter(|entry| entry.departure.is_none());
    let staying: HashSet<_> = staying.filter_map(|entry| entry.uid.as_deref()).collect();
    case.decide(|candidate| {
        let live = candidate.live?;
        if !candidate.entry.is(&live.uid, live.nonce.as_deref()) {
            Some(Verdict::LetGo("it is not the object that Holdfast recorded: its UID differs".to_owned()))
        } else if staying.contains(live.uid.as_str()) {
            Some(Verdict::LetGo("it is still rendered, under another API group".to_owned()))
        } else if candidate.departure.cause == Cause::Cascade && candidate.entry.adopted {
            Some(Verdict::LetGo("it existed before Holdfast adopted it".to_owned()))
        } else {
            None
        }
    });
}

fn marked_to_keep(case: &mut Case) {
    case.decide(|candidate| {
        let id = candidate.id;
        let is_system = id.group_kind() == ("", "Namespace") && SYSTEM_NAMESPACES.contains(&id.name.as_str());
        let is_ours = id.kind == "CustomResourceDefinition"
            && id.name.split_once('.').is_some_and(|(_, group)| group == holdfast_api::GROUP);
        if is_system || is_ours {
            Some(Verdict::LetGo(format!("Holdfast never deletes this {}", id.kind)))
        } else if candidate.departure.is_final() && candidate.keep() == Keep::Always {
            Some(Verdict::LetGo("it is marked to be kept".to_owned()))
        } else {
            None
        }
    });
}

fn handover(case: &mut Case) {
    let leaving: HashSet<_> = case.open().filter(|it| it.departure.is_final()).map(|it| it.id).collect();
    let mut heirs = HashMap::new();
    for sibling in &case.facts.siblings {
        for id in sibling.claims().filter(|id| leaving.contains(id)) {
            if sibling.inventory.entries.contains_key(id) || !heirs.contains_key(id) {
                heirs.insert(id, sibling);
            }
        }
    }
    case.decide(|candidate| {
        let heir = heirs.get(candidate.id)?;
        // The entry stays until the heir has its own, or the object would be nobody's if the heir never synced.
        let has_taken = heir.inventory.entries.get(candidate.id).is_some_and(|entry| entry.uid.is_some());
        Some(if has_taken || candidate.departure.cause == Cause::Cascade {
            Verdict::LetGo(format!("it was handed over to Application {}", heir.name))
        } else {
            Verdict::HandOver(heir.name.clone())
        })
    });
}

fn mass_deletion(case: &mut Case) {
    let counts = |it: &Candidate| it.is_new() && matches!(it.departure.cause, Cause::Prune | Cause::Recreate);
    let count = case.open().filter(|it| counts(it)).count();
    // What is already on its way out, or was never created, would only dilute the share.
    let entries = case.inventory.entries.values().filter(|entry| entry.uid.is_some() && entry.hook.is_none());
    let total = entries
        .filter(|entry| !entry.departure.as_ref().is_some_and(|it| it.is_cleared() || it.superseded))
        .count()
        .max(count);
    let Limits { max_deletions, max_percent, .. } = case.facts.limits;
    let is_most = count * 100 > total * max_percent && (count >= 3 || (count == 2 && total == 2));
    if is_most || count > max_deletions {
        case.object(format!(
            "{count} of {total} objects would be deleted, so the render is suspect and none of it is applied"
        ));
        case.blocks_writes = true;
    }
}

fn no_cause_in_source(case: &mut Case) {
    case.charge(|it| {
        let why = "no file and no setting changed: a plugin's version or the cluster did";
        (it.is_new() && it.departure.uncaused).then(|| why.to_owned())
    });
}

fn irreplaceable(case: &mut Case) {
    let facts = case.facts;
    case.charge(|it| {
        let along = facts.takes_along.get(it.id);
        let own = match it.id.kind.as_str() {
            "Application" if it.live.is_some_and(|live| live.cascades) => Some("it would delete its own objects"),
            "PersistentVolumeClaim" | "PersistentVolume" if is_precious(it.id) => Some("its data would be lost"),
            _ => is_precious(it.id).then_some("all that it holds would go with it"),
        };
        along.map(|along| format!("it would take along {along}")).or(own.map(str::to_owned))
    });
}

fn needs_confirmation(case: &mut Case) {
    case.charge(|it| {
        let asks = it.departure.cause != Cause::Hook && it.keep() != Keep::No;
        asks.then(|| "its sync options ask for confirmation".to_owned())
    });
}

fn in_the_way(case: &mut Case) {
    case.charge(|it| {
        it.departure
            .in_the_way
            .then(|| "a new object is rejected while it exists, so it would be deleted first".to_owned())
    });
}

fn guard_loosened(case: &mut Case) {
    case.loosened = super::loosened(case.inventory, case.target, &case.facts.children);
    if !case.loosened.is_empty() {
        let children = some_of(case.loosened.iter().map(|(id, how)| format!("{} {how}", id.name)), 3);
        case.object(format!("the render loosens a child Application's guard, so none of it is applied: {children}"));
        case.blocks_writes = true;
    }
}

fn sibling_not_rendered(case: &mut Case) {
    let stuck = case.facts.siblings.iter().filter_map(|it| Some(format!("{} ({})", it.name, it.unrendered.as_ref()?)));
    let stuck = some_of(stuck, 3);
    if stuck.is_empty() {
        return;
    }
    let why = format!("it may be moving to an Application that has not rendered this commit: {stuck}");
    let depends = |it: &Candidate| it.departure.is_final() && !it.departure.is_cleared();
    let deadline = case.open().filter(|it| depends(it) && it.counts()).map(|it| it.departure.since).min();
    let deadline = deadline.map(|since| since + case.facts.limits.sibling_timeout);
    // If there is a hold anyway, its approver should know this too.
    if deadline.is_some_and(|deadline| case.facts.now >= deadline) || !case.objections.is_empty() {
        case.charge(|it| (depends(it) && it.counts()).then(|| why.clone()));
    } else {
        case.wake_at = deadline;
    }
    for candidate in case.candidates.iter_mut().filter(|it| depends(it) && it.charges.is_empty()) {
        candidate.waits.get_or_insert_with(|| why.clone());
    }
}

/// Deleting a Namespace or CRD deletes what is in it, which no approval can allow while a render wants that.
fn holds_rendered_objects(case: &mut Case) {
    let (mut namespaces, mut kinds) = (HashMap::new(), HashMap::new());
    for (at, candidate) in case.candidates.iter().enumerate() {
        if candidate.id.group_kind() == ("", "Namespace") {
            namespaces.insert(candidate.id.name.as_str(), at);
        }
        kinds.extend(
            candidate
                .live
                .and_then(|live| live.defines.as_ref())
                .map(|(group, kind)| ((group.as_str(), kind.as_str()), at)),
        );
    }
    let own = case.target.objects.iter().map(|wanted| &wanted.id);
    let rendered = own.chain(case.facts.siblings.iter().flat_map(|it| it.claims()));
    for id in rendered.take_while(|_| !(namespaces.is_empty() && kinds.is_empty())) {
        for &at in namespaces.get(id.namespace.as_str()).into_iter().chain(kinds.get(&id.group_kind())) {
            case.candidates[at].needed.get_or_insert_with(|| format!("{id} is still rendered, and would go with it"));
        }
    }
}

impl Candidate<'_> {
    /// It counts toward a hold, and has not been through the guard before.
    pub(super) fn is_new(&self) -> bool {
        self.counts() && self.departure.standing != Standing::Passed
    }

    fn keep(&self) -> Keep {
        let (live_prune, live_cascade) =
            self.live.map_or((Keep::No, Keep::No), |live| (live.on_prune, live.on_cascade));
        let (on_prune, on_cascade) = (self.entry.on_prune.max(live_prune), self.entry.on_cascade.max(live_cascade));
        match self.departure.cause {
            Cause::Prune => on_prune,
            // What must never be pruned should not go with its Application either.
            Cause::Cascade if on_prune != Keep::Always => on_cascade,
            _ => on_prune.max(on_cascade),
        }
    }
}
