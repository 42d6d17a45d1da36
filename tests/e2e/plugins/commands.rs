//! `new`, `build` and `inspect`, and the check of parameters.

use std::{fs, os::unix::fs::PermissionsExt};

use tempfile::TempDir;

use super::{
    tutorial::PROJECT,
    workshop::{BINARY, digest, exits},
};
use crate::render::project::assert_mentions;

#[test]
fn new_refuses_a_name_that_a_cluster_would_and_overwrites_nothing() {
    let dir = TempDir::new().unwrap();
    assert_mentions(&exits(2, dir.path(), "holdfast plugin new My_Plugin"), &["cannot name a plugin", "a-z"]);
    let printed = exits(2, dir.path(), "mkdir team; echo mine > team/Cargo.toml; holdfast plugin new team");
    assert_mentions(&printed, &["already holds files"]);
    assert_eq!(exits(0, dir.path(), "ls -A . team; cat team/*"), ".:\nteam\n\nteam:\nCargo.toml\nmine\n");
}

#[test]
fn build_says_which_tool_is_missing_and_how_to_get_it() {
    let dir = TempDir::new().unwrap();
    exits(0, dir.path(), "holdfast plugin new a; holdfast plugin new b --lang python; mkdir bin");
    let build = |project| exits(2, dir.path(), &format!("PATH=$PWD/bin '{BINARY}' plugin build {project}"));
    assert_mentions(&build("a"), &["cargo is not on PATH", "rustup"]);
    assert_mentions(&build("b"), &["componentize-py is not on PATH", "pip install"]);
    assert_mentions(&build("bin"), &["no Cargo.toml or plugin.py", "holdfast plugin new"]);

    for tool in ["bin/cargo", "bin/rustc"].map(|tool| dir.path().join(tool)) {
        fs::write(&tool, "#!/bin/sh\necho no-such-library\n").unwrap();
        fs::set_permissions(tool, fs::Permissions::from_mode(0o755)).unwrap();
    }
    assert_mentions(&build("a"), &["rustup target add wasm32-unknown-unknown"]);
}

#[test]
fn inspect_describes_a_file_or_a_bundled_plugin() {
    let digest = digest(&fs::read(PROJECT.join("mirror.wasm")).unwrap());
    let shown = exits(0, &PROJECT, "holdfast plugin inspect mirror.wasm");
    assert_mentions(&shown, &["mirror 0.1.0\nPulls every image", &digest, "no grants", "holdfast:plugin/source@0.1.0"]);

    let shown = exits(0, &PROJECT, "holdfast plugin inspect envsubst");
    assert_mentions(
        &shown,
        &["  keep (list of string, default [])\n      Names to leave", "recurse (boolean, default false)"],
    );
    assert_mentions(
        &exits(0, &PROJECT, "holdfast plugin inspect vault"),
        &["Needs:          secrets", "store (string)"],
    );
    assert_mentions(&exits(2, &PROJECT, "holdfast plugin inspect valut"), &["no such plugin", "vault"]);
}

#[test]
fn the_host_refuses_params_that_do_not_fit_the_schema() {
    let render = |params| {
        exits(3, &PROJECT, &format!("holdfast render fixtures/mirrors-images/files --plugin mirror.wasm {params}"))
    };
    assert_mentions(&render(""), &["InvalidParams", "params: it lacks registry"]);
    assert_mentions(&render("--param mirror.registry=[a]"), &["InvalidParams", "params.registry", "string"]);
    assert_mentions(&render("--param mirror.regsitry=a"), &["regsitry", "its params are: registry"]);
}

#[test]
fn the_reference_names_the_contracts_version_and_each_of_its_functions() {
    let (wit, page) = (include_str!("../../../wit/plugin.wit"), include_str!("../../../docs/plugin-contract.md"));
    let mut owner = String::new();
    for line in wit.lines().map(str::trim) {
        if let Some(package) = line.strip_prefix("package ") {
            assert_mentions(page, &[package.trim_end_matches(';')]);
        } else if let Some(interface) = line.strip_prefix("interface ") {
            owner = interface.replace(" {", ".");
        } else if let Some((name, _)) = line.split_once(": func(") {
            let imported = || format!("`{owner}{}`", name.trim_start_matches('%'));
            assert_mentions(page, &[&name.strip_prefix("export ").map_or_else(imported, |name| format!("`{name}("))]);
        }
    }
}
