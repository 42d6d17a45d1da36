//! Finds the workloads and Pods that objects own.

use std::collections::{BTreeMap, BTreeSet};

use super::reader::{Found, Query, Reader};

/// With more owners than this in a namespace, one list of everything is cheaper than a list for each.
const MAX_SELECTORS: usize = 4;

const POD: (&str, &str) = ("", "Pod");
const REPLICA_SET: (&str, &str) = ("apps", "ReplicaSet");
const JOB: (&str, &str) = ("batch", "Job");

fn may_own((group, kind): (&str, &str)) -> &'static [(&'static str, &'static str)] {
    match (group, kind) {
        ("apps", "Deployment") => &[REPLICA_SET],
        ("batch", "CronJob") => &[JOB],
        ("apps", "StatefulSet" | "DaemonSet") | ("", "ReplicationController") | REPLICA_SET | JOB => &[POD],
        _ if !group.contains('.') || group.ends_with(".k8s.io") || group == holdfast_api::GROUP => &[],
        // An operator's resource.
        _ => &[("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), REPLICA_SET, JOB, POD],
    }
}

/// All that descends from the roots, a generation at a time. Each generation's kinds own fewer kinds, so it ends.
pub async fn find(reader: &Reader, roots: &[Found], gaps: &mut BTreeSet<String>) -> Vec<Found> {
    let (mut all, mut generation) = (Vec::new(), children(reader, roots, gaps).await);
    while !generation.is_empty() {
        let next = children(reader, &generation, gaps).await;
        all.extend(std::mem::replace(&mut generation, next));
    }
    all
}

async fn children(reader: &Reader, owners: &[Found], gaps: &mut BTreeSet<String>) -> Vec<Found> {
    let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
    for owner in owners.iter().filter(|owner| !owner.id.namespace.is_empty()) {
        for kind in may_own(owner.id.group_kind()) {
            wanted.entry((kind, &owner.id.namespace)).or_default().insert(owner.selector.clone());
        }
    }
    let mut queries = BTreeSet::new();
    for (((group, kind), namespace), mut selectors) in wanted {
        if selectors.len() > MAX_SELECTORS || selectors.contains(&None) {
            selectors = BTreeSet::from([None]);
        }
        queries.extend(selectors.into_iter().map(|selector| Query::new(group, kind, namespace, selector)));
    }
    let uids: BTreeSet<_> = owners.iter().map(|owner| &owner.uid).collect();
    let is_child = |found: &Found| !found.is_retired && found.owner.as_ref().is_some_and(|owner| uids.contains(owner));
    reader.list(queries, is_child, gaps).await.0
}
