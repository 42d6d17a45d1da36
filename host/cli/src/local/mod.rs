//! Renders Applications on this machine, for `render` and `diff`.

pub mod declared;
pub mod offline;
pub mod registry_logins;
pub mod root;
pub mod secrets;

use std::{path::PathBuf, sync::Arc, time::Instant};

use anyhow::bail;
use holdfast_api::{ApplicationSpec, Grant, Source};
use holdfast_controller::{RepositorySecret, choose_credentials};
use holdfast_objects::{Reason, Refusal};
use holdfast_render::{
    ConfigMaps, Context, Job, Lifetime, Options, Pipeline, Remote, Renderer, Rendering, UseCache, Variable, with_refs,
};
use holdfast_source::{Fetcher, Provenance, SharedTree, Sources};
use k8s_openapi::api::core::v1::Secret;

use self::offline::{FetchOnce, NoCluster};
use crate::{access::Access, key_value};

#[derive(clap::Args, Default)]
pub struct Settings {
    /// A variable for every stage.
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_value)]
    pub env: Vec<(String, String)>,
    /// The cluster's version, as plugins see it when there is no cluster.
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// Look for NAME.wasm here before the bundled plugins.
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
    /// Run every plugin, and neither read nor write cached renders.
    #[arg(long)]
    no_cache: bool,
}

/// An Application, with what the controller would find beside it.
#[derive(Clone, Default)]
pub struct Subject {
    pub name: String,
    pub spec: ApplicationSpec,
    /// Deleting it deletes its objects.
    pub cascades: bool,
    /// The fields of an Argo CD Application that have no effect here.
    pub left_out: Vec<String>,
    /// What its config management plugins are taken to run.
    pub assumed: Vec<String>,
    pub is_argos: bool,
    pub config_maps: Arc<ConfigMaps>,
    pub secrets: Arc<[Secret]>,
    /// Somebody else wrote it into a cluster, so it may not reach this machine's files, network or secrets.
    pub is_tenants: bool,
}

/// One source's files.
#[derive(Clone)]
pub struct Opened {
    pub tree: SharedTree,
    /// Called only if a plugin asks.
    pub commit: Arc<dyn Fn() -> Option<String> + Send + Sync>,
}

pub struct Local {
    pub renderer: Renderer,
    sources: Arc<Sources>,
    began: Instant,
    env: Vec<(String, String)>,
    kube_version: Option<String>,
    use_cache: UseCache,
}

impl Opened {
    pub fn at(commit: String, tree: SharedTree) -> Self {
        Self { tree, commit: Arc::new(move || Some(commit.clone())) }
    }
}

impl Local {
    pub fn new(
        settings: &Settings,
        lifetime: Lifetime,
        adjust: impl FnOnce(Options) -> Options,
    ) -> anyhow::Result<Self> {
        // Or a slip of the hand would quietly run the bundled plugin in place of the user's.
        if let Some(dir) = settings.plugin_dir.as_ref().filter(|dir| !dir.is_dir()) {
            bail!("--plugin-dir {}: there is no such folder", dir.display());
        }
        let cache_dir = holdfast_render::default_cache_dir();
        let fetched = cache_dir.clone().unwrap_or_else(std::env::temp_dir).join("sources");
        let options = Options {
            plugin_dir: settings.plugin_dir.clone(),
            cache_dir,
            grants: settings.access.grants.clone(),
            ..Options::new(holdfast_bundled::PLUGINS, lifetime)
        };
        Ok(Self {
            renderer: Renderer::new(adjust(options)),
            sources: Sources::new(fetched, settings.access.policy()),
            began: Instant::now(),
            env: settings.env.clone(),
            kube_version: settings.kube_version.as_ref().map(|version| version.trim_start_matches('v').to_owned()),
            use_cache: if settings.no_cache { UseCache::No } else { UseCache::Yes },
        })
    }

    /// For when there is no cluster to protect.
    pub fn lookups_allowed(mut options: Options) -> Options {
        options.grants.push(("*".to_owned(), Grant::Cluster));
        options
    }

    /// Fetches a source at a revision, with the credentials beside the Application.
    pub fn fetch(&self, subject: &Subject, source: &Source, revision: &str) -> Result<Opened, Refusal> {
        let provenance = if subject.is_tenants { Provenance::Content } else { Provenance::Operator };
        let fetched = Remote::of(source, revision).fetch(&self.fetcher(subject), provenance, self.began);
        fetched.map(|it| Opened::at(it.commit, it.tree)).map_err(|why| Reason::SourceUnavailable.because(why))
    }

    /// `opened` has an entry for each source. `adjust` gets a context that has no cluster, seed or secrets.
    pub fn render(&self, subject: &Subject, opened: &[Opened], adjust: impl Fn(Context) -> Context) -> Rendering {
        let sources = subject.spec.all_sources();
        let named = sources.iter().zip(opened).map(|(source, opened)| (source.r#ref.as_deref(), opened.tree.clone()));
        let trees = with_refs(&named.collect::<Vec<_>>());
        let job = |source: &Source, opened: &Opened, tree| {
            declared::check_overrides(subject, source, &*opened.tree)?;
            let (commit, repository) = (opened.commit.clone(), (!subject.is_tenants).then(|| source.repo_url.clone()));
            let mut context = Context {
                remotes: Some(Arc::new(FetchOnce { fetcher: self.fetcher(subject), repository, began: self.began })),
                live: Some(Arc::new(NoCluster)),
                ..Context::new(&subject.name, &subject.spec, source).at(move || commit())
            };
            context.cluster.version.clone_from(&self.kube_version);
            let pipeline = self.pipeline(source, &subject.config_maps)?.into();
            Ok(Job { tree, pipeline, context: adjust(context).into(), allow_empty: subject.spec.allows_empty() })
        };
        let parts = sources.iter().zip(opened).zip(trees);
        let jobs =
            parts.map(|((source, opened), tree)| source.renders().then(|| job(source, opened, tree)).transpose());
        jobs.collect::<Result<Vec<_>, Refusal>>()
            .map_or_else(Rendering::refused, |jobs| self.renderer.render_sources(&jobs, self.use_cache))
    }

    fn pipeline(&self, source: &Source, config_maps: &ConfigMaps) -> Result<Pipeline, Refusal> {
        let mut plugins = source.stages().map_err(|why| Reason::InvalidSpec.because(why))?;
        // --env stands in for a ConfigMap that is not at hand.
        for stage in plugins.iter_mut().filter(|_| !self.env.is_empty()) {
            stage.env_from.iter_mut().for_each(|from| from.config_map_ref.optional = true);
            stage.env.retain(|variable| self.env.iter().all(|(name, _)| *name != variable.name));
        }
        let mut pipeline =
            Pipeline::of(&Source { path: source.path.clone(), plugins, ..Source::default() }, config_maps)?;
        for stage in &mut pipeline.stages {
            let given = self.env.iter().map(|(name, value)| (name.clone(), Variable::Literal(value.clone())));
            stage.variables.extend(given);
        }
        Ok(pipeline)
    }

    fn fetcher(&self, subject: &Subject) -> Fetcher {
        let logins: Vec<_> = subject.secrets.iter().filter_map(RepositorySecret::of).collect();
        let is_tenants = subject.is_tenants;
        self.sources.fetcher(move |url| {
            let found = choose_credentials(logins.iter(), url);
            if found.is_empty() && !is_tenants { registry_logins::credentials_for(url) } else { found }
        })
    }
}
