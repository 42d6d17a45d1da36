//! Real repositories, through the binary and the sandbox, beside the real `kustomize`.

use std::{
    io::{self, Write},
    process::Command,
};

use holdfast_manifest::yaml;
use holdfast_test_support::{cases, stdout_of};

#[test]
fn the_corpus_renders_as_kustomize_builds_it() {
    let Some(cases) = cases("kustomize") else {
        // Unlike `eprintln!`, this shows although the test passes.
        return writeln!(io::stderr(), "skipped the kustomize corpus: HOLDFAST_CORPUS is not set").unwrap();
    };
    let cache = crate::shared_cache();
    let objects = |command: &mut Command| yaml::parse("output", &stdout_of(command)).unwrap();
    let differing = cases.iter().filter(|case| {
        objects(&mut case.holdfast(env!("CARGO_BIN_EXE_holdfast"), &cache)) != objects(&mut case.real_tool())
    });
    let differing: Vec<_> = differing.map(|case| &case.name).collect();
    assert!(differing.is_empty(), "{} of {} differ: {differing:#?}", differing.len(), cases.len());
}
