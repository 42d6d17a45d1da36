use std::{ffi::OsStr, fs, path::Path, process::Command, thread};

use holdfast_api::HOME;
use serde_json::Value;

use crate::{running::Running, stdout_of};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../node.sh");

/// A one-node cluster that runs real pods, in namespaces of its own. It needs what `node.sh check` checks.
pub struct Node(Running);

impl Node {
    /// Where its pods reach the node.
    pub const ADDRESS: &str = "10.244.0.1";
    pub const BUSYBOX: &str = "localhost/busybox:1";

    pub fn start() -> Self {
        Self(Running::up(SCRIPT, "holdfast-node", &[]))
    }

    pub fn dir(&self) -> &Path {
        &self.0.dir
    }

    /// Runs on the node, with the administrator's `KUBECONFIG`, and ends when the node does.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(SCRIPT);
        command.arg("exec").arg(self.dir()).arg(program);
        command
    }

    /// containerd's client, for the kubelet's images and containers.
    pub fn ctr(&self) -> Command {
        let mut ctr = self.command("ctr");
        ctr.arg("--namespace=k8s.io");
        ctr
    }

    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        stdout_of(self.command("kubectl").args(args))
    }

    /// Null if there is no such object.
    #[track_caller]
    pub fn get(&self, namespace: &str, kind_and_name: &str) -> Value {
        let text = self.kubectl(&["get", "-n", namespace, kind_and_name, "--ignore-not-found", "--output=json"]);
        serde_json::from_str(&text).unwrap_or_default()
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) {
        let file = self.dir().join("object.json");
        fs::write(&file, object.to_string()).expect("the folder is writable");
        stdout_of(self.command("kubectl").args(["apply", "--filename"]).arg(file));
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !thread::panicking() {
            return;
        }
        for args in [
            &["get", "pods,leases,events", "--all-namespaces"][..],
            &["get", "applications", "-n", HOME, "--output=jsonpath={.items[*].status}"],
            &["logs", "-n", HOME, "--selector=app.kubernetes.io/name=holdfast", "--prefix", "--tail=30"],
        ] {
            let said = self.command("kubectl").args(args).output().map(|output| output.stdout).unwrap_or_default();
            eprintln!("--- kubectl {}\n{}", args.join(" "), String::from_utf8_lossy(&said));
        }
    }
}
