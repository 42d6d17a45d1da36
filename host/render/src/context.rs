//! What a plugin may ask about its Application, Argo CD's variables included.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::{DeclaredPlugins, Live, Remotes, Secrets, Seeds, Stage, Variable};

type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

pub struct Context {
    pub app_name: String,
    /// The Application's own namespace.
    pub tenant: String,
    pub namespace: Option<String>,
    pub project: String,
    /// Without its password.
    pub repo_url: String,
    pub path: String,
    pub target_revision: String,
    /// The CLI opens the repository only if a plugin asks.
    pub revision: Lazy<Option<String>>,
    pub cluster: ClusterFacts,
    pub plugins: Option<Arc<dyn DeclaredPlugins>>,
    pub secrets: Option<Arc<dyn Secrets>>,
    pub remotes: Option<Arc<dyn Remotes>>,
    pub live: Option<Arc<dyn Live>>,
    pub seeds: Option<Arc<dyn Seeds>>,
    /// The render uses no secret and is only for showing: placeholders stay, and other secrets get stand-ins.
    pub is_preview: bool,
}

#[derive(Clone, Debug)]
pub struct ClusterFacts {
    pub version: Option<String>,
    /// `Err` says why the list would be incomplete. A plugin must not take a missing API for an absent one.
    pub api_versions: Result<Option<Arc<[String]>>, String>,
}

impl Default for ClusterFacts {
    fn default() -> Self {
        Self { version: None, api_versions: Ok(None) }
    }
}

impl Context {
    pub fn new(app_name: &str, spec: &holdfast_api::ApplicationSpec, source: &holdfast_api::Source) -> Self {
        Self {
            app_name: app_name.to_owned(),
            tenant: String::new(),
            namespace: Some(spec.destination.namespace.clone()).filter(|namespace| !namespace.is_empty()),
            project: if spec.project.is_empty() { "default".to_owned() } else { spec.project.clone() },
            repo_url: holdfast_source::redact_url(&source.repo_url),
            path: source.path.clone(),
            target_revision: source.target_revision.clone(),
            revision: LazyLock::new(Box::new(|| None)),
            cluster: ClusterFacts::default(),
            plugins: None,
            secrets: None,
            remotes: None,
            live: None,
            seeds: None,
            is_preview: false,
        }
    }

    pub fn at(self, revision: impl FnOnce() -> Option<String> + Send + 'static) -> Self {
        Self { revision: LazyLock::new(Box::new(revision)), ..self }
    }

    /// A declared variable answers to its own name and to that name after `ARGOCD_ENV_`.
    pub(crate) fn variable(&self, stage: &Stage, name: &str) -> Result<Option<String>, String> {
        let declared = stage.variables.get(name).or_else(|| stage.variables.get(name.strip_prefix("ARGOCD_ENV_")?));
        match declared {
            Some(Variable::Literal(value)) => Ok(Some(value.clone())),
            Some(Variable::Template(value)) => self.fill(stage, value).map(Some),
            None => self.argo_variable(stage, name),
        }
    }

    fn argo_variable(&self, stage: &Stage, name: &str) -> Result<Option<String>, String> {
        let revision = |length| self.revision.as_ref().map(|commit| commit.chars().take(length).collect());
        Ok(match name {
            "ARGOCD_APP_NAME" => Some(self.app_name.clone()),
            "ARGOCD_APP_NAMESPACE" => self.namespace.clone(),
            "ARGOCD_APP_REVISION" => revision(usize::MAX),
            "ARGOCD_APP_REVISION_SHORT" => revision(7),
            "ARGOCD_APP_REVISION_SHORT_8" => revision(8),
            "ARGOCD_APP_SOURCE_PATH" => Some(self.path.clone()),
            "ARGOCD_APP_SOURCE_REPO_URL" => Some(self.repo_url.clone()),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => Some(self.target_revision.clone()),
            "ARGOCD_APP_PROJECT_NAME" => Some(self.project.clone()),
            "ARGOCD_APP_PARAMETERS" => Some(argo_parameters(&stage.params)),
            "KUBE_VERSION" => self.cluster.version.clone(),
            "KUBE_API_VERSIONS" => self.cluster.api_versions.clone()?.map(|versions| versions.join(",")),
            _ => None,
        })
    }

    /// Replaces Argo CD's variables in a declared value, as Argo CD does. Any other `$` stays.
    fn fill(&self, stage: &Stage, template: &str) -> Result<String, String> {
        let mut pieces = template.split('$');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        let mut escaped = false;
        for piece in pieces {
            let braced = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            let (name, rest) = braced.unwrap_or_else(|| piece.split_at(end));
            match self.argo_variable(stage, name)? {
                Some(_) if escaped => filled.push_str(piece),
                Some(value) => filled.extend([&value, rest]),
                None if name.starts_with("ARGOCD_APP_") && !escaped => {
                    return Err(format!("a variable's value names ${name}, which is not known here"));
                }
                None => filled.extend(["$", piece]),
            }
            escaped = piece.is_empty() && !escaped;
        }
        Ok(filled)
    }
}

fn argo_parameters(params: &str) -> String {
    let params: serde_json::Map<_, _> = serde_json::from_str(params).unwrap_or_default();
    let entry = |(name, value): (String, Value)| match value {
        Value::Array(_) => json!({"name": name, "array": value}),
        Value::Object(_) => json!({"name": name, "map": value}),
        Value::String(_) => json!({"name": name, "string": value}),
        other => json!({"name": name, "string": other.to_string()}),
    };
    params.into_iter().map(entry).collect::<Value>().to_string()
}
