//! Plugins of a user's own: writing one, and running it in a cluster.

mod commands;
mod fixtures;
mod python;
mod resource;
mod tutorial;
mod unusable;
mod workshop;
