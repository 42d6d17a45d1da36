//! The two things that a repository asks of the place where its commits are.

use std::sync::Arc;

use super::objects::{Commit, Objects};
use super::refs::{Refs, Target};
use crate::error::Cause;

pub(super) trait Origin: Send + Sync {
    /// Lists at least the refs whose names start with one of `prefixes`.
    fn poll(&self, prefixes: &[String]) -> Result<Refs, Cause>;

    /// Makes a commit's files readable. Calls do not overlap.
    fn fetch(&self, target: Target) -> Result<(Commit, Arc<dyn Objects>), Cause>;

    /// Builds no later fetch on what earlier ones gave.
    fn start_afresh(&self);
}
