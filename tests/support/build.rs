//! Compiles the misbehaving plugin the way the bundled ones are compiled.

use std::{env, fs, path::PathBuf};

#[path = "../../host/bundled/src/components.rs"]
mod components;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let built = components::build(&[("holdfast-plugin-misbehaving".to_owned(), "tests/misbehaving".to_owned())]);
    fs::write(out.join("misbehaving.wasm"), &built[0]).expect("OUT_DIR is writable");
}
