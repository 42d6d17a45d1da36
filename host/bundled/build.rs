//! Builds the bundled plugins for WASM, so that no compiled plugin is kept in git.

use std::{env, fmt::Write, fs, path::PathBuf};

#[path = "src/components.rs"]
mod components;

const PLUGINS: &[&str] = &["directory", "envsubst", "helm", "jsonnet", "kustomize", "sops", "vault"];

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let crates: Vec<_> =
        PLUGINS.iter().map(|name| (format!("holdfast-plugin-{name}"), format!("plugins/{name}"))).collect();
    let mut table = String::from("&[");
    for (name, component) in PLUGINS.iter().zip(components::build(&crates)) {
        let path = out.join(format!("{name}.wasm"));
        fs::write(&path, &component).expect("OUT_DIR is writable");
        let digest = blake3::hash(&component);
        write!(table, "({name:?}, {:?}, include_bytes!({path:?})),", digest.as_bytes()).expect("strings grow");
    }
    fs::write(out.join("table.rs"), table + "]").expect("OUT_DIR is writable");
}
