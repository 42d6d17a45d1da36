//! The commands of daily use.

mod listing;
mod one_application;
mod waiting;

use std::{
    fs,
    io::{BufRead, BufReader, Lines},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use holdfast_api::HOME;
use holdfast_test_support::{Scene, config_map, until};
use serde_json::{Value, json};

use crate::sync::{manifests::*, steps::*};

const BINARY: &str = env!("CARGO_BIN_EXE_holdfast");

/// The words of each line.
fn words(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| line.split_whitespace().collect()).collect()
}

/// The standard output of a command that must succeed.
#[track_caller]
fn printed(scene: &Scene, command: &str) -> String {
    holdfast_test_support::stdout_of(&mut cli(scene, command))
}

fn cli(scene: &Scene, command: &str) -> Command {
    let mut cli = Command::new(BINARY);
    cli.args(command.split(' ')).env("KUBECONFIG", scene.plane().kubeconfig()).env_remove("CLICOLOR_FORCE");
    cli
}

/// All that a shell command shows on a terminal.
fn on_a_terminal(scene: &Scene, command: &str) -> String {
    let mut script = Command::new("script");
    script.args(["-qc", &format!("stty cols 200 rows 50; {command}"), "/dev/null"]).stdin(Stdio::null());
    script.env("KUBECONFIG", scene.plane().kubeconfig()).env("TERM", "xterm").env_remove("NO_COLOR");
    holdfast_test_support::stdout_of(script.env("holdfast", BINARY))
}

/// A command that runs beside the test.
struct Running(Child, Lines<BufReader<ChildStdout>>);

impl Running {
    fn start(scene: &Scene, command: &str) -> Self {
        let mut child = cli(scene, command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    /// Returns once it watches, and so has seen the present state.
    fn watching(scene: &Scene, command: &str) -> Self {
        let (mark, running) = (scene.plane().audit_mark() as usize, Self::start(scene, command));
        until("the command to watch", || {
            let log = fs::read(scene.plane().dir().join("audit.log")).unwrap();
            let log = String::from_utf8_lossy(&log[mark..]).into_owned();
            log.lines()
                .any(|line| line.contains("ResponseStarted") && line.contains(r#""username":"admin""#))
                .then_some(())
        });
        running
    }

    fn line(&mut self) -> String {
        self.1.next().expect("it goes on").unwrap()
    }

    #[track_caller]
    fn exits(mut self, code: i32, text: &str) {
        let mut output: String = self.1.by_ref().map(Result::unwrap).collect();
        output += &std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        let actual = self.0.wait().unwrap().code();
        assert!(actual == Some(code) && output.contains(text), "it exited with {actual:?}: {output}");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// The `--kubeconfig` flag of a user who has nothing but `holdfast-viewer` in the controller's namespace.
fn viewer(scene: &Scene) -> String {
    let roles = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/user-roles.yaml");
    scene.kubectl(&["apply", "-f", roles.to_str().unwrap()], "");
    scene.kube("create serviceaccount viewer");
    let (name, account) = (&scene.namespace, format!("--serviceaccount={}:viewer", scene.namespace));
    scene
        .plane()
        .kubectl_on(&["create", "-n", HOME, "rolebinding", name, "--clusterrole=holdfast-viewer", &account], "");
    let file = kubeconfig_with(scene, "viewer", "token", scene.kubectl(&["create", "token", "viewer"], "").trim());
    let flag = format!("--kubeconfig={}", file.display());
    until("the binding to take effect", || (scene.run(&format!("get {flag}")).0 == 0).then_some(()));
    flag
}

/// The administrator's kubeconfig, with another value for one key.
fn kubeconfig_with(scene: &Scene, name: &str, key: &str, value: &str) -> PathBuf {
    let text = fs::read_to_string(scene.plane().kubeconfig()).unwrap();
    let (before, rest) = text.split_once(&format!("{key}: \"")).unwrap();
    let file = scene.dir().join(name);
    fs::write(&file, format!("{before}{key}: \"{value}\"{}", rest.split_once('"').unwrap().1)).unwrap();
    file
}
