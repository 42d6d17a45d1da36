//! `patches`, and its older spellings `patchesStrategicMerge` and `patchesJson6902`.

mod json;
mod keyed_list;
mod merge;

use holdfast_sdk::{Diagnostic, Entry, Host, Map, Node, Origin};

use self::{json::Operation, merge::Merger};
use crate::{
    Result,
    fields::{Fields, Located},
    folder::Folder,
    id::Id,
    overlay::is_inline,
    read::{self, Source},
    resource::{History, Resource},
    resources::{Resources, Slot},
    scalars,
    schema::Schema,
    select::Selector,
    warn,
};

/// Stands in the annotations during a merge, to show whether the patch replaced them.
const WITNESS: &str = "internal.config.kubernetes.io/previousNames";

pub struct Patch {
    pub origin: Origin,
    path: Located,
    text: Located,
    target: Option<Selector>,
    allowed: Allowed,
}

/// What a strategic-merge patch may change of an object's identity.
#[derive(Clone, Copy, Default)]
struct Allowed {
    name: bool,
    kind: bool,
}

impl Patch {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        Self::read_with(fields, "patch")
    }

    pub fn read_json6902(fields: &mut Fields) -> Result<Self> {
        Self::read_with(fields, "jsonOp")
    }

    fn read_with(fields: &mut Fields, text_field: &'static str) -> Result<Self> {
        let allowed = |options: &mut Fields| {
            Ok(Allowed { name: options.flag("allowNameChange")?, kind: options.flag("allowKindChange")? })
        };
        Ok(Self {
            origin: fields.origin.clone(),
            path: fields.located("path")?,
            text: fields.located(text_field)?,
            target: fields.record("target", Selector::read)?,
            allowed: fields.record("options", allowed)?.unwrap_or_default(),
        })
    }

    pub fn apply(&self, folder: &Folder, resources: &mut Resources) -> Result<()> {
        // Kustomize trims an inline patch, and with it the last newline of a block at its end.
        let source = self.source(folder, self.text.trim())?;
        let documents = source.documents()?;
        if documents.first().and_then(Node::as_list).is_some_and(|operations| !operations.is_empty()) {
            return self.apply_json(&json::read(&source, folder.host)?, true, folder.host, resources);
        }
        let mut patches = read::unwrap_lists(documents)?;
        match (&self.target, &mut patches[..]) {
            (_, []) => warn(folder.host, &self.origin, "the patch is empty"),
            (None, patches) => {
                for patch in patches {
                    merge_into(find_target(patch, resources)?, patch, self.allowed, folder.host, resources)?;
                }
            }
            (Some(target), [patch]) => {
                stringify_marks(patch);
                for slot in select(target, folder.host, resources) {
                    merge_into(slot, &mut patch.clone(), self.allowed, folder.host, resources)?;
                }
            }
            (Some(_), [_, second, ..]) => return Err(second.error("a patch with a `target` must be one document")),
        }
        Ok(())
    }

    pub fn apply_as_json6902(&self, folder: &Folder, resources: &mut Resources) -> Result<()> {
        if self.target.as_ref().is_none_or(|target| target.wanted[1].is_empty()) {
            return Err(self.origin.error("the patch needs a `target` with a `name`"));
        }
        let operations = json::read(&self.source(folder, &self.text)?, folder.host)?;
        if operations.is_empty() {
            return Err(self.origin.error("the patch is empty"));
        }
        self.apply_json(&operations, false, folder.host, resources)
    }

    fn source(&self, folder: &Folder, text: &str) -> Result<Source> {
        match (text.is_empty(), self.path.is_empty()) {
            (false, true) => Ok(Source { text: text.to_owned(), start: self.text.origin.clone() }),
            (true, false) => folder.source(&self.path),
            _ => Err(self.origin.error("a patch needs one of `path` and `patch`")),
        }
    }

    /// References follow a rename only if the old id is remembered, which `patchesJson6902` does not do.
    fn apply_json(&self, operations: &[Operation], remember: bool, host: &dyn Host, all: &mut Resources) -> Result<()> {
        let target = self.target.as_ref().ok_or_else(|| self.origin.error("a JSON patch needs a `target`"))?;
        for slot in select(target, host, all) {
            all.edit(slot, |resource| {
                if remember {
                    resource.remember_id()?;
                }
                let had_notes = resource.has_history();
                resource.linked.clear();
                json::apply(operations, &mut resource.node).map_err(|fault| in_object(fault, &resource.id))?;
                if resource.rewrite_annotations()?.is_empty() && !had_notes {
                    resource.node.map_at(&["metadata"])?.remove("annotations");
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// `patchesStrategicMerge`: each entry is a path or the patches themselves.
pub fn merge_each(entries: &[Located], folder: &Folder, resources: &mut Resources) -> Result<()> {
    let mut found = false;
    for entry in entries {
        let mut merge = || {
            let source = if is_inline(entry) { Source::inline(entry) } else { folder.source(entry)? };
            for patch in &mut read::unwrap_lists(source.documents()?)? {
                found = true;
                stringify_marks(patch);
                merge_into(find_target(patch, resources)?, patch, Allowed::default(), folder.host, resources)?;
            }
            Ok(())
        };
        merge().map_err(|fault| crate::led_from(fault, "while applying", &entry.origin))?;
    }
    if found { Ok(()) } else { Err(Diagnostic::new("the strategic-merge patches are all empty")) }
}

fn select(target: &Selector, host: &dyn Host, resources: &Resources) -> Vec<Slot> {
    let slots = target.select(resources);
    if slots.is_empty() {
        let [kind, name] = &target.wanted;
        warn(host, &target.origin, format!("the patch's target matches nothing; {}", resources.nearest(kind, name)));
    }
    slots
}

fn find_target(patch: &Node, resources: &Resources) -> Result<Slot> {
    let id = Id::of(patch, resources.schema);
    resources
        .find(&id)
        .map_err(|fault| fault.or_at(&patch.origin))?
        .ok_or_else(|| patch.error(format!("there is no {id} to patch; {}", resources.nearest(&id.gvk.kind, &id.name))))
}

/// On these routes kustomize turns a patch's labels and annotations into strings, so `null` deletes none.
fn stringify_marks(patch: &mut Node) {
    let Some(metadata) = patch.get_mut("metadata").and_then(Node::as_map_mut) else { return };
    for key in ["labels", "annotations"] {
        match metadata.get_mut(key).and_then(Node::as_map_mut) {
            Some(marks) if !marks.is_empty() => scalars::stringify(marks),
            _ => drop(metadata.remove(key)),
        }
    }
}

fn merge_into(slot: Slot, patch: &mut Node, allowed: Allowed, host: &dyn Host, all: &mut Resources) -> Result<()> {
    let merger = Merger { schema: all.schema, host };
    let kept = all.edit(slot, |resource| {
        if allowed.name || allowed.kind {
            resource.remember_id()?;
        }
        merge_keeping_id(&merger, resource, patch, allowed).map_err(|fault| in_object(fault, &resource.id))
    })?;
    if !kept {
        all.remove(slot);
    }
    Ok(())
}

/// Says whether the object is still there.
fn merge_keeping_id(merger: &Merger, resource: &mut Resource, patch: &mut Node, allowed: Allowed) -> Result<bool> {
    let had_history = resource.has_history();
    if had_history {
        resource.annotations()?.entries.push(Entry::new(WITNESS, true.into()));
    }
    let object = &mut resource.node;
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object.get(key).cloned());
    let [name, namespace] = ["name", "namespace"].map(|key| object.at(&["metadata", key]).cloned());
    restore(patch.map_at(&[])?, "apiVersion", api_version);
    if !merger.object(object, patch)? {
        return Ok(false);
    }
    if !allowed.kind {
        restore(object.map_at(&[])?, "kind", kind);
    }
    let metadata = object.map_at(&["metadata"])?;
    if !allowed.name {
        restore(metadata, "name", name);
    }
    restore(metadata, "namespace", namespace.filter(|_| !resource.id.namespace.is_empty()));
    if had_history
        && metadata.get_mut("annotations").and_then(Node::as_map_mut).and_then(|map| map.remove(WITNESS)).is_none()
    {
        resource.history = History::default();
    }
    Ok(true)
}

fn restore(map: &mut Map, key: &str, value: Option<Node>) {
    match value {
        Some(value) => map.insert(key, value),
        None => drop(map.remove(key)),
    }
}

fn in_object(mut fault: Diagnostic, id: &Id) -> Diagnostic {
    fault.message = format!("cannot patch {id}: {}", fault.message);
    fault
}

/// Kustomize merges a chart's values by the rules for objects, so a null removes a key and does not reach Helm.
pub fn merge_values(mut values: Node, mut over: Node, schema: &Schema, host: &dyn Host) -> Result<Node> {
    Merger { schema, host }.object(&mut values, &mut over)?;
    Ok(values)
}
