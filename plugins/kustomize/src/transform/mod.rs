//! The transformers, and the order in which a kustomization's fields run them.

pub mod builtin;
mod images;
mod labels;
mod names;
mod namespace;
mod replicas;
mod value_add;

pub use self::{
    images::Image,
    labels::{Labels, add_pairs, own_labels},
    replicas::Replicas,
};
use self::{names::Affix, namespace::Namespace};
use crate::{
    Result,
    config::{Config, Table},
    led_from,
    overlay::Site,
    patch,
    provenance::Author,
    replace,
    resources::Resources,
};

pub fn run_own(site: Site, config: &Config, resources: &mut Resources) -> Result<()> {
    let Site { folder, kustomization: own, .. } = site;
    let mut run = |kind, at, transformer: &dyn Fn(&mut Resources) -> Result<()>| {
        transformer(resources).map_err(|fault| led_from(fault, "while applying", at))?;
        Author::field(site, kind).transformed(resources)
    };
    let specs = |table| config.specs(&table);

    if !own.patches_strategic_merge.is_empty() {
        let patches = &own.patches_strategic_merge;
        run("PatchStrategicMergeTransformer", &own.origin, &|all| patch::merge_each(patches, folder, all))?;
    }
    for patch in &own.patches {
        run("PatchTransformer", &patch.origin, &|all| patch.apply(folder, all))?;
    }
    if !own.namespace.is_empty() {
        let namespace = Namespace::new(own.namespace.text.clone(), specs(Table::Namespace));
        run("NamespaceTransformer", &own.namespace.origin, &|all| namespace.apply(all))?;
    }
    for (kind, affix, text, table) in [
        ("PrefixTransformer", Affix::Prefix, &own.name_prefix, Table::NamePrefix),
        ("SuffixTransformer", Affix::Suffix, &own.name_suffix, Table::NameSuffix),
    ] {
        if !text.is_empty() {
            run(kind, &text.origin, &|all| affix.add(all, text, &config.specs(&table)))?;
        }
    }
    for labels in &own.labels {
        run("LabelTransformer", &labels.origin, &|all| add_pairs(all, &labels.pairs, &labels.specs(config)?))?;
    }
    if !own.labels.is_empty() || !own.common_labels.is_empty() {
        run("LabelTransformer", &own.origin, &|all| add_pairs(all, &own.common_labels, &specs(Table::CommonLabels)))?;
    }
    if !own.common_annotations.is_empty() {
        let specs = specs(Table::CommonAnnotations);
        run("AnnotationsTransformer", &own.origin, &|all| add_pairs(all, &own.common_annotations, &specs))?;
    }
    for patch in &own.patches_json6902 {
        run("PatchJson6902Transformer", &patch.origin, &|all| patch.apply_as_json6902(folder, all))?;
    }
    for replicas in &own.replicas {
        run("ReplicaCountTransformer", &replicas.name.origin, &|all| replicas.apply(all, &specs(Table::Replicas)))?;
    }
    if let Some((_, others)) = own.images.split_first() {
        // All rules run in one pass, but each counts as a transformer.
        run("ImageTagTransformer", &own.origin, &|all| images::apply(all, &own.images, &specs(Table::Images)))?;
        others.iter().try_for_each(|_| run("ImageTagTransformer", &own.origin, &|_| Ok(())))?;
    }
    if !own.replacements.is_empty() {
        run("ReplacementTransformer", &own.origin, &|all| replace::apply(&own.replacements, folder, all))?;
    }
    Ok(())
}
