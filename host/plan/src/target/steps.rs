//! The order of a sync.

use std::collections::{BTreeMap, HashMap};

use holdfast_objects::ObjectId;

use super::{Phase, Target, Wanted};

/// One wave of one phase. The next step starts when this one's objects are healthy.
#[derive(Debug)]
pub struct Step<'a> {
    pub phase: Phase,
    pub wave: i32,
    /// Groups that are applied one after the other, each in parallel.
    pub tiers: Vec<Vec<&'a Wanted>>,
}

impl<'a> Step<'a> {
    pub fn objects(&self) -> impl Iterator<Item = &'a Wanted> {
        self.tiers.iter().flatten().copied()
    }
}

impl Target {
    pub fn steps(&self, is_install: Option<bool>) -> Vec<Step<'_>> {
        let mut places: Vec<((Phase, i32), &Wanted)> = Vec::with_capacity(self.objects.len());
        for wanted in &self.objects {
            match &wanted.hook {
                None => places.push(((Phase::Sync, wanted.wave), wanted)),
                Some(hook) => {
                    let mut phases: Vec<_> = hook.phases.iter().map(|&(phase, _)| phase).collect();
                    phases.sort_unstable();
                    phases.dedup();
                    let running = phases.into_iter().filter(|&phase| hook.runs_in(phase, is_install));
                    places.extend(running.map(|phase| ((phase, wanted.wave), wanted)));
                }
            }
        }
        // A Namespace or CRD moves up to the first step that needs it.
        let mut first_need = HashMap::new();
        for &(place, wanted) in &places {
            for container in self.containers_of(&wanted.id) {
                first_need
                    .entry(&container.id)
                    .and_modify(|first: &mut (Phase, i32)| *first = place.min(*first))
                    .or_insert(place);
            }
        }
        let mut steps = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (place, wanted) in places {
            let place =
                first_need.get(&wanted.id).filter(|_| wanted.hook.is_none()).map_or(place, |&first| first.min(place));
            steps.entry(place).or_default().entry(tier(&wanted.id)).or_default().push(wanted);
        }
        steps
            .into_iter()
            .map(|((phase, wave), tiers)| Step { phase, wave, tiers: tiers.into_values().collect() })
            .collect()
    }
}

/// What others need comes first. What could block others comes last.
fn tier(id: &ObjectId) -> u8 {
    match id.group_kind() {
        ("", "Namespace") | ("apiextensions.k8s.io", _) => 0,
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") | ("", "PersistentVolumeClaim") => 2,
        ("", "Pod" | "ReplicationController") | ("apps" | "batch", _) => 3,
        ("" | "rbac.authorization.k8s.io" | "storage.k8s.io" | "scheduling.k8s.io" | "node.k8s.io", _)
        | ("networking.k8s.io", "NetworkPolicy" | "IngressClass") => 1,
        ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => 5,
        _ => 4,
    }
}
