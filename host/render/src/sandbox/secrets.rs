//! The `secrets` import. Its answers are not recorded, because a stage that asks is never cached.

use holdfast_manifest::Phrases;
use holdfast_objects::{Reason, Refusal};
use wasmtime::Result;

use super::{Call, Capability, bindings::holdfast::plugin::secrets};
use crate::{Secrets, secrecy::Fetched, world::World};

/// What a call has had to do with secrets.
#[derive(Default)]
pub(super) struct Exposure {
    pub asked: bool,
    /// A secret has reached it, in its input or from a store.
    pub is_tainted: bool,
    /// The user has asked to see everything.
    pub is_revealed: bool,
    pub phrases: Phrases,
}

impl Exposure {
    pub fn of(world: &World) -> Self {
        Self { is_tainted: world.is_tainted, is_revealed: world.run.machinery.options.shows_secrets, ..Self::default() }
    }

    pub fn hides(&self) -> bool {
        self.is_tainted && !self.is_revealed
    }

    /// The plugin's own text, as far as it may be shown.
    pub fn show<'a>(&self, text: &'a str) -> &'a str {
        if self.hides() { self.phrases.show(text) } else { text }
    }
}

impl Call {
    /// `what` says what was asked for, in the plugin's words.
    fn fetch<T: AsRef<[u8]>>(
        &mut self,
        what: &str,
        fetch: impl FnOnce(&Fetched, &dyn Secrets) -> Result<Option<T>, String>,
    ) -> Result<Option<T>, Refusal> {
        self.world.as_ref().map(|world| world.grants).unwrap_or_default().check(Capability::Secrets)?;
        let run = &self.world.as_ref().expect("it has a grant").run;
        self.exposure.asked = true;
        let stores = run
            .job
            .context
            .secrets
            .as_deref()
            .filter(|_| !run.is_rehearsal)
            .ok_or_else(|| "there are no SecretStores here".to_owned());
        let answer = stores.and_then(|stores| fetch(&run.fetched, stores)).map_err(|why| {
            let is_shown = !what.is_empty() && self.exposure.show(what) == what;
            Reason::SecretUnavailable.because(if is_shown { format!("{what}: {why}") } else { why })
        })?;
        self.exposure.is_tainted |= answer.is_some();
        self.memory.keep(what.len() + answer.as_ref().map_or(0, |answer| answer.as_ref().len()))?;
        Ok(answer)
    }
}

impl secrets::Host for Call {
    fn read(&mut self, store: String, path: String, version: Option<String>) -> Result<Option<String>> {
        Ok(self.fetch(&path, |fetched, stores| fetched.read(stores, (store, path.clone(), version)))?)
    }

    fn decrypt(&mut self, store: String, ciphertext: Vec<u8>) -> Result<Option<Vec<u8>>> {
        Ok(self.fetch("", |fetched, stores| fetched.decrypt(stores, &store, &ciphertext))?)
    }
}
