use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Diagnostic, Host, Node};

/// One stage of a pipeline.
pub trait Plugin {
    const NAME: &str;
    const VERSION: &str;
    /// One sentence on what it does.
    const SUMMARY: &str;
    /// What the operator must grant before it can run.
    const NEEDS: &[Capability] = &[];
    /// Promises one object for each one given, in order. The host refuses a render that breaks the promise.
    const KEEPS_OBJECTS: bool = false;

    /// The stage's `params`. Give it `#[serde(deny_unknown_fields)]`, so that a misspelled one is an error.
    type Params: DeserializeOwned + JsonSchema;

    fn render(request: Request<Self::Params>, host: &dyn Host) -> Output;
}

/// The [`Plugin::Params`] of a plugin that takes none.
#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoParams {}

pub struct Request<Params> {
    /// The Application's folder, from the repository's root; empty for the root itself.
    pub path: String,
    pub params: Params,
    /// The previous stage's objects. The first stage gets `None`.
    pub input: Option<Vec<Node>>,
}

/// Every object, or why there are none.
pub type Output = Result<Vec<Node>, Vec<Diagnostic>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    Cluster,
    Secrets,
}

/// Runs a plugin on parameters that are still JSON.
pub(crate) fn run<P: Plugin>(path: String, params: &str, input: Option<Vec<Node>>, host: &dyn Host) -> Output {
    let invalid = |why: &dyn std::fmt::Display| Diagnostic::new(format!("invalid params: {why}"));
    let params = Node::from(serde_json::from_str::<serde_json::Value>(params).map_err(|why| invalid(&why))?);
    let params = params.deserialize_into().map_err(|why| invalid(&why))?;
    P::render(Request { path, params, input }, host)
}
