//! For build scripts: compiles plugin crates of this workspace into components.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

const TARGET: &str = "wasm32-unknown-unknown";

/// Builds each (package, folder) and returns the components in the same order.
pub fn build(crates: &[(String, String)]) -> Vec<Vec<u8>> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it for build scripts"));
    let package = variable("CARGO_MANIFEST_DIR");
    let root = package.ancestors().find(|folder| folder.join("wit").is_dir()).expect("the workspace holds wit/");
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. One folder beside the profiles serves them all.
    let target_dir = variable("OUT_DIR").ancestors().nth(4).expect("OUT_DIR is in the target folder").join("plugins");

    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(root).args(["build", "--target", TARGET, "--profile", "plugin", "--target-dir"]).arg(&target_dir);
    for (package, _) in crates {
        cargo.args(["--package", package]);
    }
    // The host's flags and clippy are not for the guest. Panic messages must not name the builder's folders.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS").env("CARGO_ENCODED_RUSTFLAGS", remap_flag());
    assert!(
        cargo.status().expect("cargo runs").success(),
        "the plugins did not build. They need Rust's {TARGET} target, which `./dev run cargo …` provides"
    );

    println!("cargo::rerun-if-changed={}", root.join("wit").display());
    let built = target_dir.join(TARGET).join("plugin");
    let wrap = |(package, folder): &(String, String)| {
        let module = built.join(package.replace('-', "_")).with_extension("wasm");
        watch_sources(&module, &root.join(folder));
        let module = fs::read(module).expect("cargo wrote the module");
        let mut encoder = wit_component::ComponentEncoder::default();
        encoder.module(&module).and_then(|encoder| encoder.encode()).expect("the module fits the WIT")
    };
    crates.iter().map(wrap).collect()
}

fn remap_flag() -> String {
    // Cargo does not set the variable itself.
    let default = || env::home_dir().unwrap_or_default().join(".cargo");
    format!("--remap-path-prefix={}=", env::var_os("CARGO_HOME").map_or_else(default, PathBuf::from).display())
}

/// Cargo lists what went into a module in a file beside it, in make's syntax.
fn watch_sources(module: &Path, folder: &Path) {
    println!("cargo::rerun-if-changed={}", folder.join("Cargo.toml").display());
    let rule = fs::read_to_string(module.with_extension("d")).expect("cargo wrote the list of sources");
    for source in rule.replace("\\ ", "\0").split_whitespace().skip(1) {
        println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
    }
}
