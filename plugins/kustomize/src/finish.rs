//! The steps that run once, on everything that the top kustomization holds.

use std::cmp::Reverse;

use holdfast_sdk::{Host, Node, Origin, Text};

use crate::{
    Result,
    fields::{Fields, Located},
    generate,
    id::{Id, KINDS_FIRST, KINDS_LAST, or},
    kustomization::Kustomization,
    overlay::Layer,
    provenance::{ORIGIN, TRANSFORMATIONS},
    read, references,
    resource::Resource,
    scalars, transform,
};

const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
/// This may be part of a selector, so it names the release that we match.
const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "kustomize-v5.8.1");

/// The notes of kustomize and its functions, which it removes even from the objects that came with them.
const INTERNAL: &[&str] = &[
    "allowKindChange",
    "allowNameChange",
    "annotations-migration-resource-id",
    "generatorBehavior",
    "helm-generated",
    "id",
    "index",
    "needsHashSuffix",
    "path",
    "prefixes",
    "previousKinds",
    "previousNames",
    "previousNamespaces",
    "refBy",
    "seqindent",
    "suffixes",
];
const FORMERLY_INTERNAL: [&str; 3] = ["config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"];

/// `sortOptions`.
pub struct Order {
    order: Located,
    /// The kinds to put first and last.
    kinds: Option<[Vec<Located>; 2]>,
}

impl Order {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        let kinds = |kinds: &mut Fields| Ok([kinds.texts("orderFirst")?, kinds.texts("orderLast")?]);
        Ok(Self { order: fields.located("order")?, kinds: fields.record("legacySortOptions", kinds)? })
    }
}

pub fn objects(layer: Layer, top: &Kustomization, host: &dyn Host) -> Result<Vec<Node>> {
    let Layer { mut resources, config, vars } = layer;
    generate::add_hashes(&mut resources)?;
    references::follow(&mut resources, &config)?;
    vars.expand(&mut resources, &config, host)?;
    for slot in resources.all() {
        let object = &resources[slot].node;
        read::check_identity(object)?;
        if object.at(&["metadata", "annotations", LOCAL_CONFIG]).is_some_and(|local| scalars::raw(local) != "false") {
            resources.remove(slot);
        }
    }
    resources.check_all_unique()?;
    if top.wants_metadata("managedByLabel") {
        let label = (MANAGED_BY.0.into(), Located { text: MANAGED_BY.1.into(), origin: Origin::default() });
        transform::add_pairs(&mut resources, &[label], &[transform::own_labels()])?;
    }

    let mut resources = resources.into_vec();
    sort(&mut resources, top.order.as_ref())?;
    let unwanted = [("originAnnotations", ORIGIN), ("transformerAnnotations", TRANSFORMATIONS)];
    let unwanted: Vec<_> =
        unwanted.iter().filter(|(option, _)| !top.wants_metadata(option)).map(|(_, key)| *key).collect();
    resources.into_iter().map(|resource| tidy(resource, &unwanted)).collect()
}

fn tidy(mut resource: Resource, unwanted: &[&str]) -> Result<Node> {
    let is_internal = |key: &Text| {
        key.strip_prefix("internal.config.kubernetes.io/").is_some_and(|name| INTERNAL.contains(&name))
            || FORMERLY_INTERNAL.iter().chain(unwanted).any(|name| key == name)
    };
    if resource.node.at(&["metadata", "annotations"]).is_some() {
        let annotations = resource.rewrite_annotations()?;
        annotations.entries.retain(|entry| !is_internal(&entry.key));
        if annotations.is_empty() {
            resource.node.map_at(&["metadata"])?.remove("annotations");
        }
    }
    scalars::for_kubernetes(&mut resource.node)?;
    Ok(resource.node)
}

fn sort(resources: &mut [Resource], order: Option<&Order>) -> Result<()> {
    let [first, last] = match order.map(|order| (&order.order, &*order.order, &order.kinds)) {
        None | Some((_, "legacy", None)) => [KINDS_FIRST.to_vec(), KINDS_LAST.to_vec()],
        Some((_, "legacy", Some(kinds))) => kinds.each_ref().map(|kinds| kinds.iter().map(|kind| &**kind).collect()),
        Some((_, "fifo", None)) => return Ok(()),
        Some((order, "fifo", Some(_))) => return Err(order.error("`legacySortOptions` needs `order: legacy`")),
        Some((order, ..)) => return Err(order.error("`order` must be legacy or fifo")),
    };
    resources.sort_by_cached_key(|Resource { id: Id { gvk, name, namespace, .. }, .. }| {
        let (rank, kind) = gvk.sort_key(&first, &last);
        // Kubernetes' own Namespace goes before other groups' kinds of that name.
        let is_core_namespace = rank != 0 && gvk.kind == "Namespace" && gvk.group.is_empty();
        (rank, Reverse(is_core_namespace), kind, [or(namespace, "~X"), or(name, "~N")].join("|"))
    });
    Ok(())
}
