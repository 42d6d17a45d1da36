//! The `cluster` import.

use holdfast_objects::digest;
use wasmtime::Result;

use super::{Call, bindings::holdfast::plugin::cluster};
use crate::{Lookup, question::Question};

impl Call {
    fn look_up(&mut self, lookup: Lookup) -> Result<Vec<String>> {
        let objects = self.ask(Question::Live(Box::new(lookup.clone())), |world| {
            world.look_up(&lookup).map(|objects| (digest(&objects), objects))
        })?;
        self.exposure.is_tainted |= lookup.is_for_secrets() && !objects.is_empty();
        Ok(objects)
    }
}

impl cluster::Host for Call {
    fn get(&mut self, api_version: String, kind: String, namespace: String, name: String) -> Result<Option<String>> {
        Ok(self.look_up(Lookup { api_version, kind, namespace, name: Some(name) })?.pop())
    }

    fn list(&mut self, api_version: String, kind: String, namespace: String) -> Result<Vec<String>> {
        self.look_up(Lookup { api_version, kind, namespace, name: None })
    }
}
