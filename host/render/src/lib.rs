//! Turns a tree of files into validated objects: the pipeline, the sandbox and the cache.
//!
//! Everything here blocks.

mod cache;
mod context;
mod explain;
mod footprint;
mod grants;
mod mounts;
mod outside;
mod params;
mod pipeline;
mod plugins;
mod question;
mod remote;
mod renderer;
mod run;
mod sandbox;
mod secrecy;
mod values_from;
mod world;

pub use cache::default_cache_dir;
pub use context::{ClusterFacts, Context};
pub use explain::StageReport;
pub use footprint::{Footprint, Touched};
pub use grants::Grants;
pub use mounts::with_refs;
pub use outside::{Data, DeclaredPlugins, Live, Lookup, Remotes, Secrets, Seed, Seeds};
pub use pipeline::{ConfigMaps, Pipeline, Stage, Variable};
pub use plugins::{Bundle, MAX_PLUGIN_BYTES, Plugin, folder_state};
pub use question::Reads;
pub use remote::Remote;
pub use renderer::{Counts, Job, Options, Renderer, Rendering, UseCache};
pub use sandbox::{Capability, Description, Interfaces, Level, Lifetime, Limits, Message, as_component};
