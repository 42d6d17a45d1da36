//! An Application's `kustomize` block: edits to the top kustomization, as Argo CD makes them with `kustomize edit`.

use std::collections::BTreeMap;

use holdfast_sdk::{Diagnostic, Host, Node, Origin, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Result,
    fields::{Located, Pairs, Rules},
    folder::Folder,
    kustomization::Kustomization,
    patch::Patch,
    remote::RemoteFolder,
    transform::{Image, Labels, Replicas},
    warn,
};

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Params {
    /// Each is `NAME:TAG`, `NAME@DIGEST` or `NAME=NEW[:TAG][@DIGEST]`; `*` keeps what the kustomization sets.
    images: Vec<String>,
    /// Replaces the kustomization's `namePrefix`.
    name_prefix: String,
    /// Replaces the kustomization's `nameSuffix`.
    name_suffix: String,
    /// Replaces the kustomization's `namespace`.
    namespace: String,
    /// Added to the kustomization's `commonLabels`.
    common_labels: BTreeMap<String, String>,
    /// Lets `commonLabels` replace a label that the kustomization sets.
    force_common_labels: bool,
    /// Keeps `commonLabels` out of selectors and pod templates.
    label_without_selector: bool,
    /// With `labelWithoutSelector`, labels pod templates all the same.
    label_include_templates: bool,
    /// Added to the kustomization's `commonAnnotations`.
    common_annotations: BTreeMap<String, String>,
    /// Lets `commonAnnotations` replace an annotation that the kustomization sets.
    force_common_annotations: bool,
    /// Fills variables such as `$ARGOCD_APP_NAME` in `commonAnnotations`, as is always done in labels and images.
    common_annotations_envsubst: bool,
    /// Added to the kustomization's `components`.
    components: Vec<String>,
    /// Leaves out those of `components` that do not exist.
    ignore_missing_components: bool,
    /// Added to the kustomization's `patches`, and written as they are there.
    patches: Vec<serde_json::Value>,
    /// Each replaces the kustomization's count for its name.
    replicas: Vec<ReplicaParam>,
    /// Whether a kustomization may read files outside its folder. None may leave the repository.
    load_restrictor: LoadRestrictor,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReplicaParam {
    name: String,
    /// A whole number, with or without quotes.
    count: serde_json::Value,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
enum LoadRestrictor {
    #[default]
    LoadRestrictionsRootOnly,
    LoadRestrictionsNone,
}

impl Params {
    pub(crate) fn restricts_loading(&self) -> bool {
        self.load_restrictor == LoadRestrictor::LoadRestrictionsRootOnly
    }

    pub(crate) fn edit(self, top: &mut Kustomization, folder: &Folder) -> Result<()> {
        top.is_blank &= self == Self::default();
        self.edit_names(top);
        let edited = self.edit_pairs(top, folder.host).and_then(|()| self.edit_lists(top, folder));
        edited.map_err(|fault| Diagnostic { message: format!("invalid params: {}", fault.message), ..fault })
    }

    fn edit_names(&self, top: &mut Kustomization) {
        let settings = [
            (&self.name_prefix, &mut top.name_prefix),
            (&self.name_suffix, &mut top.name_suffix),
            (&self.namespace, &mut top.namespace),
        ];
        for (text, setting) in settings.into_iter().filter(|(text, _)| !text.is_empty()) {
            *setting = unplaced(text);
        }
    }

    fn edit_pairs(&self, top: &mut Kustomization, host: &dyn Host) -> Result<()> {
        let labels = self.common_labels.iter().map(|(key, value)| (key, fill(value, host)));
        if self.label_without_selector && !self.common_labels.is_empty() {
            let alike = |other: &Labels| !other.selectors && other.templates == self.label_include_templates;
            let at = top.labels.iter().position(alike).unwrap_or_else(|| {
                top.labels.push(Labels { templates: self.label_include_templates, ..Labels::default() });
                top.labels.len() - 1
            });
            add_pairs(&mut top.labels[at].pairs, labels, self.force_common_labels, "forceCommonLabels")?;
        } else {
            add_pairs(&mut top.common_labels, labels, self.force_common_labels, "forceCommonLabels")?;
        }
        let annotations = self.common_annotations.iter().map(|(key, value)| {
            (key, if self.common_annotations_envsubst { fill(value, host) } else { value.clone() })
        });
        add_pairs(&mut top.common_annotations, annotations, self.force_common_annotations, "forceCommonAnnotations")
    }

    fn edit_lists(self, top: &mut Kustomization, folder: &Folder) -> Result<()> {
        for image in &self.images {
            set_image(&mut top.images, &fill(image, folder.host))?;
        }
        if !self.images.is_empty() {
            top.images.sort_by(|a, b| a.name.cmp(&b.name));
        }
        for ReplicaParam { name, count } in self.replicas {
            let number = count.as_i64().or_else(|| count.as_str()?.parse().ok());
            let count = number.ok_or_else(|| Diagnostic::new(format!("the count for {name} is not a whole number")))?;
            top.replicas.retain(|old| old.name.text != name);
            top.replicas.push(Replicas { name: unplaced(&name), count });
        }
        for patch in self.patches {
            top.patches.push(Rules::Strict.record(&Node::from(patch), Patch::read)?);
        }
        for component in &self.components {
            if self.ignore_missing_components && RemoteFolder::parse(component).is_none() && !folder.has(component) {
                warn(folder.host, &Origin::default(), format!("the component {component} is missing, and left out"));
            } else if !top.components.iter().any(|old| old.text == component) {
                top.components.push(unplaced(component));
            }
        }
        Ok(())
    }
}

fn unplaced(text: &str) -> Located {
    Located { text: text.into(), origin: Origin::default() }
}

fn add_pairs<'a>(
    pairs: &mut Pairs,
    more: impl Iterator<Item = (&'a String, String)>,
    force: bool,
    force_name: &str,
) -> Result<()> {
    for (key, value) in more {
        match pairs.iter_mut().find(|(old, _)| old == key) {
            Some((_, old)) if force => *old = unplaced(&value),
            Some((_, old)) => return Err(old.error(format!("`{key}` is set here too; `{force_name}` replaces it"))),
            None => pairs.push((key.into(), unplaced(&value))),
        }
    }
    Ok(())
}

fn set_image(images: &mut Vec<Image>, argument: &str) -> Result<()> {
    let (old_name, reference) = argument.split_once('=').map_or((None, argument), |(old, new)| (Some(old), new));
    let (name, tag, digest) = Image::split(reference);
    if old_name.is_none() && name == argument {
        return Err(Diagnostic::new(format!("the image `{argument}` needs a tag, a digest or `=` and a new name")));
    }
    let (name, new_name) = old_name.map_or((name, ""), |old| (old, name));
    let old = images.iter().rfind(|old| old.name == name).cloned().unwrap_or_default();
    let or_kept = |new: &str, old: Text| if new == "*" { old } else { new.into() };
    images.retain(|old| old.name != name);
    images.push(Image {
        name: name.into(),
        new_name: or_kept(new_name, old.new_name),
        new_tag: or_kept(tag, old.new_tag),
        digest: or_kept(digest, old.digest),
        ..Image::default()
    });
    Ok(())
}

/// Fills `$NAME` and `${NAME}`. A name that is not set stays as it is, for a later stage.
fn fill(text: &str, host: &dyn Host) -> String {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        let word = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
        let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, beyond) = braced.unwrap_or_else(|| after.split_at(word));
        let value = (!name.is_empty()).then(|| host.variable(name)).flatten();
        filled.extend([before, value.as_deref().unwrap_or("$")]);
        rest = if value.is_some() { beyond } else { after.strip_prefix('$').unwrap_or(after) };
    }
    filled + rest
}
