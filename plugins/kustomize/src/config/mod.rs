//! Which fields each transformer changes: kustomize's defaults, and what `configurations` and `crds` add.

mod crds;
mod defaults;

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Result,
    field_spec::{self, FieldSpec},
    fields::{Fields, Rules},
    folder::Folder,
    id::{Gvk, KINDS_FIRST, KINDS_LAST},
    kustomization::Kustomization,
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    NamePrefix,
    NameSuffix,
    Namespace,
    CommonLabels,
    Labels,
    TemplateLabels,
    CommonAnnotations,
    Vars,
    Images,
    Replicas,
    /// The fields that name objects of a kind.
    ReferencesTo(Gvk),
}

pub struct Reference {
    pub target: Gvk,
    pub field: FieldSpec,
}

/// Specs that a file adds.
type Additions = BTreeMap<Table, Vec<FieldSpec>>;

#[derive(Default)]
pub struct Config {
    /// False until a kustomization has been merged in. From then on, a table that is not `changed` has its defaults.
    has_defaults: bool,
    changed: BTreeMap<Table, Vec<FieldSpec>>,
}

impl Config {
    pub fn specs(&self, table: &Table) -> Vec<FieldSpec> {
        match self.changed.get(table) {
            Some(specs) => specs.clone(),
            None if self.has_defaults => defaults::specs(table),
            None => Vec::new(),
        }
    }

    /// In the order of their targets, which decides when one field may name objects of several kinds.
    pub fn references(&self) -> Vec<Reference> {
        let added = self.changed.keys().filter_map(|table| match table {
            Table::ReferencesTo(target) => Some(target.clone()),
            _ => None,
        });
        let mut targets = Vec::from_iter(defaults::targets().chain(added).collect::<BTreeSet<_>>());
        targets.sort_by_cached_key(|target| target.sort_key(KINDS_FIRST, KINDS_LAST));
        let to = |target: Gvk| {
            let fields = self.specs(&Table::ReferencesTo(target.clone()));
            fields.into_iter().map(move |field| Reference { target: target.clone(), field })
        };
        targets.into_iter().flat_map(to).collect()
    }

    pub fn add_files(&mut self, folder: &Folder, kustomization: &Kustomization) -> Result<()> {
        let mut files = Self::default();
        for path in &kustomization.configurations {
            let file = folder.source(path)?.settings(folder.host)?;
            let mut additions = Rules::Strict.record(&file, read_additions)?;
            additions.iter_mut().for_each(|(table, specs)| sort(table, specs));
            files.add(&additions).map_err(|fault| fault.or_at(&file.origin))?;
        }
        let mut own = Self { has_defaults: true, changed: BTreeMap::new() };
        let listed = kustomization.configurations.first().map_or(&kustomization.origin, |path| &path.origin);
        own.add(&files.changed).and_then(|()| self.merge(&own)).map_err(|fault| fault.or_at(listed))?;
        for path in &kustomization.crds {
            let file = folder.source(path)?.settings(folder.host)?;
            self.add(&crds::read(&file, folder.host)?).map_err(|fault| fault.or_at(&file.origin))?;
        }
        Ok(())
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let tables = self.changed.keys().chain(other.changed.keys());
        let additions = tables.map(|table| (table.clone(), other.specs(table))).collect();
        self.add(&additions)?;
        self.has_defaults |= other.has_defaults;
        Ok(())
    }

    /// Merges this into an empty config, as kustomize does after a component. That may drop specs.
    pub fn settle(&mut self) -> Result<()> {
        let before = std::mem::take(self);
        self.merge(&before)
    }

    fn add(&mut self, additions: &Additions) -> Result<()> {
        for (table, more) in additions {
            let mut specs = self.specs(table);
            if specs.is_empty() && matches!(table, Table::ReferencesTo(_)) {
                // The first list for a target is taken as it is.
                specs.clone_from(more);
            } else {
                field_spec::merge(&mut specs, more)?;
            }
            sort(table, &mut specs);
            self.changed.insert(table.clone(), specs);
        }
        Ok(())
    }
}

/// The order decides which of two overlapping specs survives the next merge.
fn sort(table: &Table, specs: &mut [FieldSpec]) {
    if !matches!(table, Table::ReferencesTo(_)) {
        specs.sort_by_cached_key(|spec| spec.gvk.sort_key(KINDS_FIRST, KINDS_LAST));
    }
}

fn read_additions(fields: &mut Fields) -> Result<Additions> {
    let tables = [
        ("namePrefix", Table::NamePrefix),
        ("nameSuffix", Table::NameSuffix),
        ("namespace", Table::Namespace),
        ("commonLabels", Table::CommonLabels),
        ("labels", Table::Labels),
        ("templateLabels", Table::TemplateLabels),
        ("commonAnnotations", Table::CommonAnnotations),
        ("varReference", Table::Vars),
        ("images", Table::Images),
        ("replicas", Table::Replicas),
    ];
    let mut additions = Additions::new();
    for (name, table) in tables {
        additions.insert(table, fields.records(name, FieldSpec::read)?);
    }
    let reference = |entry: &mut Fields| Ok((Gvk::read(entry)?, entry.records("fieldSpecs", FieldSpec::read)?));
    for (target, specs) in fields.records("nameReference", reference)? {
        additions.entry(Table::ReferencesTo(target)).or_default().extend(specs);
    }
    additions.retain(|_, specs| !specs.is_empty());
    Ok(additions)
}
