use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

use holdfast_test_support::stdout_of;
use tempfile::TempDir;

/// The demo, with a home and a temporary folder in which any trace of it would show.
fn demo(home: &TempDir) -> Command {
    let mut demo = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/demo.sh"));
    demo.arg(env!("CARGO_BIN_EXE_holdfast")).envs(["HOME", "TMPDIR"].map(|name| (name, home.path())));
    demo.env("KUBECONFIG", home.path().join("kubeconfig")).env_remove("XDG_CACHE_HOME");
    demo
}

fn assert_no_trace(home: &TempDir) {
    assert_eq!(
        fs::read_dir(home).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>(),
        [""; 0].map(std::path::PathBuf::from)
    );
    let command_lines =
        fs::read_dir("/proc").unwrap().filter_map(|entry| fs::read_to_string(entry.ok()?.path().join("cmdline")).ok());
    assert_eq!(command_lines.filter(|line| line.contains(home.path().to_str().unwrap())).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_demo_tells_its_story_and_cleans_up() {
    let home = TempDir::new().unwrap();
    let story = stdout_of(&mut demo(&home));
    for line in ["PluginError", "EmptyRender", "MassDeletion", "deleted ConfigMap shop/banner"] {
        assert!(story.contains(line), "{line}:\n{story}");
    }
    assert_no_trace(&home);
}

#[test]
fn the_demo_cleans_up_after_ctrl_c() {
    let home = TempDir::new().unwrap();
    let mut demo = demo(&home).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("2. ")));
    stdout_of(Command::new("bash").args(["-c", &format!("kill -INT -- -{}", demo.id())]));
    assert_eq!(demo.wait().unwrap().code(), Some(130));
    assert_no_trace(&home);
}
