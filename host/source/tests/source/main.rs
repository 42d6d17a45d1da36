//! Trees and repositories against the real `git` and `sshd`, and an https server on loopback.

mod addresses;
mod https;
mod polling;
mod revisions;
mod ssh;
mod store;
mod support;
mod trees;
mod trees_agree;
