//! `holdfast render --argocd`: what argocd-cmp-server asks of a config management plugin.

use std::{
    collections::BTreeMap,
    env,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context as _, anyhow, ensure};
use holdfast_api::{ApplicationSpec, ArgoParameter, ConfigMapRef, Destination, EnvFrom, Source};
use holdfast_render::Context;

use crate::local::{Subject, root};

/// The server unpacks each request's copy of the repository in a folder of its own below this one.
const WORK_FOLDER: &str = "_cmp_server";

const APP_NAME: &str = "ARGOCD_APP_NAME";
const SOURCE_PATH: &str = "ARGOCD_APP_SOURCE_PATH";

/// The variables that are set and not empty, and all of `plugin.env`.
pub struct Call(BTreeMap<String, String>);

impl Call {
    pub fn from_environment() -> anyhow::Result<Self> {
        let all =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let this = Self(all.filter(|(name, value)| !value.is_empty() || name.starts_with("ARGOCD_ENV_")).collect());
        ensure!(this.0.contains_key(APP_NAME), "--argocd is for Argo CD, which sets {APP_NAME}; name a folder instead");
        Ok(this)
    }

    fn get(&self, name: &str) -> String {
        self.0.get(name).cloned().unwrap_or_default()
    }

    /// The Application, and the root of its repository.
    pub fn subject(&self) -> anyhow::Result<(Subject, PathBuf)> {
        let parameters = self.0.get("ARGOCD_APP_PARAMETERS").map_or("null", String::as_str);
        let parameters: Option<Vec<ArgoParameter>> =
            serde_json::from_str(parameters).context("ARGOCD_APP_PARAMETERS")?;
        let mut plugins = holdfast_argo::stages_of_own_plugin(&parameters.unwrap_or_default())
            .map_err(|why| anyhow!("plugin.parameters: {why}"))?;
        for stage in &mut plugins {
            // The Application's author does not choose what runs beside the sidecar's credentials.
            let is_file = stage.name.contains('/') || stage.name.ends_with(".wasm");
            ensure!(!is_file, "{:?} is a file; name a bundled plugin, or one in --plugin-dir", stage.name);
            // By way of a ConfigMap, whose values are taken as they are: Argo CD has expanded them already.
            stage.env_from.insert(0, EnvFrom { config_map_ref: ConfigMapRef { name: String::new(), optional: false } });
        }
        let declared =
            self.0.iter().filter_map(|(name, value)| Some((name.strip_prefix("ARGOCD_ENV_")?, value.clone())));
        let variables = declared.chain([(APP_NAME, self.get(APP_NAME))]).map(|(name, value)| (name.to_owned(), value));

        let here = env::current_dir()?;
        let (root, path) = root::split(&here, Some(repository_root(&here, &self.get(SOURCE_PATH))?))?;
        let source = Source {
            repo_url: self.get("ARGOCD_APP_SOURCE_REPO_URL"),
            target_revision: self.get("ARGOCD_APP_SOURCE_TARGET_REVISION"),
            path,
            plugins,
            ..Source::default()
        };
        let spec = ApplicationSpec {
            source: Some(source),
            destination: Destination { namespace: self.get("ARGOCD_APP_NAMESPACE"), ..Destination::default() },
            project: self.get("ARGOCD_APP_PROJECT_NAME"),
            ..ApplicationSpec::default()
        };
        // Outside Argo CD's namespace it is NAMESPACE_NAME, and Helm's release is NAME.
        let name = self.get(APP_NAME).rsplit('_').next().unwrap_or_default().to_owned();
        let config_maps = Arc::new([(String::new(), variables.collect())].into());
        Ok((Subject { name, spec, config_maps, ..Subject::default() }, root))
    }

    /// Adds what only Argo CD knows, since there is neither a cluster nor a `.git` to ask.
    pub fn inform(&self, mut context: Context) -> Context {
        context.path = self.get(SOURCE_PATH);
        if let Some(version) = self.0.get("KUBE_VERSION") {
            context.cluster.version = Some(version.trim_start_matches('v').to_owned());
        }
        let apis = self.0.get("KUBE_API_VERSIONS").map(|list| list.split(',').map(str::to_owned).collect());
        context.cluster.api_versions = Ok(apis);
        let revision = self.0.get("ARGOCD_APP_REVISION").cloned();
        context.at(move || revision)
    }
}

/// The server's folder comes first, since the path may be a link, or only a part of the repository may have been sent.
fn repository_root<'a>(here: &'a Path, source_path: &str) -> anyhow::Result<&'a Path> {
    let unpacked = here.ancestors().filter(|folder| folder.parent().is_some_and(|it| it.ends_with(WORK_FOLDER))).last();
    let path: PathBuf = Path::new(source_path).components().filter(|it| matches!(it, Component::Normal(_))).collect();
    let by_path = || here.ancestors().nth(path.iter().count()).filter(|_| here.ends_with(&path));
    unpacked.or_else(by_path).with_context(|| format!("the current folder is not {SOURCE_PATH}, {source_path:?}"))
}
