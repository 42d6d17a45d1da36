//! `namespace`.

use holdfast_sdk::{Node, Text};

use crate::{
    Result,
    field_spec::{self, Create, FieldSpec},
    fields::{Fields, wrong_type},
    generate::helm::HELM_GENERATED,
    resource::Resource,
    resources::Resources,
    scalars::{self, text_at},
};

pub struct Namespace {
    name: Text,
    specs: Vec<FieldSpec>,
    unset_only: bool,
    /// The key and value that pick the subjects of role bindings to move.
    subjects: Option<(&'static str, &'static str)>,
}

impl Namespace {
    pub fn new(name: Text, specs: Vec<FieldSpec>) -> Self {
        Self { name, specs, unset_only: false, subjects: Some(("name", "default")) }
    }

    pub fn read(name: Text, fields: &mut Fields) -> Result<Self> {
        let mut namespace = Self::new(name, fields.records("fieldSpecs", FieldSpec::read)?);
        namespace.unset_only = fields.flag("unsetOnly")?;
        let subjects = fields.located("setRoleBindingSubjects")?;
        match &*subjects {
            "" | "defaultOnly" => {}
            "allServiceAccounts" => namespace.subjects = Some(("kind", "ServiceAccount")),
            "none" => namespace.subjects = None,
            _ => return Err(subjects.error("expected defaultOnly, allServiceAccounts or none")),
        }
        Ok(namespace)
    }

    pub fn apply(&self, resources: &mut Resources) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        for slot in resources.all() {
            if text_at(&resources[slot].node, &["metadata", "annotations", HELM_GENERATED]) == "true" {
                continue;
            }
            resources.edit(slot, |resource| resource.remember_id().and_then(|()| self.move_one(resource)))?;
            resources.check_unique(slot)?;
        }
        Ok(())
    }

    pub fn move_one(&self, resource: &mut Resource) -> Result<()> {
        let set = &mut |field: &mut Node| self.set(field);
        if !resource.id.cluster_scoped {
            field_spec::visit(&mut resource.node, "metadata/namespace", Create::Scalar, set)?;
        }
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        if is_binding(&resource.id.gvk.kind) {
            self.move_subjects(&mut resource.node)?;
        }
        for spec in &self.specs {
            let applies = match spec.path.as_str() {
                "metadata/namespace" => false,
                "metadata/name" => resource.id.gvk.group.is_empty() && resource.id.gvk.version == "v1",
                "subjects/namespace" => !is_binding(&spec.gvk.kind),
                _ => true,
            };
            if applies {
                spec.visit(resource, Create::Scalar, set)?;
            }
        }
        Ok(())
    }

    fn move_subjects(&self, binding: &mut Node) -> Result<()> {
        let subjects = binding.get_mut("subjects").filter(|subjects| !subjects.is_null());
        let (Some((key, value)), Some(subjects)) = (self.subjects, subjects) else { return Ok(()) };
        if subjects.as_list().is_none() {
            return Err(wrong_type(subjects, "a list of subjects"));
        }
        let mut chosen =
            subjects.as_list_mut().into_iter().flatten().filter(|subject| text_at(subject, &[key]) == value);
        chosen.try_for_each(|subject| self.set(subject.map_at(&[])?.slot("namespace")))
    }

    fn set(&self, field: &mut Node) -> Result<()> {
        if self.unset_only && !text_at(field, &[]).is_empty() { Ok(()) } else { scalars::set_string(field, &self.name) }
    }
}
