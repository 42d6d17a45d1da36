//! One run of one source's pipeline, stage by stage.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock, atomic::Ordering::Relaxed},
    time::Instant,
};

use blake3::Hash;
use holdfast_manifest::packed::Packed;
use holdfast_objects::{Reason, Refusal, Rendered, check_stage, digest};
use parking_lot::Mutex;

use crate::{
    Grants, Job, Level, Lifetime, Message, Pipeline, Plugin, Remote, Stage, StageReport, UseCache,
    cache::{Output, Questions},
    explain::Ingredients,
    mounts::Mounts,
    question::{Question, SourceQuestion},
    renderer::Machinery,
    sandbox,
    secrecy::Fetched,
    values_from,
    world::World,
};

/// Count this up when the host's answers or the entries' encoding change.
const CACHE_FORMAT: u32 = 1;

pub(crate) static HOST_ABI: LazyLock<Hash> =
    LazyLock::new(|| digest(&(CACHE_FORMAT, env!("CARGO_PKG_VERSION"), sandbox::CONTRACT)));

pub(crate) struct Run {
    pub machinery: Arc<Machinery>,
    pub job: Job,
    pub sources: Arc<Sources>,
    pub use_cache: UseCache,
    /// It gets stand-ins for every secret, so all that it says and makes may be shown.
    pub is_rehearsal: bool,
    pub fetched: Fetched,
    pub trace: Mutex<Trace>,
}

/// The repository, and the remotes that plugins have fetched.
pub(crate) struct Sources {
    pub tree: Mounts,
    pub pins: Mutex<BTreeMap<Remote, Hash>>,
}

/// What a run did, as far as it got.
#[derive(Default)]
pub(crate) struct Trace {
    pub reads: Vec<Questions>,
    pub plugins: Vec<Hash>,
    pub messages: Vec<Message>,
    pub expires: Option<u64>,
    pub stages: Vec<StageReport>,
    /// Each stage's output, the last perhaps invalid.
    pub outputs: Vec<Staged>,
    /// The refusal is ours and quotes the last output.
    pub quotes_output: bool,
    /// The seed, a live Secret or a secret parameter reached a stage. A rehearsal has stand-ins for those.
    pub can_be_rehearsed: bool,
    /// A stage that held a secret wanted a remote.
    pub lacks_remote: bool,
}

#[derive(Clone)]
pub(crate) struct Staged {
    pub output: Arc<Output>,
    pub is_tainted: bool,
}

/// One stage, ready to run.
struct Step<'a> {
    folder: &'a str,
    plugin: Plugin,
    world: World,
    input: Option<Arc<Output>>,
    is_last: bool,
    began: Instant,
}

fn in_stage(plugin: &str) -> impl Fn(Refusal) -> Refusal + Copy {
    move |refusal| refusal.reason.because(format!("{plugin}: {refusal}"))
}

impl Run {
    pub fn pipeline(self: &Arc<Self>) -> Result<Rendered, Refusal> {
        let Job { pipeline, tree, .. } = &self.job;
        // As written, not as resolved: pointing a link at another folder is a change of source.
        let path = pipeline.path.trim_start_matches('/').to_owned();
        self.trace.lock().reads.push([Question::Source(SourceQuestion::Stat(path))].into());
        let folder = &pipeline.folder(&**tree)?;
        let stages = match pipeline.stages.as_slice() {
            [] => {
                self.trace.lock().reads.push(Pipeline::detection_questions(folder));
                vec![Pipeline::detect(&**tree, folder)?]
            }
            declared => declared.to_vec(),
        };

        let stages = if self.job.context.is_preview { Stage::for_preview(stages) } else { stages };

        let mut latest = None::<Staged>;
        for (at, stage) in stages.iter().enumerate() {
            let in_stage = in_stage(&stage.plugin);
            let plugin = self.plugin(&stage.plugin).map_err(in_stage)?;
            let (stage, has_secrets) = values_from::fill(stage, self).map_err(in_stage)?;
            self.trace.lock().can_be_rehearsed |= has_secrets;
            let is_tainted = has_secrets || latest.as_ref().is_some_and(|input| input.is_tainted);
            let world =
                World { run: self.clone(), stage: stage.into(), grants: plugin.grants, is_tainted, is_inner: false };
            let step = Step {
                folder,
                plugin,
                world,
                input: latest.map(|input| input.output),
                is_last: at + 1 == stages.len(),
                began: Instant::now(),
            };
            latest = Some(self.stage(&step).map_err(in_stage)?);
        }
        self.validate(&latest.expect("a pipeline has a stage").output)
    }

    fn validate(&self, output: &Output) -> Result<Rendered, Refusal> {
        let Job { pipeline, context, allow_empty, .. } = &self.job;
        if context.is_preview && pipeline.stages.iter().any(Stage::fills_in_secrets) {
            return Rendered::preview(&output.objects, *allow_empty);
        }
        output.rendered(*allow_empty)
    }

    /// A stage that a plugin with these grants asks for.
    pub fn inner_stage(
        self: &Arc<Self>,
        stage: Stage,
        folder: &str,
        grants: Grants,
        is_tainted: bool,
    ) -> Result<Staged, Refusal> {
        let stage = Arc::new(stage);
        let plugin = self.plugin(&stage.plugin).map_err(in_stage(&stage.plugin))?;
        let world = World {
            run: self.clone(),
            stage: stage.clone(),
            grants: grants.shared_with(plugin.grants),
            is_tainted,
            is_inner: true,
        };
        self.stage(&Step { folder, plugin, world, input: None, is_last: false, began: Instant::now() })
            .map_err(in_stage(&stage.plugin))
    }

    fn plugin(&self, name: &str) -> Result<Plugin, Refusal> {
        let declared = self.job.context.plugins.as_ref().and_then(|declared| declared.find(name));
        declared.unwrap_or_else(|| self.machinery.plugins.find(name))
    }

    fn stage(&self, step: &Step) -> Result<Staged, Refusal> {
        let span = tracing::info_span!("stage", plugin = step.world.stage.plugin, cached = false).entered();
        self.trace.lock().plugins.push(step.plugin.code.digest);
        if self.use_cache == UseCache::No {
            return self.run(step, None);
        }
        let World { grants, stage, is_inner, .. } = &step.world;
        let input = step.input.as_ref().map(|input| input.digest());
        // The questions that an entry lists are asked again by whoever finds it, so tenants share none.
        let key = digest(&(
            *HOST_ABI,
            &self.job.context.tenant,
            step.plugin.code.digest,
            grants,
            is_inner,
            &stage.params,
            step.folder,
            input,
        ));
        if self.use_cache == UseCache::Overwrite {
            return self.run(step, Some(&key));
        }
        // Whoever waited here finds the entry that the one before it stored.
        self.machinery.cache.alone(digest(&(key, &stage.variables)), || match self.find(step, &key) {
            Some((questions, staged)) => {
                self.machinery.cache_hits.fetch_add(1, Relaxed);
                span.record("cached", true);
                self.report(step, &questions, staged.is_tainted, Vec::new());
                self.note(questions, &staged.output.messages, staged.output.expires);
                self.trace.lock().can_be_rehearsed |= staged.is_tainted && !step.world.is_tainted;
                // It may have been stored by a pipeline in which it was not last, and so checked less.
                self.accept(step, &staged, step.is_last).map(|()| staged)
            }
            None => self.run(step, Some(&key)),
        })
    }

    fn find(&self, step: &Step, key: &Hash) -> Option<(Questions, Staged)> {
        let places = [(true, !self.is_rehearsal), (false, !step.world.is_tainted)];
        places.into_iter().filter(|(_, may_look)| *may_look).find_map(|(is_tainted, _)| {
            let (questions, output) = self.machinery.cache_for(is_tainted).find(key, &step.world)?;
            Some((questions, Staged { output, is_tainted }))
        })
    }

    /// Runs the plugin, validates its output and, given a key, stores it.
    fn run(&self, step: &Step, key: Option<&Hash>) -> Result<Staged, Refusal> {
        let (sandbox, world) = (self.machinery.sandbox()?, &step.world);
        let plugin = step.plugin.code.load(sandbox)?;
        plugin.description.needs.iter().try_for_each(|&need| world.grants.check(need))?;
        // A message about parameters would quote them. The rehearsal checks those that hold a secret.
        let has_secret_params = world.is_tainted && (world.is_inner || !world.stage.secret_values.is_empty());
        if !has_secret_params {
            plugin.params.check(&world.stage.params)?;
        }
        let (input, started) = (step.input.as_ref().map(|input| input.objects.as_slice()), Instant::now());
        let finished = sandbox.render(&plugin, step.plugin.limits, world, step.folder, input);
        self.machinery.stages_run.fetch_add(1, Relaxed);
        let (app, micros) = (&self.job.context.app_name, started.elapsed().as_micros() as u64);
        tracing::info!(app, namespace = self.job.context.tenant, plugin = world.stage.plugin, micros, "ran plugin");

        let questions: Questions = finished.answers.keys().cloned().collect();
        if self.machinery.options.lifetime == Lifetime::Command {
            self.report(step, &questions, finished.is_tainted, self.why_it_ran(step, &finished));
        }
        self.note(questions.clone(), &finished.messages, finished.expires);
        self.trace.lock().can_be_rehearsed |= finished.is_tainted && !world.is_tainted && !finished.asked_for_secrets;
        let output = Arc::new(Output::new(finished.result?, finished.messages, finished.expires));
        if let Some(input) = input.filter(|_| plugin.description.keeps_objects) {
            check_kept(input, &output)?;
        }
        let staged = Staged { output, is_tainted: finished.is_tainted };
        self.accept(step, &staged, !world.is_inner)?;
        if let Some(key) = key.filter(|_| !staged.output.objects.is_empty() && !finished.asked_for_secrets) {
            self.machinery.cache_for(staged.is_tainted).store(key, &questions, &finished.answers, &staged.output);
        }
        Ok(staged)
    }

    /// Also keeps what the next miss is compared with.
    fn why_it_ran(&self, step: &Step, finished: &sandbox::Finished) -> Vec<String> {
        if self.use_cache == UseCache::No {
            return vec!["the cache is turned off".to_owned()];
        } else if finished.is_tainted || finished.asked_for_secrets {
            return vec!["it holds a secret or a generated value, so it is never cached on disk".to_owned()];
        }
        let World { stage, is_inner, .. } = &step.world;
        let place = digest(&(*HOST_ABI, &self.job.context.app_name, step.folder, &stage.plugin, is_inner));
        let now = Ingredients {
            plugin: step.plugin.code.digest,
            params: digest(&stage.params),
            input: step.input.as_ref().map(|input| input.digest()),
            answers: finished.answers.clone(),
        };
        let earlier = self.machinery.cache.last_run(&place);
        self.machinery.cache.remember_run(&place, &now);
        now.changes_since(earlier.as_ref())
    }

    fn report(&self, step: &Step, questions: &Questions, is_tainted: bool, why_it_ran: Vec<String>) {
        let options = &self.machinery.options;
        if options.explains {
            let reads = || questions.iter().map(ToString::to_string).collect();
            self.trace.lock().stages.push(StageReport {
                plugin: step.world.stage.plugin.clone(),
                is_inner: step.world.is_inner,
                took: step.began.elapsed(),
                why_it_ran,
                reads: (options.shows_secrets || !is_tainted).then(reads),
            });
        }
    }

    fn note(&self, questions: Questions, messages: &[Message], expires: Option<u64>) {
        let mut trace = self.trace.lock();
        trace.reads.push(questions);
        // An inner stage is asked for once by the cache, and on a miss again by its caller.
        let new: Vec<_> = messages.iter().filter(|message| !trace.messages.contains(message)).cloned().collect();
        trace.messages.extend(new);
        trace.expires = trace.expires.into_iter().chain(expires).min();
    }

    /// An inner stage's objects are its caller's to make sense of, so they are not checked.
    fn accept(&self, step: &Step, staged: &Staged, needs_check: bool) -> Result<(), Refusal> {
        let (output, allow_empty) = (&staged.output, self.job.allow_empty);
        let checked = match (needs_check, step.is_last) {
            (false, _) => Ok(()),
            (true, true) => self.validate(output).map(drop),
            (true, false) => check_stage(&output.objects, allow_empty),
        };
        let mut trace = self.trace.lock();
        trace.outputs.extend((!step.world.is_inner).then(|| staged.clone()));
        trace.quotes_output = checked.is_err();
        checked.map_err(|refusal| with_warnings(refusal, &output.messages))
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
