//! `holdfast plugin build`: runs the language's own compiler.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context as _, anyhow, bail};
use serde_json::{Value, json};

const TARGET: &str = "wasm32-unknown-unknown";
const GET_RUST: &str = "install Rust with rustup, or from your package manager";
const GET_COMPONENTIZE: &str = "install it with `pip install componentize-py`";

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder.
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

/// Returns the component's file, which is named after the folder.
pub fn project(dir: &Path) -> anyhow::Result<PathBuf> {
    let real = dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    let name = format!("{}.wasm", real.file_name().unwrap_or_default().display());
    if real.join("Cargo.toml").is_file() {
        rust(&real, &name)?;
    } else if real.join("plugin.py").is_file() {
        python(&real, &name)?;
    } else {
        bail!("{} has no Cargo.toml or plugin.py; start a project with `holdfast plugin new NAME`", real.display());
    }
    let file = dir.join(name);
    eprintln!("Built {} ({} KiB)", file.display(), fs::metadata(&file)?.len().div_ceil(1024));
    Ok(file)
}

fn rust(dir: &Path, output: &str) -> anyhow::Result<()> {
    let tool = |program| {
        let mut command = Command::new(program);
        command.current_dir(dir);
        command
    };
    stdout_of(tool("cargo").arg("--version"), GET_RUST)?;
    let library = stdout_of(tool("rustc").args(["--print", "target-libdir", "--target", TARGET]), GET_RUST)?;
    if !Path::new(library.trim_end()).is_dir() {
        bail!("Rust's {TARGET} target is not installed; add it with `rustup target add {TARGET}`");
    }
    // Panic messages name source files, and the builder's home folder should not get into the digest.
    let home = env::var_os("CARGO_HOME").map_or(env::home_dir().unwrap_or_default().join(".cargo"), PathBuf::from);
    let flags = json!([format!("--remap-path-prefix={}=", home.display())]);
    let mut cargo = tool("cargo");
    cargo.args(["build", "--release", "--lib", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    let report = stdout_of(cargo.arg("--config").arg(format!("target.{TARGET}.rustflags={flags}")), GET_RUST)?;

    let module = report.lines().rev().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    });
    let module = module.context("cargo made no WASM; put `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml")?;
    let module = super::read(&module)?;
    let component = holdfast_render::as_component(&module)
        .map_err(|why| anyhow!("{why}\nA dependency may expect a browser; turn off its JavaScript features"))?;
    fs::write(dir.join(output), component).with_context(|| format!("cannot write {output}"))
}

fn python(dir: &Path, output: &str) -> anyhow::Result<()> {
    let mut command = Command::new("componentize-py");
    command.current_dir(dir).args(["--quiet", "--wit-path", "holdfast/wit", "--world", "plugin", "componentize"]);
    command.args(["holdfast_component", "--python-path", ".", "--python-path", "holdfast/python", "--output", output]);
    stdout_of(&mut command, GET_COMPONENTIZE).map(drop)
}

/// The tool's own messages go straight to the user.
fn stdout_of(command: &mut Command, how_to_get: &str) -> anyhow::Result<String> {
    let program = command.get_program().display().to_string();
    match command.stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => bail!("{program} failed ({})", output.status),
        Err(why) if why.kind() == io::ErrorKind::NotFound => bail!("{program} is not on PATH; {how_to_get}"),
        Err(why) => bail!("cannot run {program}: {why}"),
    }
}
