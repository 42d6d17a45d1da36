//! The objects of `apiVersion: builtin` that `generators`, `transformers` and `validators` list.

use holdfast_sdk::{Diagnostic, Map, Node};

use super::{Affix, Image, Namespace, Replicas, add_pairs, images, value_add};
use crate::{
    Result,
    field_spec::FieldSpec,
    fields::{Fields, Rules},
    folder::Folder,
    generate::{self, Generator, helm::Chart},
    id::or,
    led_from,
    overlay::Site,
    patch::{self, Patch},
    provenance::Author,
    replace,
    resource::Resource,
    resources::Resources,
    scalars::{self, string_at},
};

pub fn generate(config: Resource, site: Site, resources: &mut Resources) -> Result<()> {
    let author = Author::config(site, &config);
    with_fields(config.clone(), site.folder, |fields| {
        let mut generator = match config.id.gvk.kind.as_str() {
            "ConfigMapGenerator" => Generator::read_config_map(fields)?,
            "SecretGenerator" => Generator::read_secret(fields)?,
            "IAMPolicyGenerator" => {
                let mut account = service_account(fields)?;
                author.generated(&mut account)?;
                return resources.add_objects(vec![account]);
            }
            "HelmChartInflationGenerator" => {
                return Chart::read_builtin(fields)?.run(site.folder, "", &author, resources);
            }
            other => return Err(Diagnostic::new(format!("there is no builtin generator {other}"))),
        };
        generator.name = or(&generator.name, &config.id.name).into();
        generator.namespace = or(&generator.namespace, &config.id.namespace).into();
        generator.run(site.folder, &generate::Options::default(), &author, resources)
    })
}

pub fn transform(config: Resource, site: Site, resources: &mut Resources) -> Result<()> {
    let author = Author::config(site, &config);
    run(config, site.folder, resources)?;
    author.transformed(resources)
}

/// A validator is a transformer that must change nothing, though it may add the label `validated-by`.
pub fn validate(config: Resource, site: Site, resources: &mut Resources) -> Result<()> {
    let origin = config.node.origin.clone();
    let before: Vec<_> = resources.iter().map(|(_, resource)| resource.node.clone()).collect();
    run(config, site.folder, resources)?;
    let after = resources.iter().map(|(_, resource)| {
        let mut object = resource.node.clone();
        if let Some(metadata) = object.get_mut("metadata").and_then(Node::as_map_mut)
            && let Some(labels) = metadata.get_mut("labels").and_then(Node::as_map_mut)
            && labels.remove("validated-by").is_some()
            && labels.is_empty()
        {
            metadata.remove("labels");
        }
        object
    });
    if after.eq(before) { Ok(()) } else { Err(origin.error("a validator must not change the objects")) }
}

fn run(config: Resource, folder: &Folder, resources: &mut Resources) -> Result<()> {
    let id = config.id.clone();
    let specs = |fields: &mut Fields| fields.records("fieldSpecs", FieldSpec::read);
    with_fields(config, folder, |fields| match id.gvk.kind.as_str() {
        "AnnotationsTransformer" => add_pairs(resources, &fields.pairs("annotations")?, &specs(fields)?),
        "LabelTransformer" => add_pairs(resources, &fields.pairs("labels")?, &specs(fields)?),
        "NamespaceTransformer" => Namespace::read(id.namespace.clone(), fields)?.apply(resources),
        "PrefixTransformer" => add_affix(Affix::Prefix, fields, resources),
        "SuffixTransformer" => add_affix(Affix::Suffix, fields, resources),
        "PrefixSuffixTransformer" => {
            add_affix(Affix::Prefix, fields, resources).and_then(|()| add_affix(Affix::Suffix, fields, resources))
        }
        "ImageTagTransformer" => {
            let image = fields.record("imageTag", Image::read)?.unwrap_or_default();
            images::apply(resources, &[image], &specs(fields)?)
        }
        "ReplicaCountTransformer" => {
            fields.record("replica", Replicas::read)?.unwrap_or_default().apply(resources, &specs(fields)?)
        }
        "PatchTransformer" => Patch::read(fields)?.apply(folder, resources),
        "PatchJson6902Transformer" => Patch::read_json6902(fields)?.apply_as_json6902(folder, resources),
        "PatchStrategicMergeTransformer" => {
            let mut patches = fields.texts("paths")?;
            patches.push(fields.located("patches")?);
            patch::merge_each(&patches, folder, resources)
        }
        "ReplacementTransformer" => {
            replace::apply(&fields.records("replacements", replace::Entry::read)?, folder, resources)
        }
        "ValueAddTransformer" => value_add::apply(fields, folder, resources),
        "HashTransformer" => generate::add_hashes(resources),
        other => Err(Diagnostic::new(format!("there is no builtin transformer {other}"))),
    })
}

fn with_fields(mut config: Resource, folder: &Folder, run: impl FnOnce(&mut Fields) -> Result<()>) -> Result<()> {
    if config.id.gvk.api_version() != "builtin" {
        return Err(config.node.error(format!(
            "{} is an exec or container function, and those never run here; write it as a WASM plugin and add that \
             to the Application's `plugins`",
            config.id
        )));
    }
    scalars::for_kubernetes(&mut config.node)?;
    config.node.map_at(&[])?.entries.retain(|entry| !["apiVersion", "kind", "metadata"].contains(&entry.key.as_str()));
    let result = Rules::Lenient(folder.host).record(&config.node, run);
    result.map_err(|fault| led_from(fault, "while applying", &config.node.origin))
}

fn add_affix(affix: Affix, fields: &mut Fields, resources: &mut Resources) -> Result<()> {
    if fields.get("fieldSpecs").is_none() {
        return Err(Diagnostic::new("the transformer has no `fieldSpecs`"));
    }
    let text = fields.text(if affix == Affix::Prefix { "prefix" } else { "suffix" })?;
    affix.add(resources, &text, &fields.records("fieldSpecs", FieldSpec::read)?)
}

/// A ServiceAccount that is bound to one of Google Cloud's.
fn service_account(fields: &mut Fields) -> Result<Node> {
    let cloud = fields.located("cloud")?;
    if cloud.text != "gke" {
        return Err(cloud.error("`cloud` must be gke"));
    }
    let mut pair = |record, second| {
        fields.record(record, |inner| Ok((inner.text("name")?, inner.text(second)?))).map(Option::unwrap_or_default)
    };
    let (name, namespace) = pair("kubernetesService", "namespace")?;
    let (account, project) = pair("serviceAccount", "projectId")?;
    let string = |text: &str| string_at(text, fields.origin);
    let address = string(&format!("{account}@{project}.iam.gserviceaccount.com"));
    let annotations = Map::from_iter([("iam.gke.io/gcp-service-account", address)]);
    let mut metadata = Map::from_iter([("name", string(&name)), ("annotations", annotations.into())]);
    if !namespace.is_empty() {
        metadata.insert("namespace", string(&namespace));
    }
    let object = [("apiVersion", string("v1")), ("kind", string("ServiceAccount")), ("metadata", metadata.into())];
    Ok(Node::from(Map::from_iter(object)).with_origin(fields.origin.clone()))
}
