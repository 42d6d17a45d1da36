//! `namePrefix` and `nameSuffix`.

use crate::{
    Result,
    field_spec::{Create, FieldSpec},
    resource::Resource,
    resources::Resources,
    scalars::scalar_mut,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Affix {
    Prefix,
    Suffix,
}

impl Affix {
    pub fn add(self, resources: &mut Resources, text: &str, specs: &[FieldSpec]) -> Result<()> {
        resources.edit_all(|resource| {
            if has_fixed_name(resource) {
                return Ok(());
            }
            for spec in specs {
                if !spec.gvk.selects_as(&resource.id.gvk, resource.original().kind) {
                    continue;
                }
                if spec.path == "metadata/name" && !text.is_empty() {
                    resource.remember_id()?;
                    let history = &mut resource.history;
                    if self == Self::Prefix { &mut history.prefixes } else { &mut history.suffixes }.push(text.into());
                }
                spec.visit(resource, Create::Scalar, &mut |field| {
                    let name = &mut scalar_mut(field)?.text;
                    name.insert_str(if self == Self::Prefix { 0 } else { name.len() }, text);
                    Ok(())
                })?;
            }
            Ok(())
        })
    }
}

fn has_fixed_name(resource: &Resource) -> bool {
    match resource.original().kind {
        "CustomResourceDefinition" | "Namespace" => true,
        "APIService" => resource.id.gvk.group == "apiregistration.k8s.io",
        _ => false,
    }
}
