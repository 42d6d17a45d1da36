//! The `context` import.

use holdfast_objects::{Reason, digest};
use wasmtime::Result;

use super::{Call, bindings::holdfast::plugin::context};
use crate::question::{ContextQuestion, Question};

impl Call {
    fn strings(&mut self, question: ContextQuestion) -> Result<Option<Vec<String>>> {
        self.ask(Question::Context(question.clone()), |world| {
            world.answer(&question).map(|answer| (digest(&answer), answer))
        })
    }

    fn string(&mut self, question: ContextQuestion) -> Result<Option<String>> {
        Ok(self.strings(question)?.and_then(|mut strings| strings.pop()))
    }
}

impl context::Host for Call {
    fn variable(&mut self, name: String) -> Result<Option<String>> {
        self.string(ContextQuestion::Variable(name))
    }

    fn variable_names(&mut self) -> Result<Vec<String>> {
        self.strings(ContextQuestion::VariableNames).map(Option::unwrap_or_default)
    }

    fn app_name(&mut self) -> Result<String> {
        self.string(ContextQuestion::AppName).map(Option::unwrap_or_default)
    }

    fn namespace(&mut self) -> Result<Option<String>> {
        self.string(ContextQuestion::Namespace)
    }

    fn revision(&mut self) -> Result<Option<String>> {
        self.string(ContextQuestion::Revision)
    }

    fn kube_version(&mut self) -> Result<Option<String>> {
        self.string(ContextQuestion::KubeVersion)
    }

    fn api_versions(&mut self) -> Result<Option<Vec<String>>> {
        self.strings(ContextQuestion::ApiVersions)
    }

    fn seed(&mut self) -> Result<Vec<u8>> {
        Err(Reason::CapabilityDenied.because("seeds are not supported").into())
    }
}
