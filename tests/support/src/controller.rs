use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command},
};

use serde_json::Value;

use crate::{ControlPlane, until};

/// A running `holdfast controller`. Dropping it kills it, with no chance to tidy up.
pub struct Controller {
    process: Child,
    log: PathBuf,
}

impl Controller {
    /// Returns once it has logged `awaited`. Its log is added to `dir/controller.log`.
    pub fn start(
        binary: &Path,
        plane: &ControlPlane,
        dir: &Path,
        cache: &Path,
        args: &[String],
        awaited: &str,
    ) -> Self {
        let log = dir.join("controller.log");
        let starts = |log: &Path| fs::read_to_string(log).unwrap_or_default().matches(awaited).count();
        let (before, file) =
            (starts(&log), fs::File::options().create(true).append(true).open(&log).expect("a log file"));
        let mut command = Command::new(binary);
        command.arg("controller").args(args).stderr(file);
        command.env("KUBECONFIG", plane.dir().join("controller.kubeconfig")).env("HOLDFAST_CACHE_DIR", cache);
        command.env("HOLDFAST_IDENTITY", "test");
        let mut controller = Self { process: command.spawn().expect("the binary runs"), log };
        until("the controller to start", || {
            assert!(
                controller.is_running(),
                "the controller exited:\n{}",
                fs::read_to_string(&controller.log).unwrap_or_default()
            );
            (starts(&controller.log) > before).then_some(())
        });
        controller
    }

    pub fn is_running(&mut self) -> bool {
        self.process.try_wait().is_ok_and(|exit| exit.is_none())
    }

    pub fn signal(&self, name: &str) {
        crate::stdout_of(Command::new("kill").args([format!("-{name}"), self.pid().to_string()]));
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Its JSON log lines, and those of earlier controllers in the same folder.
    pub fn log(&self) -> Vec<Value> {
        fs::read_to_string(&self.log)
            .unwrap_or_default()
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
