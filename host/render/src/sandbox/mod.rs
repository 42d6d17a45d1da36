//! Runs one plugin call in a fresh instance, under limits.

mod clock;
mod cluster;
mod compiled;
mod context;
mod convert;
mod description;
mod engine;
mod limits;
mod log;
mod secrets;
mod slots;
mod source;
mod wasi;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use blake3::Hash;
use holdfast_manifest::packed::Packed;
use holdfast_objects::{Reason, Refusal, digest};
use wasmtime::{
    Engine, Store, Trap, UpdateDeadline,
    component::{HasSelf, Linker},
};

use self::{bindings::holdfast::plugin::types, clock::Clock, slots::Slots};
pub use self::{
    compiled::as_component,
    description::{Capability, Description, Interfaces},
    engine::Lifetime,
    limits::Limits,
    log::{Level, Message},
};
use crate::{cache::disk::Entries, params::ParamsCheck, question::Question, run::HOST_ABI, world::World};

#[allow(unsafe_code, reason = "generated")]
mod bindings {
    wasmtime::component::bindgen!({ path: "../../wit", world: "plugin", imports: { default: trappable } });
}

/// Part of every cache key, so that a changed contract finds no old entry.
pub(crate) const CONTRACT: &str = include_str!("../../../../wit/plugin.wit");

pub(crate) struct Sandbox {
    engine: Engine,
    linker: Linker<Call>,
    /// Made on first need, since most commands have no use for it.
    linker_with_wasi: OnceLock<Linker<Call>>,
    clock: Clock,
    slots: Slots,
    /// An inner stage must not wait for a slot that its caller holds.
    inner_slots: Slots,
    /// For `describe`.
    limits: Limits,
    lifetime: Lifetime,
    compiled_dir: Option<PathBuf>,
}

/// A plugin that is ready to run.
pub(crate) struct Loaded {
    template: bindings::PluginPre<Call>,
    pub description: Description,
    pub params: ParamsCheck,
}

/// The host's side of one call.
struct Call {
    /// `None` during `describe`, which may ask nothing.
    world: Option<World>,
    limits: Limits,
    answers: BTreeMap<Question, Hash>,
    messages: log::Messages,
    memory: limits::Memory,
    exposure: secrets::Exposure,
    /// Time spent waiting for other servers, which does not count against the plugin's own.
    waited: Duration,
    wasi: Option<Box<wasi::Wasi>>,
}

pub(crate) struct Finished {
    pub result: Result<Vec<Arc<Packed>>, Refusal>,
    /// Each question with the hash of its answer.
    pub answers: BTreeMap<Question, Hash>,
    pub messages: Vec<Message>,
    pub expires: Option<u64>,
    /// It asked a store, so its answers are not all recorded.
    pub asked_for_secrets: bool,
    pub is_tainted: bool,
}

impl Sandbox {
    pub fn new(limits: Limits, lifetime: Lifetime, compiled_dir: Option<PathBuf>) -> wasmtime::Result<Self> {
        let engine = engine::new(lifetime)?;
        let mut linker = Linker::new(&engine);
        bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        let (clock, slots, inner_slots) = (Clock::start(engine.weak())?, Slots::new(lifetime), Slots::new(lifetime));
        Ok(Self {
            clock,
            slots,
            inner_slots,
            engine,
            linker,
            linker_with_wasi: OnceLock::new(),
            limits,
            lifetime,
            compiled_dir,
        })
    }

    pub fn load(&self, digest: &Hash, wasm: &[u8]) -> Result<Loaded, Refusal> {
        let invalid = |why: wasmtime::Error| Reason::PluginInvalid.because(format!("not a usable plugin: {why:#}"));
        let component =
            compiled::load(&self.engine, self.compiled_dir.as_deref(), self.lifetime, digest, wasm).map_err(invalid)?;
        let interfaces = Interfaces::of(&self.engine, &component);
        interfaces.check()?;
        let linker = if interfaces.uses_wasi() { self.linker_with_wasi() } else { &self.linker };
        let template = linker.instantiate_pre(&component).and_then(bindings::PluginPre::new).map_err(invalid)?;
        let description = self.description(digest, &template)?;
        Ok(Loaded { template, params: ParamsCheck::new(&description.params_schema), description })
    }

    pub fn interfaces(&self, plugin: &Loaded) -> Interfaces {
        Interfaces::of(&self.engine, plugin.template.instance_pre().component())
    }

    fn linker_with_wasi(&self) -> &Linker<Call> {
        self.linker_with_wasi.get_or_init(|| {
            let mut linker = self.linker.clone();
            wasi::add_to(&mut linker).expect("WASI's names are not ours");
            linker
        })
    }

    /// Kept beside the compiled code, which spares each command an instance.
    fn description(&self, plugin: &Hash, template: &bindings::PluginPre<Call>) -> Result<Description, Refusal> {
        let key = digest(&(*HOST_ABI, plugin));
        let disk = self.compiled_dir.clone().map(|dir| Entries { dir, max_bytes: compiled::MAX_DISK_BYTES });
        if let Some(known) = disk.as_ref().and_then(|disk| disk.get(&key)) {
            return Ok(known);
        }
        let _slot = self.inner_slots.take();
        let description = self.call(template, self.limits, None, |plugin, store| plugin.call_describe(store)).0?.into();
        disk.inspect(|disk| disk.put(&key, &description));
        Ok(description)
    }

    pub fn render(
        &self,
        plugin: &Loaded,
        limits: Limits,
        world: &World,
        path: &str,
        input: Option<&[Arc<Packed>]>,
    ) -> Finished {
        let request = types::Request {
            path: path.to_owned(),
            params: world.stage.params.clone(),
            input: input.map(|objects| objects.iter().map(|object| convert::to_guest(object)).collect()),
        };
        let _slot = if world.is_inner { &self.inner_slots } else { &self.slots }.take();
        let (returned, call) = self
            .call(&plugin.template, limits, Some(world.clone()), |plugin, store| plugin.call_render(store, &request));
        let result = returned.and_then(|returned| match returned {
            Ok(objects) => Ok(objects.into_iter().map(|object| Arc::new(convert::from_guest(object))).collect()),
            Err(faults) if faults.is_empty() => {
                Err(Reason::PluginError.because("the plugin failed without saying why"))
            }
            Err(faults) => {
                let shown = |fault: types::Diagnostic| match call.exposure.hides() {
                    true => types::Diagnostic {
                        message: call.exposure.show(&fault.message).to_owned(),
                        file: None,
                        line: None,
                    },
                    false => fault,
                };
                let mut faults: Vec<_> = faults.into_iter().map(shown).map(convert::diagnostic).collect();
                faults.dedup();
                Err(Reason::PluginError.listing(&faults))
            }
        });
        let (secrets::Exposure { asked, is_tainted, .. }, log::Messages { kept, expires, .. }) =
            (call.exposure, call.messages);
        Finished { result, answers: call.answers, messages: kept, expires, asked_for_secrets: asked, is_tainted }
    }

    fn call<T>(
        &self,
        template: &bindings::PluginPre<Call>,
        limits: Limits,
        world: Option<World>,
        export: impl FnOnce(bindings::Plugin, &mut Store<Call>) -> wasmtime::Result<T>,
    ) -> (Result<T, Refusal>, Call) {
        let (memory, exposure) =
            (limits::Memory::new(limits.memory_bytes), world.as_ref().map(secrets::Exposure::of).unwrap_or_default());
        let call = Call {
            world,
            limits,
            answers: BTreeMap::new(),
            messages: <_>::default(),
            memory,
            exposure,
            waited: Duration::ZERO,
            wasi: None,
        };
        let mut store = Store::new(&self.engine, call);
        store.limiter(|call| &mut call.memory);
        store.set_hostcall_fuel(limits.output_bytes);
        let (_running, started) = (self.clock.enter(), Instant::now());
        store.set_epoch_deadline(clock::ticks(limits.time));
        store.epoch_deadline_callback(move |store| {
            let left = (limits.time + store.data().waited).checked_sub(started.elapsed()).ok_or(Trap::Interrupt)?;
            Ok(UpdateDeadline::Continue(clock::ticks(left)))
        });
        let returned =
            template.instantiate(&mut store).map_err(blame_host).and_then(|plugin| export(plugin, &mut store));
        let mut call = store.into_data();
        call.log_printed();
        (returned.map_err(|fault| Self::explain(&fault, &call)), call)
    }

    fn explain(fault: &wasmtime::Error, call: &Call) -> Refusal {
        if let Some(refusal) = fault.downcast_ref::<Refusal>() {
            return refusal.clone();
        }
        let cause = fault.root_cause().to_string();
        match fault.downcast_ref::<Trap>() {
            Some(Trap::Interrupt) => {
                Reason::TimedOut.because(format!("the plugin ran for more than {:?}", call.limits.time))
            }
            Some(Trap::StackOverflow) => {
                Reason::StackExceeded.because("the plugin's calls nest too deeply for its stack")
            }
            // Wasmtime keeps this error's type private.
            None if cause.contains("fuel") => Reason::OutputTooLarge
                .because(format!("the plugin returned more than {} MiB", call.limits.output_bytes >> 20)),
            _ => Reason::PluginTrapped
                .because(format!("the plugin crashed: {}", call.messages.last_error.as_ref().unwrap_or(&cause))),
        }
    }
}

/// An instance that cannot be made, although it neither trapped nor met a limit, is no fault of the plugin's.
fn blame_host(fault: wasmtime::Error) -> wasmtime::Error {
    if fault.is::<Trap>() || fault.is::<Refusal>() {
        return fault;
    }
    Reason::HostCallFailed.because(format!("cannot start the plugin: {fault:#}")).into()
}

impl Call {
    /// Puts a question to the world and records the hash of the answer. A failure ends the call.
    fn ask<T>(
        &mut self,
        question: Question,
        answer: impl FnOnce(&World) -> Result<(Hash, T), Refusal>,
    ) -> wasmtime::Result<T> {
        let world = self.world.as_ref().ok_or_else(|| Reason::PluginInvalid.because("`describe` called the host"))?;
        self.memory.remember(&question, &self.answers)?;
        let (started, is_new) = (Instant::now(), !self.answers.contains_key(&question));
        let answered = answer(world);
        // Only a first time, or a plugin could ask for ever.
        if is_new && matches!(question, Question::Fetch(_) | Question::Inner(_)) {
            self.waited = (self.waited + started.elapsed()).min(limits::MAX_WAIT);
        }
        // A failed question is recorded too: the guard wants to know what a broken render tried to read.
        let hash = answered.as_ref().map_or(Hash::from_bytes([0; 32]), |(hash, _)| *hash);
        let earlier = self.answers.insert(question, hash);
        let (_, value) = answered.map_err(|why| why.reason.because(self.exposure.show(&why.message)))?;
        if earlier.is_some_and(|earlier| earlier != hash) {
            Err(Reason::HostCallFailed.because("a file or an object changed while it was being rendered"))?;
        }
        Ok(value)
    }
}

impl types::Host for Call {}
