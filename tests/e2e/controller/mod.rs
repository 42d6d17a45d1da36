//! From git to the cluster, and what a refused render leaves alone.

mod application_resource;
mod demo;
mod first_sync;
mod monorepo;
mod real_input;
mod refused_renders;
mod shared_base;
mod vanishing_object;
