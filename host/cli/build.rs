//! Embeds what `holdfast plugin new` writes: the starter projects, and this tree's own SDK and WIT.

use std::{
    env,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
};

/// The language, a file or folder of this tree, and its place in a new project.
const COPIES: &[(&str, &str, &str)] = &[
    ("any", "wit", "holdfast/wit"),
    ("any", "sdk/starter/fixtures", "fixtures"),
    ("rust", "sdk/starter/rust", ""),
    // Cargo prunes it to the versions that the SDK was tested with.
    ("rust", "Cargo.lock", "Cargo.lock"),
    ("rust", "sdk/Cargo.toml", "holdfast/sdk/Cargo.toml"),
    ("rust", "sdk/src", "holdfast/sdk/src"),
    ("rust", "sdk/manifest/Cargo.toml", "holdfast/sdk/manifest/Cargo.toml"),
    ("rust", "sdk/manifest/src", "holdfast/sdk/manifest/src"),
    ("python", "sdk/starter/python", ""),
    ("python", "sdk/python", "holdfast/python"),
];

fn main() {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it for build scripts"));
    let (root, out) = (variable("CARGO_MANIFEST_DIR").join("../.."), variable("OUT_DIR"));
    let workspace = out.join("workspace.toml");
    fs::write(&workspace, sdk_workspace(&root)).expect("OUT_DIR is writable");
    println!("cargo::rerun-if-changed=../../Cargo.toml");

    let mut table = String::from("&[");
    add(&mut table, "rust", &workspace, Path::new("holdfast/Cargo.toml"));
    for (language, from, to) in COPIES {
        println!("cargo::rerun-if-changed=../../{from}");
        add(&mut table, language, &root.join(from), Path::new(to));
    }
    fs::write(out.join("scaffold.rs"), table + "]").expect("OUT_DIR is writable");
}

fn add(table: &mut String, language: &str, from: &Path, to: &Path) {
    if from.is_file() {
        return write!(table, "({language:?}, {to:?}, include_str!({from:?})),").expect("strings grow");
    }
    let entries = fs::read_dir(from).expect("the folder is in this tree");
    let mut names: Vec<_> = entries.map(|entry| entry.expect("it can be listed").file_name()).collect();
    names.sort();
    // Python's tools leave their caches beside the sources.
    for name in names.iter().filter(|name| !name.to_string_lossy().contains("cache")) {
        add(table, language, &from.join(name), &to.join(name));
    }
}

/// Our workspace's manifest, cut down to what the SDK's two packages inherit.
fn sdk_workspace(root: &Path) -> String {
    let read = |path| fs::read_to_string(root.join(path)).expect("the manifest is in this tree");
    let members = read("sdk/Cargo.toml") + &read("sdk/manifest/Cargo.toml");
    let is_inherited = |line: &str| {
        let name = line.split(' ').next().unwrap_or_default();
        [".workspace", " = { workspace"].iter().any(|rest| members.contains(&format!("\n{name}{rest}")))
    };
    let (ours, mut section) = (read("Cargo.toml"), "");
    let mut kept = String::from("[workspace]\nresolver = \"3\"\nmembers = [\"sdk\", \"sdk/manifest\"]\n\n");
    for line in ours.lines() {
        let is_heading = line.starts_with('[');
        section = if is_heading { line } else { section };
        if section.starts_with("[workspace.")
            && (is_heading || section != "[workspace.dependencies]" || is_inherited(line))
        {
            kept.extend([line, "\n"]);
        }
    }
    kept
}
