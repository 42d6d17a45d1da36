//! The rules that leave an object in the cluster and take it out of the inventory.

use std::collections::HashSet;

use holdfast_api::{GROUP, HOME};
use holdfast_objects::ObjectId;

use crate::{
    Cause, Keep,
    guard::{
        Sibling,
        case::{Case, Verdict},
    },
};

const SYSTEM_NAMESPACES: [&str; 5] = ["default", "kube-system", "kube-public", "kube-node-lease", HOME];

/// Only the very object that was recorded is deleted, and by a cascade only if Holdfast created it.
pub fn not_ours(case: &mut Case) {
    // The same object can be served under two names.
    let staying = case.inventory.entries.values().filter(|entry| entry.departure.is_none());
    let staying: HashSet<_> = staying.filter_map(|entry| entry.uid.as_deref()).collect();
    case.decide(|it| {
        let live = it.live?;
        let why = if !it.entry.is(&live.uid, live.nonce.as_deref()) {
            "it is not the object that Holdfast recorded: its UID differs"
        } else if staying.contains(live.uid.as_str()) {
            "it is still rendered, under another API group"
        } else if it.departure.cause == Cause::Cascade && it.entry.adopted {
            "it existed before Holdfast adopted it"
        } else {
            return None;
        };
        Some(Verdict::LetGo(why.to_owned()))
    });
}

/// Neither what its options say to keep is deleted, nor what the cluster or Holdfast stands on.
pub fn marked_to_keep(case: &mut Case) {
    case.decide(|it| {
        if is_system(it.id) {
            return Some(Verdict::LetGo(format!("Holdfast never deletes this {}", it.id.kind)));
        }
        let is_kept = it.departure.is_final() && it.keep() == Keep::Always;
        is_kept.then(|| Verdict::LetGo("it is marked to be kept".to_owned()))
    });
}

fn is_system(id: &ObjectId) -> bool {
    match id.group_kind() {
        ("", "Namespace") => SYSTEM_NAMESPACES.contains(&id.name.as_str()),
        (_, "CustomResourceDefinition") => id.name.split_once('.').is_some_and(|(_, group)| group == GROUP),
        _ => false,
    }
}

/// What another Application renders goes to that one.
pub fn handover(case: &mut Case) {
    let siblings = &case.facts.siblings;
    case.decide(|it| {
        // A record of an earlier object of that name, or a mere intent, would not let the heir delete this one later.
        let has_taken = |heir: &Sibling| {
            let entry = heir.inventory.entries.get(it.id);
            entry.zip(it.live).is_some_and(|(entry, live)| entry.uid.as_ref() == Some(&live.uid))
        };
        let heirs = it.departure.is_final().then(|| siblings.claimants(it.id))?;
        let heir = heirs.min_by_key(|heir| !has_taken(heir))?;
        // The entry stays until the heir has its own, or the object would be nobody's if the heir never synced.
        Some(if has_taken(heir) || it.departure.cause == Cause::Cascade {
            Verdict::LetGo(format!("it was handed over to Application {}", heir.name))
        } else {
            Verdict::HandOver(heir.name.clone())
        })
    });
}
