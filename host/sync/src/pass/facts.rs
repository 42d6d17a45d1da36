//! Reads what the guard needs to know. It is all read fresh, and only when something would be deleted.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use holdfast_api::GROUP;
use holdfast_objects::ObjectId;
use holdfast_plan::{
    Scope,
    guard::{Live, Usage, is_precious},
    some_of,
};
use serde_json::Value;

use super::in_parallel;
use crate::{
    ApiError, Cluster,
    cluster::{Detail, api_version, path},
};

/// What is too valuable to be deleted by the garbage collector without a word.
const PRECIOUS: [(&str, &str); 5] = [
    ("", "PersistentVolumeClaim"),
    (GROUP, "Application"),
    ("", "PersistentVolume"),
    ("", "Namespace"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
];

/// Each object, or `None` if it is gone. One whose API does not answer is left out.
pub async fn read_candidates(
    cluster: &Cluster,
    ids: Vec<ObjectId>,
) -> Result<HashMap<ObjectId, Option<Live>>, ApiError> {
    let discovered = cluster.rediscover().await?;
    let read = |id: ObjectId| async {
        // A Secret's values and a ConfigMap's bulk are of no use here.
        let detail = Detail::for_health(id.group_kind());
        let object = match discovered.apis.scope(id.group_kind()) {
            Scope::Unknown => return None,
            Scope::Absent => None,
            _ => cluster.get_as(&cluster.path_of(&id).ok()?, detail).await.ok()?,
        };
        let live = object.map(|object| Live::of(&id, &object));
        Some((id, live))
    };
    Ok(in_parallel(ids.into_iter().map(read).collect()).await.into_iter().flatten().collect())
}

/// For each candidate, what the cluster would delete with it that no render could bring back.
pub async fn takes_along(
    cluster: &Cluster,
    candidates: &[(&ObjectId, &Live)],
) -> Result<HashMap<ObjectId, String>, ApiError> {
    let by_uid: HashMap<_, _> = candidates.iter().map(|(id, live)| (live.uid.as_str(), *id)).collect();
    // A cluster-scoped object can own anything, and a namespaced one only what is beside it.
    let namespaces: BTreeSet<_> = candidates.iter().map(|(id, _)| id.namespace.as_str()).collect();
    let (namespaces, kinds) =
        if namespaces.contains("") { (BTreeSet::from([""]), &PRECIOUS[..]) } else { (namespaces, &PRECIOUS[..2]) };
    let mut owned = Vec::new();
    let lists: Vec<_> =
        namespaces.iter().flat_map(|&namespace| kinds.iter().map(move |&kind| (namespace, kind))).collect();
    // A destination other than our own cluster has no Applications.
    let apis = &cluster.discovered().apis;
    for (namespace, (group, kind)) in lists.into_iter().filter(|(_, kind)| apis.scope(*kind) != Scope::Absent) {
        let collection = cluster.path_of(&ObjectId::new(group, kind, namespace, ""))?;
        let keep_owned = |object: Value| {
            let id = id_of(group, kind, &object);
            if (is_precious(&id) || Live::of(&id, &object).cascades) && object["metadata"]["ownerReferences"].is_array()
            {
                owned.push((id, object));
            }
        };
        cluster.list(&collection, Detail::Metadata, keep_owned).await?;
    }

    let mut along = BTreeMap::<&ObjectId, Vec<String>>::new();
    let mut owners = HashMap::new();
    for (id, object) in owned {
        let Some(uids) = ancestors(cluster, &id.namespace, &object, &mut owners).await? else {
            // Failing instead would stop the whole sync for an API that it does not use.
            for (owner, _) in
                candidates.iter().filter(|(it, _)| it.namespace.is_empty() || it.namespace == id.namespace)
            {
                along.entry(owner).or_default().push(format!("perhaps {id}, whose owners' API does not answer"));
            }
            continue;
        };
        for owner in uids.iter().filter_map(|uid| by_uid.get(uid.as_str())) {
            along.entry(owner).or_default().push(id.to_string());
        }
    }
    let mut described: HashMap<_, _> = along.into_iter().map(|(id, list)| (id.clone(), some_of(list, 10))).collect();
    for (id, live) in candidates {
        let contents = match &live.defines {
            Some((group, kind)) => count(cluster, &[(group, kind)], "").await,
            None if id.group_kind() == ("", "Namespace") => contents_of(cluster, &id.name).await,
            None => continue,
        };
        if !contents.is_empty() {
            described.entry((*id).clone()).and_modify(|owned| *owned += &format!(", {contents}")).or_insert(contents);
        }
    }
    Ok(described)
}

/// The UIDs of an object's owners, their owners, and so on; `None` if discovery of one's kind has failed.
/// `known` keeps each owner's own references.
async fn ancestors(
    cluster: &Cluster,
    namespace: &str,
    object: &Value,
    known: &mut HashMap<String, Vec<Value>>,
) -> Result<Option<HashSet<String>>, ApiError> {
    let references = |object: &Value| object["metadata"]["ownerReferences"].as_array().cloned().unwrap_or_default();
    let (mut found, mut pending) = (HashSet::new(), references(object));
    while let Some(reference) = pending.pop() {
        let text = |key: &str| reference[key].as_str().unwrap_or_default();
        if !found.insert(text("uid").to_owned()) {
            continue;
        }
        if !known.contains_key(text("uid")) {
            let group = text("apiVersion").rsplit_once('/').map_or("", |(group, _)| group);
            let owner = match cluster.discovered().apis.scope((group, text("kind"))) {
                Scope::Unknown => return Ok(None),
                Scope::Absent => None,
                scope => {
                    let id = ObjectId::new(
                        group,
                        text("kind"),
                        if scope == Scope::Cluster { "" } else { namespace },
                        text("name"),
                    );
                    cluster.get_as(&cluster.path_of(&id)?, Detail::Metadata).await?
                }
            };
            known.insert(text("uid").to_owned(), owner.as_ref().map(references).unwrap_or_default());
        }
        pending.extend(known[text("uid")].iter().cloned());
    }
    Ok(Some(found))
}

async fn contents_of(cluster: &Cluster, namespace: &str) -> String {
    let discovered = cluster.discovered();
    let kinds = discovered
        .apis
        .groups
        .iter()
        .flat_map(|(group, kinds)| kinds.iter().map(move |(kind, info)| (group, kind, info)));
    let kinds: Vec<_> = kinds
        .filter(|(_, kind, info)| info.namespaced && *kind != "Event")
        .map(|(group, kind, _)| (group, kind))
        .collect();
    count(cluster, &kinds, namespace).await
}

/// "3 ConfigMap, 1 Service". It only describes a hold that is certain, so a kind that cannot be listed is passed over.
async fn count(cluster: &Cluster, kinds: &[(&String, &String)], namespace: &str) -> String {
    let count_one = |(group, kind): (String, String)| async move {
        let mut count = 0;
        cluster
            .list(&cluster.path_of(&ObjectId::new(&group, &kind, namespace, "")).ok()?, Detail::Metadata, |_| {
                count += 1
            })
            .await
            .ok()?;
        (count > 0).then_some((kind, count))
    };
    let counts =
        in_parallel(kinds.iter().map(|&(group, kind)| count_one((group.clone(), kind.clone()))).collect()).await;
    let counts: BTreeMap<_, _> = counts.into_iter().flatten().collect();
    some_of(counts.into_iter().map(|(kind, count)| format!("{count} {kind}")), 20)
}

/// What is in use in these namespaces, and the users that will neither finish nor go with an owner.
pub async fn read_usage(
    cluster: &Cluster,
    namespaces: BTreeSet<String>,
) -> Result<(Usage, HashSet<ObjectId>), ApiError> {
    let (mut usage, mut lasting) = (Usage::default(), HashSet::new());
    for namespace in namespaces {
        // One after the other, parents first, so that no child slips in between two lists.
        for &(group, version, kind, plural) in holdfast_live::REFERRER_KINDS {
            let api_version = api_version(group, version);
            let note_uses = |object: Value| {
                let user = id_of(group, kind, &object);
                if kind == "CronJob" {
                    usage.namespaces_with_cron_jobs.insert(namespace.clone());
                }
                let is_unbound =
                    ["ownerReferences", "deletionTimestamp"].iter().all(|key| object["metadata"][key].is_null());
                if is_unbound && !matches!(kind, "Job" | "Pod") {
                    lasting.insert(user.clone());
                }
                for (used_kind, name) in holdfast_live::names_in_use(group, kind, &object) {
                    usage.users.entry(ObjectId::new("", used_kind, &namespace, &name)).or_insert_with(|| user.clone());
                }
            };
            cluster.list(&path(&api_version, plural, &namespace, ""), Detail::Whole, note_uses).await?;
        }
    }
    Ok((usage, lasting))
}

fn id_of(group: &str, kind: &str, object: &Value) -> ObjectId {
    let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default();
    ObjectId::new(group, kind, text("namespace"), text("name"))
}
