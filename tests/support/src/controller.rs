use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command},
};

use serde_json::Value;

use crate::{ControlPlane, plain_client, until};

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
        let starts = |log: &Path| fs::read_to_string(log).unwrap_or_default().matches(awaited).count();
        let before = starts(&dir.join("controller.log"));
        let mut controller = Self::spawn(binary, &plane.dir().join("controller.kubeconfig"), dir, cache, args);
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

    /// Returns at once.
    pub fn spawn(binary: &Path, kubeconfig: &Path, dir: &Path, cache: &Path, args: &[String]) -> Self {
        let log = dir.join("controller.log");
        let file = fs::File::options().create(true).append(true).open(&log).expect("a log file");
        let mut command = Command::new(binary);
        command.arg("controller").args(args).stderr(file);
        command.env("KUBECONFIG", kubeconfig).env("HOLDFAST_CACHE_DIR", cache).env("HOLDFAST_IDENTITY", "test");
        Self { process: command.spawn().expect("the binary runs"), log }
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

    pub fn resident_mib(&self) -> u64 {
        self.mib("VmRSS:")
    }

    /// The part of that which is no file's, such as the binary's, and which the kernel cannot take back.
    pub fn private_mib(&self) -> u64 {
        self.mib("RssAnon:")
    }

    fn mib(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid()));
        let kib = status.ok().and_then(|it| it.split(field).nth(1)?.split_whitespace().next()?.parse::<u64>().ok());
        kib.expect("Linux says") >> 10
    }

    /// The one in the latest log line with this message.
    pub fn address(&self, message: &str) -> String {
        let line = self.log().into_iter().rfind(|line| line["message"] == message).expect("it was told to listen");
        line["address"].as_str().expect("the line has one").to_owned()
    }

    pub fn metrics_address(&self) -> String {
        self.address("serving /healthz, /readyz and /metrics")
    }

    pub fn metrics(&self) -> String {
        let response = plain_client().get(format!("http://{}/metrics", self.metrics_address())).send();
        response.and_then(|response| response.text()).expect("it answers")
    }

    /// Not a number if there is no such series.
    pub fn metric(&self, series: &str) -> f64 {
        let value = |line: &str| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok();
        self.metrics().lines().find_map(value).unwrap_or(f64::NAN)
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
