use std::{
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use crate::stdout_of;

/// What `SCRIPT up DIR` started. Dropping it runs `SCRIPT down DIR` and removes the folder.
pub struct Running {
    pub dir: PathBuf,
    /// Stops it all when its input closes, which also happens if this process is killed.
    janitor: Child,
}

impl Running {
    pub fn up(script: &str, folder_prefix: &str, settings: &[(&str, &str)]) -> Self {
        let dir = tempfile::Builder::new().prefix(folder_prefix).tempdir().expect("a temporary folder").keep();
        let mut janitor = Command::new("bash");
        janitor.args(["-c", r#"read -r _; "$0" down "$1"; rm -rf "$1""#, script]).arg(&dir);
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let running = Self { dir, janitor: janitor.spawn().expect("bash runs") };
        stdout_of(Command::new(script).arg("up").arg(&running.dir).envs(settings.iter().copied()));
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.janitor.wait();
    }
}
