//! Runs one plugin call in a fresh instance, under limits.

mod clock;
mod compiled;
mod context;
mod convert;
mod engine;
mod granted;
mod limits;
mod log;
mod secrets;
mod slots;
mod source;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use blake3::Hash;
use holdfast_manifest::packed::Packed;
use holdfast_objects::{Reason, Refusal, digest};
use wasmtime::{
    Engine, Store, Trap,
    component::{HasSelf, Linker},
};

use self::{bindings::holdfast::plugin::types, clock::Clock, slots::Slots};
pub use self::{
    engine::Lifetime,
    granted::Capability,
    limits::Limits,
    log::{Level, Message},
};
use crate::{
    cache::disk::Entries,
    question::{Question, World},
    renderer::HOST_ABI,
};

#[allow(unsafe_code, reason = "generated")]
mod bindings {
    wasmtime::component::bindgen!({ path: "../../wit", world: "plugin", imports: { default: trappable } });
}

/// Part of every cache key, so that a changed contract finds no old entry.
pub(crate) const CONTRACT: &str = include_str!("../../../../wit/plugin.wit");

pub(crate) struct Sandbox {
    engine: Engine,
    linker: Linker<Call>,
    clock: Clock,
    slots: Slots,
    limits: Limits,
    lifetime: Lifetime,
    compiled_dir: Option<PathBuf>,
}

/// A plugin that is ready to run.
pub(crate) struct Loaded {
    template: bindings::PluginPre<Call>,
    needs: Vec<Capability>,
    pub keeps_objects: bool,
}

/// What the host acts on in a plugin's description.
#[derive(serde::Serialize, serde::Deserialize)]
struct Declared {
    needs: Vec<Capability>,
    keeps_objects: bool,
}

/// The host's side of one call.
struct Call {
    /// `None` during `describe`, which may ask nothing.
    world: Option<World>,
    answers: BTreeMap<Question, Hash>,
    messages: log::Messages,
    memory: limits::Memory,
    exposure: secrets::Exposure,
}

pub(crate) struct Finished {
    pub result: Result<Vec<Arc<Packed>>, Refusal>,
    /// Each question with the hash of its answer.
    pub answers: BTreeMap<Question, Hash>,
    pub messages: Vec<Message>,
    /// It asked a store, so its answers are not all recorded.
    pub asked_for_secrets: bool,
    pub is_tainted: bool,
}

impl Loaded {
    /// A plugin that needs more than it was granted does not run at all.
    pub fn check_grants(&self, grants: &[Capability]) -> Result<(), Refusal> {
        self.needs.iter().find(|need| !grants.contains(need)).map_or(Ok(()), |&need| Err(granted::denied(need)))
    }
}

impl Sandbox {
    pub fn new(limits: Limits, lifetime: Lifetime, compiled_dir: Option<PathBuf>) -> wasmtime::Result<Self> {
        let engine = engine::new(&limits, lifetime)?;
        let mut linker = Linker::new(&engine);
        bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call)?;
        let (clock, slots) = (Clock::start(engine.weak())?, Slots::new(lifetime));
        Ok(Self { clock, slots, engine, linker, limits, lifetime, compiled_dir })
    }

    pub fn load(&self, digest: &Hash, wasm: &[u8]) -> Result<Loaded, Refusal> {
        let invalid = |why: wasmtime::Error| Reason::PluginInvalid.because(format!("not a usable plugin: {why:#}"));
        let component = compiled::load(&self.engine, self.compiled_dir.as_deref(), self.lifetime, digest, wasm);
        let template = self.linker.instantiate_pre(&component.map_err(invalid)?).and_then(bindings::PluginPre::new);
        let template = template.map_err(invalid)?;
        let Declared { needs, keeps_objects } = self.declared(digest, &template)?;
        Ok(Loaded { template, needs, keeps_objects })
    }

    /// Kept beside the compiled code, which spares each command an instance.
    fn declared(&self, plugin: &Hash, template: &bindings::PluginPre<Call>) -> Result<Declared, Refusal> {
        let key = digest(&(*HOST_ABI, plugin));
        let disk = self.compiled_dir.clone().map(|dir| Entries { dir, max_bytes: compiled::MAX_DISK_BYTES });
        if let Some(declared) = disk.as_ref().and_then(|disk| disk.get(&key)) {
            return Ok(declared);
        }
        let description = self.call(template, None, |plugin, store| plugin.call_describe(store)).0?;
        let needs = description.needs.into_iter().map(Capability::from).collect();
        let declared = Declared { needs, keeps_objects: description.keeps_objects };
        disk.inspect(|disk| disk.put(&key, &declared));
        Ok(declared)
    }

    pub fn render(&self, plugin: &Loaded, world: &World, path: &str, input: Option<&[Arc<Packed>]>) -> Finished {
        let request = types::Request {
            path: path.to_owned(),
            params: world.stage.params.clone(),
            input: input.map(|objects| objects.iter().map(|object| convert::to_guest(object)).collect()),
        };
        let (returned, call) =
            self.call(&plugin.template, Some(world.clone()), |plugin, store| plugin.call_render(store, &request));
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
        let secrets::Exposure { asked, is_tainted, .. } = call.exposure;
        Finished { result, answers: call.answers, messages: call.messages.kept, asked_for_secrets: asked, is_tainted }
    }

    fn call<T>(
        &self,
        template: &bindings::PluginPre<Call>,
        world: Option<World>,
        export: impl FnOnce(bindings::Plugin, &mut Store<Call>) -> wasmtime::Result<T>,
    ) -> (Result<T, Refusal>, Call) {
        let _slot = self.slots.take();
        let memory = limits::Memory::new(self.limits.memory_bytes);
        let (is_tainted, is_revealed) =
            world.as_ref().map(|world| (world.is_tainted, world.shows_secrets)).unwrap_or_default();
        let exposure = secrets::Exposure { is_tainted, is_revealed, ..<_>::default() };
        let call = Call { world, answers: BTreeMap::new(), messages: <_>::default(), memory, exposure };
        let mut store = Store::new(&self.engine, call);
        store.limiter(|call| &mut call.memory);
        store.set_hostcall_fuel(self.limits.output_bytes);
        let _running = self.clock.enter();
        store.set_epoch_deadline(clock::ticks(self.limits.time));
        let returned =
            template.instantiate(&mut store).map_err(blame_host).and_then(|plugin| export(plugin, &mut store));
        let call = store.into_data();
        (returned.map_err(|fault| self.explain(&fault, &call)), call)
    }

    fn explain(&self, fault: &wasmtime::Error, call: &Call) -> Refusal {
        if let Some(refusal) = fault.downcast_ref::<Refusal>() {
            return refusal.clone();
        }
        let cause = fault.root_cause().to_string();
        match fault.downcast_ref::<Trap>() {
            Some(Trap::Interrupt) => {
                Reason::TimedOut.because(format!("the plugin ran for more than {:?}", self.limits.time))
            }
            Some(Trap::StackOverflow) => {
                Reason::StackExceeded.because("the plugin's calls nest too deeply for its stack")
            }
            // Wasmtime keeps this error's type private.
            None if cause.contains("fuel") => Reason::OutputTooLarge
                .because(format!("the plugin returned more than {} MiB", self.limits.output_bytes >> 20)),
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
    fn ask<T, E: std::fmt::Display>(
        &mut self,
        question: Question,
        answer: impl FnOnce(&World) -> Result<(Hash, T), E>,
    ) -> wasmtime::Result<T> {
        let world = self.world.as_ref().ok_or_else(|| Reason::PluginInvalid.because("`describe` called the host"))?;
        self.memory.remember(&question, &self.answers)?;
        let answered = answer(world);
        // A failed question is recorded too: the guard wants to know what a broken render tried to read.
        let hash = answered.as_ref().map_or(Hash::from_bytes([0; 32]), |(hash, _)| *hash);
        let earlier = self.answers.insert(question, hash);
        let (_, value) =
            answered.map_err(|why| Reason::HostCallFailed.because(self.exposure.show(&why.to_string())))?;
        if earlier.is_some_and(|earlier| earlier != hash) {
            Err(Reason::HostCallFailed.because("a file changed while it was being rendered"))?;
        }
        Ok(value)
    }
}

impl types::Host for Call {}
