//! Real repositories, through the binary and the sandbox, beside the real `kustomize`.

use std::{
    io::{self, Write},
    path::Path,
    process::Command,
};

use holdfast_manifest::yaml;
use holdfast_test_support::{kustomize_cases, stdout_of};

#[test]
fn the_corpus_renders_as_kustomize_builds_it() {
    let Some(cases) = kustomize_cases() else {
        // Unlike `eprintln!`, this shows although the test passes.
        return writeln!(io::stderr(), "skipped the kustomize corpus: HOLDFAST_CORPUS is not set").unwrap();
    };
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("corpus-cache");
    let objects = |command: &mut Command| yaml::parse("output", &stdout_of(command)).unwrap();
    let differing = cases.iter().filter(|case| {
        let mut ours = Command::new(env!("CARGO_BIN_EXE_holdfast"));
        ours.env("HOLDFAST_CACHE_DIR", &cache)
            .args(["render", "--no-cache", "--root"])
            .args([&case.root, &case.folder]);
        objects(&mut ours) != objects(Command::new("kustomize").arg("build").arg(&case.folder))
    });
    let differing: Vec<_> = differing.map(|case| &case.name).collect();
    assert!(differing.is_empty(), "{} of {} differ: {differing:#?}", differing.len(), cases.len());
}
