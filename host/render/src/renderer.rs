//! The way in: renders an Application's sources, and keeps their secrets out of what it reports.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use blake3::Hash;
use holdfast_api::Grant;
use holdfast_objects::{Reason, Refusal, Rendered};
use holdfast_source::SharedTree;

use crate::{
    Bundle, Context, Description, Interfaces, Level, Lifetime, Limits, Message, Pipeline, Plugin, Reads, StageReport,
    cache::Cache,
    mounts::Mounts,
    plugins::Plugins,
    run::{Run, Sources},
    sandbox::Sandbox,
    secrecy::{self, Finished},
};

pub struct Options {
    pub bundle: Bundle,
    pub plugin_dir: Option<PathBuf>,
    /// For renders and compiled plugins. Without one they are kept in memory only.
    pub cache_dir: Option<PathBuf>,
    pub max_cache_bytes: u64,
    pub limits: Limits,
    pub lifetime: Lifetime,
    /// For bundled plugins and those in files, by name; `*` is all of them.
    pub grants: Vec<(String, Grant)>,
    /// Do not withhold the messages of stages that hold secrets.
    pub shows_secrets: bool,
    /// Whether anyone will use an object's redactor, which may cost a second run.
    pub needs_redactors: bool,
    /// Fill in [`Rendering::stages`].
    pub explains: bool,
}

impl Options {
    pub fn new(bundle: Bundle, lifetime: Lifetime) -> Self {
        Self {
            bundle,
            plugin_dir: None,
            cache_dir: None,
            max_cache_bytes: 1 << 30,
            limits: Limits::default(),
            lifetime,
            grants: Vec::new(),
            shows_secrets: false,
            needs_redactors: true,
            explains: false,
        }
    }
}

/// One source to render.
#[derive(Clone)]
pub struct Job {
    pub tree: SharedTree,
    pub pipeline: Arc<Pipeline>,
    pub context: Arc<Context>,
    pub allow_empty: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UseCache {
    Yes,
    /// Run every stage, and leave the cache as it is.
    No,
    /// Run every stage, and replace what the cache holds.
    Overwrite,
}

#[derive(Clone)]
pub struct Rendering {
    pub result: Result<Rendered, Refusal>,
    /// Of a refused render too, as far as it got.
    pub reads: Reads,
    /// The plugins that it used.
    pub plugins: Vec<Hash>,
    pub messages: Vec<Message>,
    /// The names of the SecretStores that it asked.
    pub stores: BTreeSet<String>,
    /// When the first thing that it made from the seed expires, in seconds since 1970.
    pub expires: Option<u64>,
    pub stages: Vec<StageReport>,
}

impl Rendering {
    /// For one that did not get as far as a plugin.
    pub fn refused(refusal: Refusal) -> Self {
        let (reads, plugins, messages, stores, expires, stages) = Default::default();
        Self { result: Err(refusal), reads, plugins, messages, stores, expires, stages }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub stages_run: u64,
    pub cache_hits: u64,
}

pub struct Renderer(Arc<Machinery>);

/// What all runs share.
pub(crate) struct Machinery {
    pub options: Options,
    pub plugins: Plugins,
    pub cache: Cache,
    /// For tainted stages, in memory only.
    private_cache: Cache,
    /// Started on the first cache miss.
    sandbox: OnceLock<Result<Sandbox, Refusal>>,
    pub stages_run: AtomicU64,
    pub cache_hits: AtomicU64,
}

impl Machinery {
    pub fn cache_for(&self, is_tainted: bool) -> &Cache {
        if is_tainted { &self.private_cache } else { &self.cache }
    }

    pub fn sandbox(&self) -> Result<&Sandbox, Refusal> {
        let Options { limits, lifetime, cache_dir, .. } = &self.options;
        let start = || {
            Sandbox::new(*limits, *lifetime, cache_dir.as_ref().map(|dir| dir.join("compiled")))
                .map_err(|why| Reason::HostCallFailed.because(format!("cannot start the sandbox: {why:#}")))
        };
        self.sandbox.get_or_init(start).as_ref().map_err(Clone::clone)
    }
}

impl Renderer {
    pub fn new(options: Options) -> Self {
        Self(Arc::new(Machinery {
            plugins: Plugins::new(&options),
            cache: Cache::new(options.cache_dir.as_ref().map(|dir| dir.join("renders")), options.max_cache_bytes),
            private_cache: Cache::new(None, 0),
            options,
            sandbox: OnceLock::new(),
            stages_run: AtomicU64::new(0),
            cache_hits: AtomicU64::new(0),
        }))
    }

    pub fn counts(&self) -> Counts {
        Counts { stages_run: self.0.stages_run.load(Relaxed), cache_hits: self.0.cache_hits.load(Relaxed) }
    }

    pub fn limits(&self) -> Limits {
        self.0.options.limits
    }

    /// A plugin by the name that a pipeline would give.
    pub fn plugin(&self, name: &str) -> Result<Plugin, Refusal> {
        self.0.plugins.find(name)
    }

    /// Compiles a plugin if need be, and says what it is.
    pub fn describe(&self, plugin: &Plugin) -> Result<(Description, Interfaces), Refusal> {
        let sandbox = self.0.sandbox()?;
        let loaded = plugin.code.load(sandbox)?;
        Ok((loaded.description.clone(), sandbox.interfaces(&loaded)))
    }

    pub fn render(&self, job: &Job, use_cache: UseCache) -> Rendering {
        self.render_sources(&[Some(job.clone())], use_cache)
    }

    /// There is no job for a source that only lends its files to the others.
    pub fn render_sources(&self, jobs: &[Option<Job>], use_cache: UseCache) -> Rendering {
        let (mut reads, mut plugins, mut messages, mut stores) =
            (Reads::default(), Vec::new(), Vec::new(), BTreeSet::new());
        let (mut parts, mut expires, mut stages) = (Vec::new(), None, Vec::new());
        for (source, job) in jobs.iter().enumerate().filter_map(|(source, job)| Some((source, job.as_ref()?))) {
            let Finished { result, trace, fetched } = self.finish(job, use_cache);
            reads.stages.extend(trace.reads.into_iter().map(|questions| (source, questions)));
            plugins.extend(trace.plugins);
            stages.extend(trace.stages);
            messages.extend(trace.messages);
            stores.extend(fetched.stores());
            expires = expires.into_iter().chain(trace.expires).min();
            let in_source = |refusal: Refusal| refusal.reason.because(format!("sources[{source}]: {refusal}"));
            parts.push(if jobs.len() > 1 { result.map_err(in_source) } else { result });
        }
        // A hit names an inner stage's plugin once, and a miss twice.
        plugins.sort_unstable_by_key(|digest| *digest.as_bytes());
        plugins.dedup();
        let result = parts.into_iter().collect::<Result<Vec<_>, _>>().map(|parts| {
            let (rendered, replaced) = Rendered::merge(parts);
            let warning =
                |id| Message { level: Level::Warning, text: format!("{id} is in several sources; the last one wins") };
            messages.extend(replaced.into_iter().map(warning));
            rendered
        });
        Rendering { result, reads, plugins, messages, stores, expires, stages }
    }

    fn finish(&self, job: &Job, use_cache: UseCache) -> Finished {
        let _span = tracing::info_span!("render", app = job.context.app_name).entered();
        let sources = Arc::new(Sources { tree: Mounts::new(job.tree.clone()), pins: <_>::default() });
        let run = |is_rehearsal| {
            let (machinery, job, sources) = (self.0.clone(), job.clone(), sources.clone());
            let run = Arc::new(Run {
                machinery,
                job,
                sources,
                use_cache,
                is_rehearsal,
                fetched: <_>::default(),
                trace: <_>::default(),
            });
            let result = run.pipeline();
            let trace = std::mem::take(&mut *run.trace.lock());
            Finished { result, trace, fetched: run.fetched.take() }
        };
        if job.context.is_preview {
            return run(true);
        }
        let (mut real, options) = (run(false), &self.0.options);
        let hides = !options.shows_secrets && (options.needs_redactors || real.result.is_err() || real.withholds());
        let rehearsal = (real.trace.lacks_remote || (real.trace.can_be_rehearsed && hides)).then(|| run(true));
        if real.trace.lacks_remote {
            real = run(false);
        }
        if hides { secrecy::conceal(real, rehearsal, &sources.tree) } else { real }
    }
}
