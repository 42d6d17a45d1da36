//! `holdfast plugin test`: renders each fixture twice, and compares the outcome with the one on record.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context as _, bail};
use holdfast_manifest::yaml;
use holdfast_render::{Rendering, UseCache};
use similar::TextDiff;

use super::{
    Examined, build,
    fixture::{self, Subject},
};
use crate::{Exit, output::say};

const OBJECTS: &str = "expected.yaml";
const REFUSAL: &str = "expected-error.txt";

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, which holds fixtures/.
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Test this component, and build nothing.
    #[arg(long, value_name = "FILE.wasm")]
    component: Option<PathBuf>,
    /// Run only the fixtures whose name holds this.
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Record what the plugin gives now as what is expected.
    #[arg(long)]
    update: bool,
}

/// A render, as the file that records it.
#[derive(PartialEq)]
struct Outcome {
    file: &'static str,
    text: String,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let fixtures = fixtures(&args.dir.join("fixtures"), &args.only)?;
    let file = args.component.clone().map_or_else(|| build::project(&args.dir), Ok)?;
    let renderer = super::renderer();
    let examined = Examined::new(&renderer, &file.display().to_string(), super::read(&file)?)?;
    let mut plugin = examined.plugin.clone();
    // No more than it declares, so that a forgotten need fails here and not in a cluster.
    plugin.grants = examined.needed_grants().into_iter().collect();
    let subject = Arc::new(Subject { name: examined.description.name, plugin });

    let mut failed = 0;
    for (title, dir) in &fixtures {
        let job = fixture::job(dir, subject.clone())?;
        let [first, second] = [(); 2].map(|()| renderer.render(&job, UseCache::No));
        let (outcome, again, expected) = (Outcome::of(&first), Outcome::of(&second), Outcome::recorded(dir)?);
        if outcome != again {
            failed += 1;
            say(format!("FAILED  {title}: two renders differ\n{}", outcome.diff(&again)))?;
        } else if expected.as_ref() == Some(&outcome) {
            say(format!("ok      {title}"))?;
            continue;
        } else if args.update {
            outcome.record(dir)?;
            say(format!("updated {title}/{}", outcome.file))?;
        } else {
            failed += 1;
            let expected = expected.unwrap_or(Outcome { file: "nothing recorded", text: String::new() });
            say(format!("FAILED  {title}\n{}", expected.diff(&outcome)))?;
        }
        first.messages.iter().try_for_each(|message| say(format!("log: {}", message.text)))?;
    }
    if failed > 0 {
        let all = fixtures.len();
        bail!(Exit(1, format!("{failed} of {all} fixtures failed; if the new output is right, pass --update")));
    }
    Ok(())
}

/// Their names and folders, sorted.
fn fixtures(dir: &Path, only: &str) -> anyhow::Result<Vec<(String, PathBuf)>> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries.map(|entry| (entry.file_name().display().to_string(), entry.path())).collect();
    found.retain(|(name, path)| name.contains(only) && path.is_dir());
    if found.is_empty() {
        bail!("{} has no fixture to run; each is a folder with fixture.yaml and files/", dir.display());
    }
    found.sort();
    Ok(found)
}

impl Outcome {
    fn of(rendering: &Rendering) -> Self {
        let rendered = match &rendering.result {
            Ok(rendered) => rendered,
            Err(refusal) => return Self { file: REFUSAL, text: format!("{:?}\n{refusal}\n", refusal.reason) },
        };
        let document = |object: &holdfast_objects::Object| {
            let mut text = String::new();
            yaml::write(&object.node(), &mut text);
            text
        };
        Self { file: OBJECTS, text: rendered.objects().iter().map(document).collect::<Vec<_>>().join("---\n") }
    }

    fn recorded(dir: &Path) -> anyhow::Result<Option<Self>> {
        let Some(file) = [OBJECTS, REFUSAL].into_iter().find(|file| dir.join(file).exists()) else { return Ok(None) };
        Ok(Some(Self { file, text: String::from_utf8_lossy(&super::read(&dir.join(file))?).into_owned() }))
    }

    fn record(&self, dir: &Path) -> anyhow::Result<()> {
        let (path, other) = (dir.join(self.file), dir.join(if self.file == OBJECTS { REFUSAL } else { OBJECTS }));
        if other.exists() {
            fs::remove_file(&other).with_context(|| format!("cannot remove {}", other.display()))?;
        }
        fs::write(&path, &self.text).with_context(|| format!("cannot write {}", path.display()))
    }

    fn diff(&self, now: &Self) -> String {
        TextDiff::from_lines(&self.text, &now.text).unified_diff().header(self.file, "now").to_string()
    }
}
