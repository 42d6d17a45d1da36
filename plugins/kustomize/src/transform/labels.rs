//! `labels`, `commonLabels` and `commonAnnotations`.

use holdfast_sdk::{Entry, Origin, Text, Value};

use crate::{
    Result,
    config::{Config, Table},
    field_spec::{self, Create, FieldSpec},
    fields::{Fields, Located, Pairs, wrong_type},
    id::Gvk,
    resource::Linked,
    resources::Resources,
    scalars,
};

/// An entry of `labels`.
#[derive(Default)]
pub struct Labels {
    pub origin: Origin,
    pub pairs: Pairs,
    pub selectors: bool,
    pub templates: bool,
    pub fields: Vec<FieldSpec>,
}

impl Labels {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        Ok(Self {
            origin: fields.origin.clone(),
            pairs: fields.pairs("pairs")?,
            selectors: fields.flag("includeSelectors")?,
            templates: fields.flag("includeTemplates")?,
            fields: fields.records("fields", FieldSpec::read)?,
        })
    }

    pub fn specs(&self, config: &Config) -> Result<Vec<FieldSpec>> {
        let mut specs = self.fields.clone();
        field_spec::merge(&mut specs, &config.specs(&Table::Labels))?;
        if self.selectors {
            field_spec::merge(&mut specs, &config.specs(&Table::CommonLabels))?;
            return Ok(specs);
        }
        if self.templates {
            field_spec::merge(&mut specs, &config.specs(&Table::TemplateLabels))?;
        }
        field_spec::merge(&mut specs, &[own_labels()])?;
        Ok(specs)
    }
}

pub fn own_labels() -> FieldSpec {
    FieldSpec::new(Gvk::default(), "metadata/labels", true)
}

pub fn add_pairs(resources: &mut Resources, pairs: &[(Text, Located)], specs: &[FieldSpec]) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    // For each pair, the current object's maps that it was new to.
    let mut added_at = vec![Vec::new(); pairs.len()];
    resources.edit_all(|resource| {
        for spec in specs {
            spec.visit(resource, Create::Map, &mut |field| {
                let Value::Map(map) = &mut field.value else {
                    return if field.is_null() { Ok(()) } else { Err(wrong_type(field, "a map")) };
                };
                for ((key, value), maps) in pairs.iter().zip(&mut added_at) {
                    match map.get_mut(key) {
                        Some(old) if old.as_scalar().is_some() => {
                            scalars::set_string(old, value)?;
                            old.origin = value.origin.clone();
                        }
                        Some(old) => *old = value.to_node(),
                        None => {
                            map.entries.push(Entry::new(key.clone(), value.to_node()));
                            maps.push((spec.path.clone(), field.origin.clone()));
                        }
                    }
                }
                Ok(())
            })?;
        }
        for ((key, value), maps) in pairs.iter().zip(&mut added_at) {
            if maps.len() > 1 {
                maps.sort_by(|(a, _), (b, _)| a.cmp(b));
                resource.linked.push(Linked { key: key.clone(), value: value.to_node(), maps: maps.clone() });
            }
            maps.clear();
        }
        Ok(())
    })
}
