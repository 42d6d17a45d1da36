//! The `target` of a patch, and the `select` and `reject` of a replacement.

mod labels;
mod pattern;

use holdfast_sdk::{Origin, Text};

use self::labels::Requirements;
pub use self::pattern::Pattern;
use crate::{
    Result,
    fields::Fields,
    id::{Alias, Gvk},
    resource::Resource,
    resources::{Resources, Slot},
};

pub struct Selector {
    pub origin: Origin,
    /// The kind and the name as written, for messages.
    pub wanted: [Text; 2],
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    labels: Requirements,
    annotations: Requirements,
}

impl Selector {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        let mut pattern = |name| {
            let text = fields.located(name)?;
            Ok((Pattern::whole(&text).map_err(|fault| fault.or_at(&text.origin))?, text.text))
        };
        let (kind, name): ((_, Text), (_, Text)) = (pattern("kind")?, pattern("name")?);
        let patterns: [Result<_>; 3] = ["group", "version", "namespace"].map(pattern);
        let [group, version, namespace] = patterns;
        Ok(Self {
            origin: fields.origin.clone(),
            wanted: [kind.1, name.1],
            group: group?.0,
            version: version?.0,
            kind: kind.0,
            name: name.0,
            namespace: namespace?.0,
            labels: Requirements::parse(&fields.located("labelSelector")?)?,
            annotations: Requirements::parse(&fields.located("annotationSelector")?)?,
        })
    }

    /// As a patch selects: by the first or the current name, and the first or the current namespace.
    pub fn select(&self, resources: &Resources) -> Vec<Slot> {
        self.among(resources, |resource| {
            let ends = [resource.original(), resource.id.alias()];
            self.matches_kind(&resource.id.gvk, &resource.id.gvk.kind)
                && ends.iter().any(|alias| self.name.matches(alias.name))
                && ends.iter().any(|alias| self.namespace.matches(alias.scope))
                && self.matches_marks(resource)
        })
    }

    /// The resources that pass a test. Only those with the name are tried, if the selector spells one out.
    pub fn among(&self, resources: &Resources, test: impl Fn(&Resource) -> bool) -> Vec<Slot> {
        let passed = |(slot, resource)| test(resource).then_some(slot);
        match self.name.literal() {
            Some(name) => resources.named(name).filter_map(passed).collect(),
            None => resources.iter().filter_map(passed).collect(),
        }
    }

    /// As a replacement selects: by any id that the object has had, with its current namespace as written.
    pub fn matches_any_id(&self, resource: &Resource) -> bool {
        let current = Alias { scope: &resource.id.namespace, ..resource.id.alias() };
        resource.former().chain([current]).any(|alias| {
            self.matches_kind(&resource.id.gvk, alias.kind)
                && self.name.matches(alias.name)
                && self.namespace.matches(alias.scope)
        })
    }

    pub fn matches_marks(&self, resource: &Resource) -> bool {
        self.labels.hold(&resource.node, "labels") && self.annotations.hold(&resource.node, "annotations")
    }

    /// In `reject`, the id and the label selectors each reject on their own.
    pub fn rejects(&self, resource: &Resource) -> bool {
        let id = [&self.group, &self.version, &self.kind, &self.name, &self.namespace];
        let has_id = id.iter().any(|part| !matches!(part, Pattern::Unset));
        let has_marks = !self.labels.is_empty() || !self.annotations.is_empty();
        (has_id && self.matches_any_id(resource)) || (has_marks && self.matches_marks(resource))
    }

    fn matches_kind(&self, gvk: &Gvk, kind: &str) -> bool {
        self.kind.matches(kind) && self.group.matches(&gvk.group) && self.version.matches(&gvk.version)
    }
}
