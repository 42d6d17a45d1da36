//! `holdfast plugin new`.

use std::{fs, path::PathBuf};

use anyhow::{Context as _, bail};

/// The language, the path in a project, and the text. `build.rs` gathers them.
static FILES: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/scaffold.rs"));

const PLACEHOLDER: &str = "PLUGIN-NAME";

#[derive(clap::Args)]
pub struct Args {
    /// The folder to make. Its name is the plugin's.
    #[arg(value_name = "NAME")]
    dir: PathBuf,
    #[arg(long, default_value = "rust", value_parser = ["rust", "python"])]
    lang: String,
}

pub fn run(Args { dir, lang }: &Args) -> anyhow::Result<()> {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    if !is_name(&name) {
        bail!("{name:?} cannot name a plugin; start with a letter, and use up to 63 of a-z, 0-9 and inner `-`");
    }
    if fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} already holds files; choose another name", dir.display());
    }
    for (_, path, text) in FILES.iter().filter(|(language, ..)| ["any", lang].contains(language)) {
        // The ending keeps cargo and git from acting on these files in our own tree.
        let path = dir.join(path.trim_end_matches(".in"));
        fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| fs::write(&path, text.replace(PLACEHOLDER, &name)))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let source = if lang == "rust" { "src/lib.rs" } else { "plugin.py" };
    eprintln!("Made {0}. The plugin is {0}/{source}. Next:\n\n  cd {0}\n  holdfast plugin test", dir.display());
    Ok(())
}

/// It must suit both a Cargo package and a Kubernetes object.
fn is_name(name: &str) -> bool {
    name.len() <= 63
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}
