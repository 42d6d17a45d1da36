//! One folder of `fixtures/`, as a job for the renderer.

use std::{collections::BTreeMap, fs, io, path::Path, sync::Arc};

use anyhow::{Context as _, bail};
use holdfast_api::{ApplicationSpec, Params, Source, Stage};
use holdfast_manifest::yaml;
use holdfast_objects::Refusal;
use holdfast_render::{
    ClusterFacts, ConfigMaps, Context, Data, DeclaredPlugins, Job, Live, Lookup, Pipeline, Plugin, Secrets, Seed,
    Variable,
};
use holdfast_source::Folder;
use serde_json::Value;

/// Made at the start of 2025.
const SEED: Seed = Seed { bytes: [1; 32], made_at: 1_735_689_600, is_renewing: false };

/// `fixture.yaml`.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Fixture {
    params: Params,
    env: BTreeMap<String, String>,
    /// The stages that run before the plugin.
    input: Vec<Stage>,
    /// The Application's folder in `files/`.
    path: String,
    app_name: Option<String>,
    namespace: Option<String>,
    revision: Option<String>,
    kube_version: Option<String>,
    api_versions: Option<Vec<String>>,
    allow_empty: bool,
    /// By path, in every store.
    secrets: BTreeMap<String, Data>,
    live: Vec<Value>,
}

/// The plugin under test. It goes by its own name, so that messages and its seed do not depend on its file's.
pub struct Subject {
    pub name: String,
    pub plugin: Plugin,
}

impl DeclaredPlugins for Subject {
    fn find(&self, name: &str) -> Option<Result<Plugin, Refusal>> {
        (name == self.name).then(|| Ok(self.plugin.clone()))
    }
}

pub fn job(dir: &Path, subject: Arc<Subject>) -> anyhow::Result<Job> {
    let fixture = Arc::new(Fixture::read(&dir.join("fixture.yaml"))?);
    let stage = Stage { name: subject.name.clone(), params: fixture.params.clone(), ..Stage::default() };
    let plugins = [&fixture.input[..], &[stage]].concat();
    let source = Source { path: fixture.path.clone(), plugins, ..Source::default() };
    let mut pipeline = Pipeline::of(&source, &ConfigMaps::new()).map_err(|why| anyhow::anyhow!("{why}"))?;
    let variables = fixture.env.iter().map(|(name, value)| (name.clone(), Variable::Literal(value.clone())));
    pipeline.stages.last_mut().expect("the plugin is a stage").variables.extend(variables);

    let revision = fixture.revision.clone();
    let context = Context {
        namespace: Some(fixture.namespace.as_deref().unwrap_or("default").to_owned()),
        cluster: ClusterFacts {
            version: fixture.kube_version.clone(),
            api_versions: Ok(fixture.api_versions.clone().map(Into::into)),
        },
        plugins: Some(subject),
        secrets: Some(fixture.clone()),
        live: Some(fixture.clone()),
        seeds: Some(Arc::new(SEED)),
        ..Context::new(fixture.app_name.as_deref().unwrap_or("test"), &ApplicationSpec::default(), &source)
            .at(move || revision)
    };
    let files = dir.join("files");
    // Git keeps no empty folder, so a fixture may lack it.
    fs::create_dir_all(&files).with_context(|| format!("cannot make {}", files.display()))?;
    let tree = Arc::new(Folder::open(&files)?);
    Ok(Job { tree, pipeline: pipeline.into(), context: context.into(), allow_empty: fixture.allow_empty })
}

impl Fixture {
    fn read(file: &Path) -> anyhow::Result<Self> {
        let name = file.display().to_string();
        let text = match fs::read_to_string(file) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => String::new(),
            other => other.with_context(|| format!("cannot read {name}"))?,
        };
        match yaml::parse(&name, &text)?.as_slice() {
            [] => Ok(Self::default()),
            [document] => Ok(document.deserialize_into()?),
            [_, second, ..] => bail!(second.error("a fixture is one document")),
        }
    }

    fn of_kind(&self, api_version: &str, kind: &str) -> impl Iterator<Item = &Value> {
        self.live.iter().filter(move |object| object["apiVersion"] == api_version && object["kind"] == kind)
    }
}

impl Secrets for Fixture {
    fn read(&self, _: &str, path: &str, _: Option<&str>) -> Result<Option<Data>, String> {
        Ok(self.secrets.get(path).cloned())
    }

    fn decrypt(&self, _: &str, _: &[u8]) -> Result<Option<Vec<u8>>, String> {
        Ok(None)
    }

    fn beside(&self, _: &str) -> Result<Option<Data>, String> {
        Ok(None)
    }
}

impl Live for Fixture {
    fn is_namespaced(&self, api_version: &str, kind: &str) -> Result<Option<bool>, String> {
        Ok(self.of_kind(api_version, kind).next().map(|object| !place(object).0.is_empty()))
    }

    fn read(&self, Lookup { api_version, kind, namespace, name }: &Lookup) -> Result<Vec<Value>, String> {
        let is_wanted = |object: &&Value| {
            let (its_namespace, its_name) = place(object);
            (namespace.is_empty() || namespace == its_namespace) && name.as_ref().is_none_or(|name| name == its_name)
        };
        let mut found: Vec<_> = self.of_kind(api_version, kind).filter(is_wanted).collect();
        found.sort_by_key(|&object| place(object));
        Ok(found.into_iter().cloned().collect())
    }
}

/// An object's namespace and name.
fn place(object: &Value) -> (&str, &str) {
    ["namespace", "name"].map(|key| object["metadata"][key].as_str().unwrap_or_default()).into()
}
