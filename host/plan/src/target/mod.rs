//! A render, fitted to a cluster: each object with its real identity, its options and its place in the sync.

mod manifest;
mod options;
mod steps;

use std::collections::{BTreeSet, HashMap};

use holdfast_api::{ApplicationSpec, GROUP, HOME};
use holdfast_manifest::{Diagnostic, Node};
use holdfast_objects::{Object, ObjectId, Reason, Refusal, Rendered, Text, collapse};
use serde_json::Value;

pub use self::{
    options::{Hook, Options, Phase, Propagation},
    steps::Step,
};
use crate::{Apis, HashKey, Scope, is_own_secret, short_digest};

/// What an inventory is sure to fit.
const MAX_OBJECTS: usize = 10_000;

#[derive(Debug, Default)]
pub struct Target {
    pub objects: Vec<Wanted>,
    /// Of everything that a sync would write. Discovery has no part in it.
    pub digest: u64,
    /// The Application's own options.
    pub options: Options,
    pub children: Vec<Child>,
    /// Options that were given and have no effect.
    pub warnings: BTreeSet<String>,
    index: HashMap<ObjectId, usize>,
    /// The CRDs here, by the group and kind that they define.
    definitions: HashMap<String, HashMap<String, ObjectId>>,
    /// Rendered and never applied. One that was applied before is left as it is, not pruned.
    skipped: BTreeSet<ObjectId>,
    /// Objects of unknown scope, without their namespace.
    unplaced: BTreeSet<ObjectId>,
}

#[derive(Debug)]
pub struct Wanted {
    pub id: ObjectId,
    pub api_version: String,
    /// When this is not known, neither is the namespace in `id`.
    pub scope: Scope,
    pub digest: u64,
    pub wave: i32,
    pub hook: Option<Hook>,
    pub options: Options,
    pub object: Object,
}

/// An Application that this one renders.
#[derive(Debug)]
pub struct Child {
    pub id: ObjectId,
    pub spec: ApplicationSpec,
}

impl Wanted {
    /// What is sent to the cluster, before our labels are added.
    pub fn manifest(&self) -> Value {
        let mut manifest = manifest::prepare(&self.id, self.object.node()).expect("it was prepared for its digest");
        if !self.id.namespace.is_empty() {
            manifest["metadata"]["namespace"] = self.id.namespace.as_str().into();
        }
        manifest
    }

    pub fn is_placed(&self) -> bool {
        matches!(self.scope, Scope::Namespaced | Scope::Cluster)
    }

    /// A Job or Pod can run again only as a new object.
    pub fn runs_to_completion(&self) -> bool {
        matches!(self.id.group_kind(), ("batch", "Job") | ("", "Pod") | ("argoproj.io", "Workflow"))
    }
}

impl Target {
    pub fn new(rendered: &Rendered, spec: &ApplicationSpec, apis: &Apis, key: &HashKey) -> Result<Self, Refusal> {
        if rendered.objects().len() > MAX_OBJECTS {
            let count = rendered.objects().len();
            return Err(Reason::OutputTooLarge
                .because(format!("{count} objects; an Application can hold {MAX_OBJECTS}, so split it")));
        }
        let (mut target, mut warnings) = (Self::default(), Vec::new());
        for option in &spec.sync_policy.sync_options {
            target.options.set(option, &mut warnings).map_err(|why| Reason::InvalidSpec.because(why))?;
        }
        let mut defined = HashMap::new();
        for crd in rendered.objects().iter().filter(|object| object.id.kind == "CustomResourceDefinition") {
            let node = crd.node();
            let text = |path: &[&str]| node.at(path).and_then(Node::as_str).unwrap_or_default().to_owned();
            let (group, kind) = (text(&["spec", "group"]), text(&["spec", "names", "kind"]));
            let scope = if text(&["spec", "scope"]) == "Cluster" { Scope::Cluster } else { Scope::Namespaced };
            defined.insert((group.clone(), kind.clone()), scope);
            target
                .definitions
                .entry(group)
                .or_default()
                .insert(kind, ObjectId { namespace: Text::default(), ..crd.id.clone() });
        }

        let (mut objects, mut faults) = (Vec::with_capacity(rendered.objects().len()), Vec::new());
        for object in rendered.objects() {
            let scope = match apis.scope(object.id.group_kind()) {
                known @ (Scope::Namespaced | Scope::Cluster) => known,
                other => {
                    defined.get(&(object.id.group.to_string(), object.id.kind.to_string())).copied().unwrap_or(other)
                }
            };
            match target.fit(object, scope, &spec.destination.namespace, key, &mut warnings) {
                Ok(wanted) => objects.push(wanted),
                Err(fault) => faults.push(fault.or_at(&object.origin())),
            }
        }
        if !faults.is_empty() {
            return Err(Reason::MalformedObject.listing(&faults));
        }
        objects.iter().try_for_each(check_allowed)?;
        let written = objects.iter().map(|wanted| (&wanted.object.id, wanted.digest)).collect::<BTreeSet<_>>();
        target.digest = short_digest(&(written, &spec.destination.namespace, target.options));
        let skipped = objects.extract_if(.., |wanted| wanted.hook.as_ref().is_some_and(|hook| hook.phases.is_empty()));
        target.skipped = skipped.map(|wanted| wanted.id).collect();
        if objects.is_empty() && !spec.allows_empty() {
            return Err(Reason::EmptyRender.because("the render has only objects that are never applied"));
        }
        target.objects = collapse(objects, |wanted| (&wanted.id, wanted.object.origin()), |a, b| a.digest == b.digest)?;
        target.index = target.objects.iter().zip(0..).map(|(wanted, at)| (wanted.id.clone(), at)).collect();
        let unplaced = target.objects.iter().filter(|wanted| !wanted.is_placed());
        target.unplaced = unplaced.map(|wanted| ObjectId { namespace: Text::default(), ..wanted.id.clone() }).collect();
        target.warnings = warnings.into_iter().collect();
        Ok(target)
    }

    fn fit(
        &mut self,
        object: &Object,
        scope: Scope,
        destination: &str,
        key: &HashKey,
        warnings: &mut Vec<String>,
    ) -> Result<Wanted, Diagnostic> {
        let mut id = object.id.clone();
        match scope {
            Scope::Cluster => id.namespace.clear(),
            _ if id.namespace.is_empty() => id.namespace = destination.into(),
            _ => {}
        }
        if scope == Scope::Namespaced && id.namespace.is_empty() {
            return Err(Diagnostic::new(format!("{id} has no namespace, and spec.destination.namespace is not set")));
        }
        let node = object.node();
        let (wave, hook) = (options::wave(&node).map_err(Diagnostic::new)?, Hook::of(&node).map_err(Diagnostic::new)?);
        let options = self.options.for_object(&node, warnings).map_err(Diagnostic::new)?;
        if id.group_kind() == (GROUP, "Application") {
            let spec = node.get("spec").ok_or_else(|| Diagnostic::new(format!("{id} has no `spec`")))?;
            self.children.push(Child { id: id.clone(), spec: spec.deserialize_into()? });
        }
        let api_version = node.api_version().unwrap_or_default().to_owned();
        let (json, is_secret) = (manifest::prepare(&id, node)?.to_string(), id.group_kind() == ("", "Secret"));
        let digest = if is_secret || object.redactor().is_some() { key.digest(&json) } else { short_digest(&json) };
        Ok(Wanted { id, api_version, scope, digest, wave, hook, options, object: object.clone() })
    }

    /// Whether these APIs would give each object the identity that it has.
    pub fn fits(&self, apis: &Apis) -> bool {
        self.objects.iter().all(|wanted| apis.scope(wanted.id.group_kind()) == wanted.scope)
    }

    pub fn get(&self, id: &ObjectId) -> Option<&Wanted> {
        self.index.get(id).map(|&at| &self.objects[at])
    }

    /// Whether the object is rendered, or may be: a scope that is not known is not guessed.
    pub fn wants(&self, id: &ObjectId) -> bool {
        self.index.contains_key(id)
            || self.skipped.contains(id)
            || (!self.unplaced.is_empty()
                && self.unplaced.contains(&ObjectId { namespace: Text::default(), ..id.clone() }))
    }

    /// Each identity that a rendered object has or may have: one of unknown scope is listed with and without a namespace.
    pub(crate) fn claims(&self) -> impl Iterator<Item = &ObjectId> {
        self.objects.iter().map(|wanted| &wanted.id).chain(&self.unplaced)
    }

    /// The Namespace and the CRD that an object needs, of those that are rendered here.
    pub fn containers_of(&self, id: &ObjectId) -> impl Iterator<Item = &Wanted> {
        let namespace = self.get(&ObjectId::new("", "Namespace", "", &id.namespace));
        let definition = self.definitions.get(&*id.group).and_then(|kinds| self.get(kinds.get(&*id.kind)?));
        namespace.into_iter().chain(definition)
    }

    pub fn has_hooks(&self, phases: &[Phase]) -> bool {
        let mut hooks = self.objects.iter().filter_map(|wanted| wanted.hook.as_ref());
        hooks.any(|hook| phases.iter().any(|&phase| hook.runs_in(phase, None)))
    }
}

/// A repository must not be able to release its own holds.
fn check_allowed(wanted: &Wanted) -> Result<(), Refusal> {
    let id = &wanted.id;
    let what = match id.group_kind() {
        (GROUP, "Approval") => "an Approval",
        ("", "Secret") if id.namespace == HOME && is_own_secret(&id.name) => "the controller's own",
        _ => return Ok(()),
    };
    Err(Reason::ForbiddenObject
        .because(format!("{}: {id} is {what}, which is never applied from a render", wanted.object.origin())))
}
