//! The kustomization file.

use holdfast_sdk::{Diagnostic, Entry, Node, Origin};

use crate::{
    Result,
    fields::{Fields, Located, Pairs, Rules},
    finish::Order,
    folder::Folder,
    generate::{self, Generator, helm::Chart},
    patch::Patch,
    replace,
    transform::{Image, Labels, Replicas},
    vars::Var,
    warn,
};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const BUILD_METADATA: [&str; 3] = ["originAnnotations", "transformerAnnotations", "managedByLabel"];

pub struct Kustomization {
    pub file_name: &'static str,
    pub origin: Origin,
    pub is_component: bool,
    /// It sets nothing but its own type.
    pub is_blank: bool,

    pub resources: Vec<Located>,
    pub components: Vec<Located>,
    pub configurations: Vec<Located>,
    pub crds: Vec<Located>,
    pub openapi: Pairs,

    /// Those of `configMapGenerator`, then those of `secretGenerator`.
    pub own_generators: Vec<Generator>,
    pub generator_options: generate::Options,
    pub charts: Vec<Chart>,
    pub generators: Vec<Located>,

    pub patches_strategic_merge: Vec<Located>,
    pub patches: Vec<Patch>,
    pub namespace: Located,
    pub name_prefix: Located,
    pub name_suffix: Located,
    pub labels: Vec<Labels>,
    pub common_labels: Pairs,
    pub common_annotations: Pairs,
    pub patches_json6902: Vec<Patch>,
    pub replicas: Vec<Replicas>,
    pub images: Vec<Image>,
    pub replacements: Vec<replace::Entry>,
    pub transformers: Vec<Located>,
    pub validators: Vec<Located>,

    pub vars: Vec<Var>,
    pub order: Option<Order>,
    pub build_metadata: Vec<Located>,
}

impl Kustomization {
    pub fn load(folder: &Folder) -> Result<Self> {
        let file_name = match FILE_NAMES.into_iter().filter(|name| folder.has(name)).collect::<Vec<_>>()[..] {
            [only] => only,
            [] => return Err(Diagnostic::new(format!("{} has no {}", folder.name(), FILE_NAMES.join(" or ")))),
            [first, second, ..] => {
                return Err(Diagnostic::new(format!("{} has both {first} and {second}; keep one", folder.name())));
            }
        };
        let file = folder.source(&Located { text: file_name.into(), origin: Origin::default() })?;
        let node = file.settings(folder.host)?;
        let kustomization = Rules::Strict.record(&node, |fields| Self::read(fields, file_name, is_blank(&node)))?;
        for option in kustomization.build_metadata.iter().filter(|option| !BUILD_METADATA.contains(&&***option)) {
            let known = BUILD_METADATA.join(", ");
            warn(folder.host, &option.origin, format!("`{}` is ignored; the options are {known}", option.text));
        }
        Ok(kustomization)
    }

    pub fn wants_metadata(&self, option: &str) -> bool {
        self.build_metadata.iter().any(|wanted| wanted.text == option)
    }

    fn read(fields: &mut Fields, file_name: &'static str, is_blank: bool) -> Result<Self> {
        let is_component = read_type(fields)?;
        fields.record("metadata", |metadata| {
            metadata.text("name").and(metadata.text("namespace"))?;
            metadata.pairs("labels").and(metadata.pairs("annotations"))
        })?;
        Ok(Self {
            file_name,
            origin: fields.origin.at_line(0),
            is_component,
            is_blank,
            resources: joined(fields.texts("resources")?, fields.texts("bases")?),
            components: fields.texts("components")?,
            configurations: fields.texts("configurations")?,
            crds: fields.texts("crds")?,
            openapi: fields.pairs("openapi")?,
            own_generators: joined(
                fields.records("configMapGenerator", Generator::read_config_map)?,
                fields.records("secretGenerator", Generator::read_secret)?,
            ),
            generator_options: fields.record("generatorOptions", generate::Options::read)?.unwrap_or_default(),
            charts: Chart::read_all(fields)?,
            generators: fields.texts("generators")?,
            patches_strategic_merge: fields.texts("patchesStrategicMerge")?,
            patches: fields.records("patches", Patch::read)?,
            namespace: fields.located("namespace")?,
            name_prefix: fields.located("namePrefix")?,
            name_suffix: fields.located("nameSuffix")?,
            labels: fields.records("labels", Labels::read)?,
            common_labels: fields.pairs("commonLabels")?,
            common_annotations: fields.pairs("commonAnnotations")?,
            patches_json6902: fields.records("patchesJson6902", Patch::read)?,
            replicas: fields.records("replicas", Replicas::read)?,
            images: joined(fields.records("images", Image::read)?, fields.records("imageTags", Image::read)?),
            replacements: fields.records("replacements", replace::Entry::read)?,
            transformers: fields.texts("transformers")?,
            validators: fields.texts("validators")?,
            vars: fields.records("vars", Var::read)?,
            order: fields.record("sortOptions", Order::read)?,
            build_metadata: fields.texts("buildMetadata")?,
        })
    }
}

/// Checks `kind` and `apiVersion`, and says whether this is a component.
fn read_type(fields: &mut Fields) -> Result<bool> {
    let (kind, api_version) = (fields.located("kind")?, fields.located("apiVersion")?);
    let expected = match &*kind {
        "" | "Kustomization" => "kustomize.config.k8s.io/v1beta1",
        "Component" => "kustomize.config.k8s.io/v1alpha1",
        other => return Err(kind.error(format!("`kind` must be Kustomization or Component, not {other}"))),
    };
    if !api_version.is_empty() && api_version.text != expected {
        return Err(api_version.error(format!("`apiVersion` must be {expected} for this kind")));
    }
    Ok(kind.text == "Component")
}

fn is_blank(kustomization: &Node) -> bool {
    let says_nothing = |Entry { key, value, .. }: &Entry| match key.as_str() {
        "kind" | "apiVersion" => true,
        "bases" | "imageTags" | "helmChartInflationGenerator" => crate::scalars::is_empty(value),
        _ => value.is_null() || value.as_str() == Some(""),
    };
    kustomization.as_map().is_none_or(|map| map.entries.iter().all(says_nothing))
}

fn joined<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
    first.extend(second);
    first
}
