//! `holdfast render --explain`.

use std::process::Command;

use holdfast_test_support::{Repo, config_map};
use tempfile::TempDir;

use super::{assert_says, outcome};

#[test]
fn it_names_what_each_stage_read_and_why_it_ran() {
    let (repo, cache) = (Repo::default(), TempDir::new().unwrap());
    std::fs::create_dir_all(crate::shared_cache().join("compiled")).unwrap();
    std::os::unix::fs::symlink(crate::shared_cache().join("compiled"), cache.path().join("compiled")).unwrap();
    repo.write("web/a.yaml", config_map("a", "${TIER}"));
    let explain = |tier: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_holdfast"));
        command.current_dir(repo.path()).env("HOLDFAST_CACHE_DIR", cache.path());
        let args = format!("render web --plugin directory --plugin envsubst --explain --env TIER={tier}");
        outcome(command.args(args.split(' ')))
    };
    assert_says(
        &explain("a"),
        0,
        &["directory: ran, ", "no earlier run", "read file web/a.yaml", "read variable TIER"],
        &[],
    );
    assert_says(&explain("a"), 0, &["directory: cached, ", "envsubst: cached, ", "read file web/a.yaml"], &["because"]);
    assert_says(&explain("b"), 0, &["directory: cached, ", "because variable TIER changed"], &["its input"]);
    repo.write("web/a.yaml", config_map("b", "${TIER}"));
    assert_says(&explain("b"), 0, &["because file web/a.yaml changed", "because its input changed"], &["TIER changed"]);
    repo.write("web/b.yaml", "kind: [");
    assert_says(&explain("b"), 3, &["because listing of web/ changed", "read file web/b.yaml"], &[]);
}
