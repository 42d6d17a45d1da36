use std::{
    io::{BufRead, BufReader, Lines},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

/// A running `holdfast ui`. Dropping it kills it.
pub struct Dashboard {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Dashboard {
    /// `cache` is its `HOLDFAST_CACHE_DIR`.
    pub fn start(binary: &Path, kubeconfig: &Path, cache: &Path, args: &[&str]) -> Self {
        let mut command = Command::new(binary);
        command.arg("ui").args(args).env("KUBECONFIG", kubeconfig).env("HOLDFAST_CACHE_DIR", cache);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("the binary runs");
        let output = BufReader::new(process.stdout.take().expect("it is piped")).lines();
        Self { process, output }
    }

    /// The next link that it prints.
    pub fn link(&mut self) -> String {
        self.output.next().and_then(Result::ok).unwrap_or_else(|| {
            panic!("holdfast ui printed no link: {:?}", self.process.stderr.take().map(std::io::read_to_string))
        })
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
