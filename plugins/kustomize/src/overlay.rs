//! Builds one kustomization on top of those that it includes.

use std::cell::Cell;

use holdfast_sdk::Node;

use crate::{
    Result,
    config::Config,
    fields::Located,
    folder::{Folder, Found},
    generate,
    id::or,
    kustomization::Kustomization,
    led_from,
    provenance::Provenance,
    read::{self, Source},
    resource::Resource,
    resources::Resources,
    scalars,
    schema::Schema,
    transform::{self, builtin},
    vars::Vars,
};

const MAX_DEPTH: usize = 100;
/// Bases that each include the next one twice would otherwise multiply without end.
const MAX_KUSTOMIZATIONS: usize = 20_000;

/// What a kustomization hands to the one that includes it.
pub struct Layer<'a> {
    pub resources: Resources<'a>,
    pub config: Config,
    pub vars: Vars,
}

pub struct Build<'a> {
    schema: &'a Schema,
    provenance: Provenance,
    included: Cell<usize>,
}

/// Where a kustomization stands in the build.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub folder: &'a Folder<'a>,
    pub kustomization: &'a Kustomization,
    pub provenance: &'a Provenance,
    /// Its own, or else that of the nearest kustomization that includes it and has one.
    pub namespace: &'a str,
}

impl<'a> Build<'a> {
    pub fn new(schema: &'a Schema, top: &Kustomization) -> Self {
        Self { schema, provenance: Provenance::new(!top.build_metadata.is_empty()), included: Cell::new(0) }
    }

    /// Builds the top kustomization. An earlier stage's objects count as the first of its resources.
    pub fn top(&self, folder: &Folder, top: &Kustomization, input: Option<Vec<Node>>) -> Result<Layer<'a>> {
        let mut layer = self.empty_layer();
        match input {
            Some(mut objects) => {
                objects.iter_mut().for_each(scalars::from_kubernetes);
                self.schema.choose(folder, &top.openapi)?;
                layer.resources.add_objects(read::unwrap_lists(objects)?)?;
            }
            None => check_not_blank(top)?,
        }
        self.apply(
            Site { folder, kustomization: top, provenance: &self.provenance, namespace: &top.namespace },
            &mut layer,
        )?;
        Ok(layer)
    }

    fn empty_layer(&self) -> Layer<'a> {
        Layer { resources: Resources::new(self.schema), config: Config::default(), vars: Vars::default() }
    }

    fn apply(&self, site: Site, layer: &mut Layer<'a>) -> Result<()> {
        let Site { folder, kustomization, .. } = site;
        self.schema.choose(folder, &kustomization.openapi)?;
        for entry in &kustomization.resources {
            self.add_resource(site, entry, layer)?;
        }
        layer.config.add_files(folder, kustomization)?;

        generate::run_own(site, &mut layer.resources)?;
        for config in self.builtin_configs(site, &kustomization.generators)? {
            builtin::generate(config, site, &mut layer.resources)?;
        }
        for entry in &kustomization.components {
            let included = folder.folder(entry).and_then(|inner| self.include(site, entry, &inner, true, layer));
            included.and_then(|()| layer.config.settle()).map_err(|fault| included_from(fault, entry))?;
        }

        transform::run_own(site, &layer.config, &mut layer.resources)?;
        for config in self.builtin_configs(site, &kustomization.transformers)? {
            builtin::transform(config, site, &mut layer.resources)?;
        }
        for config in self.builtin_configs(site, &kustomization.validators)? {
            builtin::validate(config, site, &mut layer.resources)?;
        }
        layer.vars.declare(&kustomization.vars, &mut layer.resources)
    }

    fn add_resource(&self, site: Site, entry: &Located, layer: &mut Layer<'a>) -> Result<()> {
        let added = site.folder.open(entry).and_then(|found| match found {
            Found::File(file) => self.add_file(site, entry, &file, layer),
            Found::Folder(inner) => {
                let mut base = self.empty_layer();
                self.include(site, entry, &inner, false, &mut base)?;
                layer.resources.append(base.resources)?;
                layer.config.merge(&base.config)?;
                layer.vars.append(base.vars)
            }
        });
        added.map_err(|fault| included_from(fault, entry))
    }

    fn add_file(&self, site: Site, name: &str, file: &Source, layer: &mut Layer) -> Result<()> {
        let mut objects = file.objects()?;
        site.provenance.note_file(name, &mut objects)?;
        layer.resources.add_objects(objects)
    }

    fn include(&self, from: Site, entry: &str, folder: &Folder, component: bool, layer: &mut Layer<'a>) -> Result<()> {
        self.included.set(self.included.get() + 1);
        let refuse = |message: String| Err(holdfast_sdk::Diagnostic::new(message));
        if folder.depth() > MAX_DEPTH {
            return refuse(format!("kustomizations are nested more than {MAX_DEPTH} deep"));
        }
        if self.included.get() > MAX_KUSTOMIZATIONS {
            return refuse(format!("the build includes more than {MAX_KUSTOMIZATIONS} kustomizations"));
        }
        let kustomization = &Kustomization::load(folder)?;
        check_not_blank(kustomization)?;
        match (kustomization.is_component, component) {
            (true, false) => refuse(format!("{} is a Component; list it under `components`", folder.name())),
            (false, true) => refuse(format!("{} is not a Component; list it under `resources`", folder.name())),
            _ => {
                let (provenance, namespace) =
                    (&from.provenance.below(entry), or(&kustomization.namespace, from.namespace));
                self.apply(Site { folder, kustomization, provenance, namespace }, layer)
            }
        }
    }

    /// The objects that `generators`, `transformers` or `validators` list: inline, in files, or built from folders.
    fn builtin_configs(&self, site: Site, entries: &[Located]) -> Result<Vec<Resource>> {
        let mut configs = self.empty_layer();
        for entry in entries.iter().filter(|entry| is_inline(entry)) {
            self.add_file(site, site.kustomization.file_name, &Source::inline(entry), &mut configs)?;
        }
        for entry in entries.iter().filter(|entry| !is_inline(entry)) {
            self.add_resource(site, entry, &mut configs)?;
        }
        Ok(configs.resources.into_vec())
    }
}

/// Tells YAML from a path, in the lists that take either.
pub fn is_inline(entry: &str) -> bool {
    entry.is_empty() || entry.starts_with('{') || entry.trim_end().contains('\n')
}

fn check_not_blank(kustomization: &Kustomization) -> Result<()> {
    if kustomization.is_blank { Err(kustomization.origin.error("the kustomization is empty")) } else { Ok(()) }
}

fn included_from(fault: holdfast_sdk::Diagnostic, entry: &Located) -> holdfast_sdk::Diagnostic {
    led_from(fault, "included from", &entry.origin)
}
