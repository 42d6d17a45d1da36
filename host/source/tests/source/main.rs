//! Sources against the real `git`, `sshd`, `helm`, `oras` and `docker-registry`, and servers on loopback.

mod addresses;
mod archives;
mod charts;
mod files;
mod https;
mod outbound;
mod polling;
mod ranges;
mod registries;
mod revisions;
mod ssh;
mod store;
mod submodules;
mod support;
mod trees;
mod trees_agree;
