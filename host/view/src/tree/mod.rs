//! An Application's live objects, and what they own.
//!
//! Few users may read the inventory, so the objects are found by their label, among the kinds that the status names.

mod children;
mod reader;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use holdfast_api::{Application, ApplicationStatus, HealthState, KindStatus, MAX_KINDS, MAX_NOTES, ObjectNote};
use holdfast_live::HealthChecks;
use holdfast_objects::ObjectId;
use holdfast_plan::{APPLICATION_LABEL, application_label};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Client, ResourceExt};
use serde::Serialize;

use self::reader::{Found, Query, Reader};
use crate::{Error, Kinds, RowDestination};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tree {
    /// Sorted by namespace, kind and name.
    pub objects: Vec<Node>,
    /// Each way in which this is not the whole truth, in words: a kind that the user may not list, another cluster.
    pub gaps: Vec<String>,
    /// The status's lists are full, so an object without a mark may deserve one.
    pub has_more_marks: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub presence: Presence,
    pub created: Option<Time>,
    /// None for a kind that is healthy by existing, and for an object that was not seen.
    pub health: Option<HealthState>,
    pub health_message: String,
    /// What the Application's status says of it, if anything, and why.
    pub mark: Option<Mark>,
    pub note: String,
    pub hook: bool,
    pub children: Vec<Node>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Presence {
    Live,
    Missing,
    /// Only the status tells of it: it is in another cluster, or the user may not read it.
    #[default]
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Mark {
    OutOfSync,
    /// It is no longer rendered, and stays.
    Kept,
    /// Approving the hold deletes it.
    Held,
}

impl Node {
    fn unseen(id: &ObjectId) -> Self {
        let [group, kind, namespace, name] = [&id.group, &id.kind, &id.namespace, &id.name].map(ToString::to_string);
        Self { group, kind, namespace, name, ..Self::default() }
    }
}

pub async fn tree(client: &Client, application: &Application) -> Result<Tree, Error> {
    let none = ApplicationStatus::default();
    let status = application.status.as_ref().unwrap_or(&none);
    let (mut gaps, marks) = (cuts(status), marks(status));
    let cluster = RowDestination::from(&application.spec.destination).cluster;
    let mut nodes = if cluster.is_empty() {
        // The controller refuses checks that do not compile, and says so in the status.
        let checks = HealthChecks::compile(&application.spec.health_checks).unwrap_or_default();
        let reader = Reader::new(client, Kinds::discover(client).await?, checks);
        live(&reader, application_label(&application.name_any()), &status.kinds, marks.keys(), &mut gaps).await
    } else {
        let kinds: Vec<_> = status.kinds.iter().map(|it| format!("{} {}", it.count, it.kind)).collect();
        let kinds = if kinds.is_empty() { "none yet".to_owned() } else { kinds.join(", ") };
        gaps.insert(format!(
            "Its objects ({kinds}) are in the cluster {cluster}, so only those that its status names are shown."
        ));
        BTreeMap::new()
    };
    for (id, (mark, note)) in marks {
        let node = nodes.entry(id).or_insert_with_key(Node::unseen);
        (node.mark, node.note) = (Some(mark), note.to_owned());
    }
    Ok(Tree {
        objects: sorted(nodes.into_values().collect()),
        gaps: gaps.into_iter().collect(),
        has_more_marks: is_cut(status),
    })
}

/// A later mark replaces an earlier one: a held object is out of sync too.
fn marks(status: &ApplicationStatus) -> BTreeMap<ObjectId, (Mark, &str)> {
    let held = status.hold.as_ref().map_or(&[][..], |hold| &hold.objects);
    let lists = [(Mark::OutOfSync, &status.out_of_sync[..]), (Mark::Kept, &status.kept), (Mark::Held, held)];
    let marks = lists.into_iter().flat_map(|(mark, notes)| notes.iter().map(move |note| (mark, note)));
    marks.map(|(mark, it)| (id_of(it), (mark, &*it.message))).collect()
}

pub fn id_of(note: &ObjectNote) -> ObjectId {
    ObjectId::new(&note.group, &note.kind, &note.namespace, &note.name)
}

fn is_cut(status: &ApplicationStatus) -> bool {
    status.out_of_sync.len().max(status.kept.len()) >= MAX_NOTES
        || status.hold.as_ref().is_some_and(|hold| hold.objects.len() < hold.count as usize)
}

/// Where the status has reached its limits.
fn cuts(status: &ApplicationStatus) -> BTreeSet<String> {
    let marks = is_cut(status).then(|| {
        "The status's lists are full, so more objects may differ, be kept or be held than are marked.".to_owned()
    });
    let kinds = (status.kinds.len() >= MAX_KINDS).then(|| format!("Only the first {MAX_KINDS} kinds are shown."));
    marks.into_iter().chain(kinds).collect()
}

async fn live(
    reader: &Reader,
    label: &str,
    kinds: &[KindStatus],
    marked: impl Iterator<Item = &ObjectId>,
    gaps: &mut BTreeSet<String>,
) -> BTreeMap<ObjectId, Node> {
    let mut queries = BTreeSet::new();
    for KindStatus { group, kind, namespaces, .. } in kinds {
        for namespace in namespaces.iter().map(String::as_str).chain(namespaces.is_empty().then_some("")) {
            queries.insert(Query::new(group, kind, namespace, Some(format!("{APPLICATION_LABEL}={label}"))));
        }
    }
    let (mut found, unlisted) = reader.list(queries, |_| true, gaps).await;
    let is_unlisted = |(group, kind): (&str, &str)| unlisted.iter().any(|it| it.group == group && it.kind == kind);

    // Some controllers copy the labels of an object to what they make for it.
    let uids: BTreeSet<_> = found.iter().map(|it| it.uid.clone()).collect();
    let marked: BTreeSet<_> = marked.collect();
    let (mut owned, mut roots): (Vec<_>, Vec<_>) = found
        .drain(..)
        .partition(|it| it.owner.as_ref().is_some_and(|owner| uids.contains(owner)) && !marked.contains(&it.id));

    // One that awaits adoption, or that another Application holds, exists without the label.
    let labelled: BTreeSet<_> = roots.iter().map(|it| it.id.clone()).collect();
    let others = marked.into_iter().filter(|id| !labelled.contains(id) && !is_unlisted(id.group_kind()));
    let (present, missing) = reader.get(others.cloned().collect()).await;
    for kind in kinds.iter().filter(|it| !is_unlisted((&it.group, &it.kind))) {
        gaps.extend(miscount(kind, &roots, &owned, &missing));
    }
    roots.extend(present);

    owned.extend(children::find(reader, &roots, gaps).await);
    let mut by_owner = HashMap::<_, BTreeMap<_, _>>::new();
    for child in owned {
        by_owner.entry(child.owner.clone().unwrap_or_default()).or_default().insert(child.id.clone(), child);
    }
    let missing = missing.into_iter().map(|id| {
        let node = Node { presence: Presence::Missing, health: Some(HealthState::Missing), ..Node::unseen(&id) };
        (id, node)
    });
    let mut nodes: BTreeMap<_, _> =
        roots.into_iter().map(|root| (root.id.clone(), grow(root, &mut by_owner))).chain(missing).collect();
    // Those that own each other descend from no root.
    nodes.extend(by_owner.into_values().flatten().map(|(id, found)| (id, found.node)));
    nodes
}

/// A label is no proof of ownership, so what was found by it is checked against the inventory's count.
fn miscount(kind: &KindStatus, roots: &[Found], owned: &[Found], missing: &[ObjectId]) -> Option<String> {
    let is_of_kind = |id: &ObjectId| id.group_kind() == (&kind.group, &kind.kind);
    let count = |found: &[Found]| found.iter().filter(|it| is_of_kind(&it.id) && !it.node.hook).count();
    let (recorded, shown, name) = (kind.count as usize, count(roots), &kind.kind);
    if shown > recorded {
        return Some(format!(
            "Of kind {name}, {shown} have its label and {recorded} are its own. The rest were let go, or are another Application's."
        ));
    }
    let known = shown + count(owned) + missing.iter().filter(|id| is_of_kind(id)).count();
    (known < recorded).then(|| format!("Of kind {name}, {recorded} were written and {known} are found."))
}

/// Takes each owner's children out of the map, so that a cycle of owners ends.
fn grow(found: Found, by_owner: &mut HashMap<String, BTreeMap<ObjectId, Found>>) -> Node {
    let children = by_owner.remove(&found.uid).unwrap_or_default();
    Node { children: sorted(children.into_values().map(|child| grow(child, by_owner)).collect()), ..found.node }
}

fn sorted(mut nodes: Vec<Node>) -> Vec<Node> {
    nodes.sort_by(|a, b| (&a.namespace, &a.kind, &a.name).cmp(&(&b.namespace, &b.kind, &b.name)));
    nodes
}
