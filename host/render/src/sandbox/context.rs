//! The `context` import.

use holdfast_objects::digest;
use wasmtime::Result;

use super::{Call, bindings::holdfast::plugin::context};
use crate::question::{ContextQuestion, Question};

impl Call {
    pub(super) fn secret_seed(&mut self) -> Result<[u8; 32]> {
        let (seed, is_secret) = self
            .ask(Question::Seed, |world| world.seed().map(|seed| (digest(&seed), (seed, !world.run.is_rehearsal))))?;
        self.exposure.is_tainted |= is_secret;
        Ok(seed)
    }

    fn strings(&mut self, question: ContextQuestion) -> Result<Option<Vec<String>>> {
        self.ask(Question::Context(question.clone()), |world| {
            world.fact(&question).map(|answer| (digest(&answer), answer))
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
        self.secret_seed().map(Vec::from)
    }

    fn age_of_seed(&mut self) -> Result<context::SeedAge> {
        let (made_at, is_renewing) =
            self.ask(Question::SeedAge, |world| world.seed_age().map(|age| (digest(&age), age)))?;
        Ok(context::SeedAge { made_at, is_renewing })
    }
}
