//! `replicas`.

use crate::{
    Result,
    field_spec::{Create, FieldSpec},
    fields::{Fields, Located},
    resource::Resource,
    resources::Resources,
    scalars::scalar_mut,
};

#[derive(Default)]
pub struct Replicas {
    pub name: Located,
    pub count: i64,
}

impl Replicas {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        Ok(Self { name: fields.located("name")?, count: fields.integer("count")? })
    }

    pub fn apply(&self, resources: &mut Resources, specs: &[FieldSpec]) -> Result<()> {
        let name = &*self.name;
        let mut found = false;
        for spec in specs {
            let is_target = |other: &Resource| {
                other.aliases().any(|alias| alias.name == name && spec.gvk.selects_as(&other.id.gvk, alias.kind))
            };
            let slots: Vec<_> =
                resources.named(name).filter(|(_, other)| is_target(other)).map(|(slot, _)| slot).collect();
            found |= !slots.is_empty();
            for slot in slots {
                resources.edit(slot, |resource| {
                    spec.visit(resource, Create::Scalar, &mut |field| {
                        scalar_mut(field)?.text = self.count.to_string().into();
                        Ok(())
                    })
                })?;
            }
        }
        if !found {
            let nearest = resources.nearest("Deployment", name);
            return Err(self.name.error(format!("nothing that has replicas is named `{name}`; {nearest}")));
        }
        Ok(())
    }
}
