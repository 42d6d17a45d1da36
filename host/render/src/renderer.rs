//! Runs a pipeline, stage by stage.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use blake3::Hash;
use holdfast_manifest::packed::Packed;
use holdfast_objects::{Reason, Redactor, Refusal, Rendered, check_stage, digest};
use holdfast_source::SharedTree;

use crate::{
    Bundle, Context, Level, Lifetime, Limits, Message, Pipeline, Reads,
    cache::{Cache, Output, Questions},
    plugins::{Plugin, Plugins},
    question::{Question, SourceQuestion, World},
    sandbox::{self, Capability, Sandbox},
    secrecy::{self, Fetched},
};

/// Count this up when the host's answers or the entries' encoding change.
const CACHE_FORMAT: u32 = 1;

pub(crate) static HOST_ABI: LazyLock<Hash> =
    LazyLock::new(|| digest(&(CACHE_FORMAT, env!("CARGO_PKG_VERSION"), sandbox::CONTRACT)));

pub struct Options {
    pub bundle: Bundle,
    pub plugin_dir: Option<PathBuf>,
    /// For renders and compiled plugins. Without one they are kept in memory only.
    pub cache_dir: Option<PathBuf>,
    pub max_cache_bytes: u64,
    pub limits: Limits,
    pub lifetime: Lifetime,
    /// The names of the plugins that may read SecretStores.
    pub secret_readers: Vec<String>,
    /// Do not withhold the messages of stages that hold secrets.
    pub shows_secrets: bool,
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
            secret_readers: vec!["vault".to_owned(), "sops".to_owned()],
            shows_secrets: false,
        }
    }
}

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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub stages_run: u64,
    pub cache_hits: u64,
}

pub struct Renderer {
    options: Options,
    plugins: Plugins,
    cache: Cache,
    /// Started on the first cache miss.
    sandbox: OnceLock<Result<Sandbox, Refusal>>,
    stages_run: AtomicU64,
    cache_hits: AtomicU64,
}

/// One stage, ready to run.
struct Step<'a> {
    job: &'a Job,
    folder: &'a str,
    plugin: Arc<Plugin>,
    world: World,
    input: Option<Arc<Output>>,
    is_last: bool,
}

impl Renderer {
    pub fn new(options: Options) -> Self {
        Self {
            plugins: Plugins::new(options.bundle, options.plugin_dir.clone(), options.lifetime == Lifetime::Command),
            cache: Cache::new(options.cache_dir.as_ref().map(|dir| dir.join("renders")), options.max_cache_bytes),
            options,
            sandbox: OnceLock::new(),
            stages_run: AtomicU64::new(0),
            cache_hits: AtomicU64::new(0),
        }
    }

    pub fn counts(&self) -> Counts {
        Counts { stages_run: self.stages_run.load(Relaxed), cache_hits: self.cache_hits.load(Relaxed) }
    }

    pub fn render(&self, job: &Job, use_cache: UseCache) -> Rendering {
        let mut trace = Trace::default();
        let result = self.pipeline(job, use_cache, &mut trace);
        Rendering {
            result,
            reads: trace.reads,
            plugins: trace.plugins,
            messages: trace.messages,
            stores: trace.fetched.stores(),
        }
    }

    fn pipeline(&self, job: &Job, use_cache: UseCache, trace: &mut Trace) -> Result<Rendered, Refusal> {
        // As written, not as resolved: pointing a link at another folder is a change of source.
        let path = job.pipeline.path.trim_start_matches('/').to_owned();
        trace.reads.stages.push([Question::Source(SourceQuestion::Stat(path))].into());
        let folder = &job.pipeline.folder(&*job.tree)?;
        let stages = match job.pipeline.stages.as_slice() {
            [] => {
                trace.reads.stages.push(Pipeline::detection_questions(folder));
                vec![Pipeline::detect(&*job.tree, folder)?]
            }
            declared => declared.to_vec(),
        };

        let (count, mut output) = (stages.len(), None);
        for (at, stage) in stages.into_iter().enumerate() {
            let stage = Arc::new(stage);
            let in_stage = |refusal: Refusal| refusal.reason.because(format!("{}: {refusal}", stage.plugin));
            let plugin = self.plugins.find(&stage.plugin).map_err(in_stage)?;
            trace.plugins.push(plugin.digest);
            let world = World {
                tree: job.tree.clone(),
                context: job.context.clone(),
                stage: stage.clone(),
                grants: if self.options.secret_readers.contains(&stage.plugin) { &[Capability::Secrets] } else { &[] },
                fetched: trace.fetched.clone(),
                is_tainted: trace.public.is_some(),
                shows_secrets: self.options.shows_secrets,
            };
            let step = Step { job, folder, plugin, world, input: output, is_last: at + 1 == count };
            output = Some(self.stage(&step, use_cache, trace).map_err(in_stage)?);
        }
        let output = output.expect("a pipeline has a stage");
        let rendered = output.rendered(job.allow_empty)?;
        Ok(trace
            .redactor(&output, Some(&rendered))
            .map_or(rendered.clone(), |redactor| rendered.tainted(&Arc::new(redactor))))
    }

    fn stage(&self, step: &Step, use_cache: UseCache, trace: &mut Trace) -> Result<Arc<Output>, Refusal> {
        if use_cache == UseCache::No || step.world.is_tainted {
            return self.run(step, None, trace);
        }
        let input = step.input.as_ref().map(|input| input.digest());
        let key =
            digest(&(*HOST_ABI, step.plugin.digest, step.world.grants, &step.world.stage.params, step.folder, input));
        if use_cache == UseCache::Overwrite {
            return self.run(step, Some(&key), trace);
        }
        // Whoever waited here finds the entry that the one before it stored.
        self.cache.alone(digest(&(key, &step.world.stage.variables)), || match self.cache.find(&key, &step.world) {
            Some((questions, output)) => {
                self.cache_hits.fetch_add(1, Relaxed);
                trace.reads.stages.push(questions);
                trace.messages.extend(output.messages.iter().cloned());
                // It may have been stored by a pipeline in which it was not last, and so checked less.
                if step.is_last {
                    output.rendered(step.job.allow_empty)?;
                }
                Ok(output)
            }
            None => self.run(step, Some(&key), trace),
        })
    }

    /// Runs the plugin, validates its output and, given a key, stores it.
    fn run(&self, step: &Step, key: Option<&Hash>, trace: &mut Trace) -> Result<Arc<Output>, Refusal> {
        let sandbox = self.sandbox()?;
        let plugin = step.plugin.load(sandbox)?;
        plugin.check_grants(step.world.grants)?;
        let (input, started) = (step.input.as_ref().map(|input| input.objects.as_slice()), Instant::now());
        let finished = sandbox.render(&plugin, &step.world, step.folder, input);
        self.stages_run.fetch_add(1, Relaxed);
        let (app, name) = (&step.job.context.app_name, &step.world.stage.plugin);
        tracing::info!(app, plugin = name, micros = started.elapsed().as_micros() as u64, "ran plugin");

        let questions: Questions = finished.answers.keys().cloned().collect();
        trace.reads.stages.push(questions.clone());
        trace.messages.extend(finished.messages.iter().cloned());
        let output = Arc::new(Output::new(finished.result?, finished.messages));
        if finished.is_tainted && trace.public.is_none() {
            trace.public =
                Some(input.map_or_else(|| secrecy::sources_of(&output.objects, &*step.job.tree), <[_]>::to_vec));
        }
        if let Some(input) = input.filter(|_| plugin.keeps_objects) {
            check_kept(input, &output)?;
        }
        let allow_empty = step.job.allow_empty;
        let checked = if step.is_last {
            output.rendered(allow_empty).map(drop)
        } else {
            check_stage(&output.objects, allow_empty)
        };
        checked.map_err(|refusal| match trace.redactor(&output, None).filter(|_| !self.options.shows_secrets) {
            Some(redactor) => refusal.reason.because(redactor.mask(&refusal.message)),
            None => with_warnings(refusal, &output.messages),
        })?;
        if let Some(key) = key.filter(|_| !output.objects.is_empty() && !finished.asked_for_secrets) {
            self.cache.store(key, &questions, &finished.answers, &output);
        }
        Ok(output)
    }

    fn sandbox(&self) -> Result<&Sandbox, Refusal> {
        let Options { limits, lifetime, cache_dir, .. } = &self.options;
        let start = || {
            Sandbox::new(*limits, *lifetime, cache_dir.as_ref().map(|dir| dir.join("compiled")))
                .map_err(|why| Reason::HostCallFailed.because(format!("cannot start the sandbox: {why:#}")))
        };
        self.sandbox.get_or_init(start).as_ref().map_err(Clone::clone)
    }
}

#[derive(Default)]
struct Trace {
    reads: Reads,
    plugins: Vec<Hash>,
    messages: Vec<Message>,
    fetched: Arc<Fetched>,
    /// Once a secret has entered the pipeline, the objects as they were before.
    public: Option<Vec<Arc<Packed>>>,
}

impl Trace {
    fn redactor(&self, output: &Output, valid: Option<&Rendered>) -> Option<Redactor> {
        self.public.as_ref().map(|public| self.fetched.redactor(&output.objects, public, valid))
    }
}

fn check_kept(input: &[Arc<Packed>], output: &Output) -> Result<(), Refusal> {
    if input.iter().map(|object| object.origin()).eq(output.objects.iter().map(|object| object.origin())) {
        return Ok(());
    }
    let (given, returned) = (input.len(), output.objects.len());
    let what = if given == returned { "others".to_owned() } else { returned.to_string() };
    Err(Reason::ObjectsNotKept.because(format!("the plugin promises to keep its {given} objects, but returned {what}")))
}

/// A plugin's warnings are often the only clue to why it returned nothing.
fn with_warnings(mut refusal: Refusal, messages: &[Message]) -> Refusal {
    if refusal.reason == Reason::EmptyRender {
        for warning in messages.iter().filter(|message| message.level == Level::Warning).take(3) {
            refusal.message.extend([": ", &warning.text]);
        }
    }
    refusal
}
