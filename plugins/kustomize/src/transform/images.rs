//! `images`.

use holdfast_sdk::{Node, Origin, Text, Value};

use crate::{
    Result,
    field_spec::{Create, FieldSpec, Visitor},
    fields::{Fields, wrong_type},
    id::or,
    resource::Resource,
    resources::Resources,
    scalars::scalar_mut,
    select::Pattern,
};

/// What may follow an image's name, for names that have to be compiled. [`is_tag_and_digest`] says the same.
const TAG_AND_DIGEST: &str = r"(:[a-zA-Z0-9_.{}-]*)?(@sha256:[a-zA-Z0-9_.{}-]*)?$";

#[derive(Clone, Default)]
pub struct Image {
    pub origin: Origin,
    /// A regular expression.
    pub name: Text,
    pub new_name: Text,
    pub new_tag: Text,
    pub tag_suffix: Text,
    pub digest: Text,
}

impl Image {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        Ok(Self {
            origin: fields.origin.clone(),
            name: fields.text("name")?,
            new_name: fields.text("newName")?,
            new_tag: fields.text("newTag")?,
            tag_suffix: fields.text("tagSuffix")?,
            digest: fields.text("digest")?,
        })
    }

    /// A reference's name, tag and digest. A colon before the first slash starts a port.
    pub fn split(reference: &str) -> (&str, &str, &str) {
        let host = reference.find('/').unwrap_or(0);
        let cut = |text: &str, mark| text[host..].find(mark).map(|at| host + at);
        let (rest, digest) = cut(reference, '@').map_or((reference, ""), |at| (&reference[..at], &reference[at + 1..]));
        let (name, tag) = cut(rest, ':').map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
        (name, tag, digest)
    }

    fn rewrite(&self, reference: &str) -> Text {
        let (name, tag, digest) = Self::split(reference);
        let (tag, digest) = match (self.new_tag.as_str(), self.digest.as_str(), self.tag_suffix.as_str()) {
            ("", "", "") => (tag.to_owned(), digest),
            ("", "", suffix) => ([tag, suffix].concat(), ""),
            (tag, digest, _) => (tag.to_owned(), digest),
        };
        let mark = |mark, part: &str| if part.is_empty() { "" } else { mark };
        [or(&self.new_name, name), mark(":", &tag), &tag, mark("@", digest), digest].concat().into()
    }
}

pub fn apply(resources: &mut Resources, images: &[Image], specs: &[FieldSpec]) -> Result<()> {
    let pattern =
        |image: &Image| Pattern::within("^", &image.name, TAG_AND_DIGEST).map_err(|why| why.or_at(&image.origin));
    let patterns = images.iter().map(pattern).collect::<Result<Vec<_>>>()?;
    resources.edit_all(|resource| {
        if resource.id.gvk.kind == "CustomResourceDefinition" {
            return Ok(());
        }
        let mut references = references_in(resource, specs)?;
        for (image, pattern) in images.iter().zip(&patterns) {
            let matches = |reference: &Text| pattern.starts(reference, is_tag_and_digest);
            if references.iter().any(matches) {
                each_image(resource, specs, &mut |field| {
                    let reference = &mut scalar_mut(field)?.text;
                    if matches(reference) {
                        *reference = image.rewrite(reference);
                    }
                    Ok(())
                })?;
                references = references_in(resource, specs)?;
            }
        }
        Ok(())
    })
}

fn references_in(resource: &mut Resource, specs: &[FieldSpec]) -> Result<Vec<Text>> {
    let mut references = Vec::new();
    each_image(resource, specs, &mut |field| {
        references.push(scalar_mut(field)?.text.clone());
        Ok(())
    })?;
    Ok(references)
}

/// Most images are met twice, as in kustomize, where that doubles a `tagSuffix`.
fn each_image(resource: &mut Resource, specs: &[FieldSpec], visitor: Visitor) -> Result<()> {
    in_any_containers(&mut resource.node, visitor)?;
    specs.iter().try_for_each(|spec| spec.visit(resource, Create::Nothing, visitor))
}

fn in_any_containers(node: &mut Node, visitor: Visitor) -> Result<()> {
    match &mut node.value {
        Value::Scalar(_) => {}
        Value::List(items) => items.iter_mut().try_for_each(|item| in_any_containers(item, visitor))?,
        Value::Map(map) => {
            for entry in &mut map.entries {
                in_any_containers(&mut entry.value, visitor)?;
                if !matches!(entry.key.as_str(), "containers" | "initContainers") {
                    continue;
                }
                for container in entry.value.as_list_mut().into_iter().flatten() {
                    if container.as_map().is_none() && !container.is_null() {
                        return Err(wrong_type(container, "a container"));
                    }
                    container.get_mut("image").map_or(Ok(()), &mut *visitor)?;
                }
            }
        }
    }
    Ok(())
}

fn is_tag_and_digest(text: &str) -> bool {
    let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.{}-".contains(&byte));
    let (tag, digest) = text.split_once("@sha256:").unwrap_or((text, ""));
    (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_word)) && is_word(digest)
}
