//! What the end-to-end tests and the benchmarks share.

mod browser;
mod collector;
mod control_plane;
mod controller;
mod corpus;
mod dashboard;
mod fleet;
mod misbehaving;
mod node;
mod repo;
mod running;
mod scene;
mod vault;

use std::process::Command;

pub use browser::Browser;
pub use collector::Collector;
pub use control_plane::{ControlPlane, Request};
pub use controller::Controller;
pub use corpus::{Case, cases};
pub use dashboard::Dashboard;
pub use fleet::fill_with_applications;
pub use misbehaving::{misbehaving, misbehaving_variant, misbehaving_with_needs, misbehaving_with_promise};
pub use node::Node;
pub use repo::Repo;
pub use scene::{Scene, condition, config_map, until};
pub use vault::VaultServer;

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|why| panic!("cannot run {command:?}: {why}; use ./dev"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("the output is UTF-8")
}

/// For servers without TLS.
pub fn plain_client() -> reqwest::blocking::Client {
    client_trusting("")
}

fn client_trusting(ca_pem: &str) -> reqwest::blocking::Client {
    #[allow(deprecated, reason = "ring is the provider that the product uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let ca = reqwest::Certificate::from_pem_bundle(ca_pem.as_bytes()).expect("it is PEM");
    reqwest::blocking::Client::builder().no_proxy().tls_certs_only(ca).build().expect("a client")
}
