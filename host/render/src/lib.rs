//! Turns a tree of files into validated objects: the pipeline, the sandbox and the cache.
//!
//! Everything here blocks.

mod cache;
mod context;
mod pipeline;
mod plugins;
mod question;
mod renderer;
mod sandbox;
mod secrecy;

pub use cache::default_cache_dir;
pub use context::{ClusterFacts, Context};
pub use pipeline::{ConfigMaps, Pipeline, Stage, Variable};
pub use plugins::{Bundle, folder_state};
pub use question::Reads;
pub use renderer::{Counts, Job, Options, Renderer, Rendering, UseCache};
pub use sandbox::{Level, Lifetime, Limits, Message};
pub use secrecy::Secrets;
