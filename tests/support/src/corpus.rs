//! The corpus of public repositories, which is kept outside the project.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

#[derive(Default)]
pub struct Case {
    pub name: String,
    /// The repository.
    pub root: PathBuf,
    pub folder: PathBuf,
    /// For a chart.
    pub values: Option<PathBuf>,
    pub is_chart: bool,
    /// The real tool's output has random values or the time in it.
    pub is_unstable: bool,
}

/// One tool's rows of `$HOLDFAST_CORPUS/cases.tsv`: tool, root, path, values, objects, milliseconds, stable.
pub fn cases(tool: &str) -> Option<Vec<Case>> {
    let corpus = PathBuf::from(env::var_os("HOLDFAST_CORPUS")?);
    let table = fs::read_to_string(corpus.join("cases.tsv")).expect("HOLDFAST_CORPUS holds cases.tsv");
    let case = |row: &str| match row.split('\t').collect::<Vec<_>>()[..] {
        [its_tool, root, path, values, _, _, stable] if its_tool == tool => {
            let (folder, values) = (corpus.join(root).join(path), Some(values).filter(|values| *values != "-"));
            let name = format!("{root}/{path} {}", values.unwrap_or_default()).trim_end().to_owned();
            Some(Case {
                name,
                root: corpus.join(root),
                values: values.map(|file| folder.join(file)),
                folder,
                is_chart: tool == "helm",
                is_unstable: stable == "no",
            })
        }
        _ => None,
    };
    let cases: Vec<_> = table.lines().filter_map(case).collect();
    assert!(!cases.is_empty(), "cases.tsv lists nothing for {tool}");
    Some(cases)
}

impl Case {
    pub fn holdfast(&self, binary: &str, cache: &Path) -> Command {
        let mut command = Command::new(binary);
        command
            .env("HOLDFAST_CACHE_DIR", cache)
            .args(["render", "--no-cache", "--release-name=release", "--root"])
            .args([&self.root, &self.folder]);
        self.with_settings(command)
    }

    /// `helm template` or `kustomize build`.
    pub fn real_tool(&self) -> Command {
        let is_chart = self.is_chart;
        let mut command = Command::new(if is_chart { "helm" } else { "kustomize" });
        command
            .args(if is_chart { &["template", "--include-crds", "release"][..] } else { &["build"] })
            .arg(&self.folder);
        if is_chart { self.with_settings(command) } else { command }
    }

    fn with_settings(&self, mut command: Command) -> Command {
        command
            .args(["--namespace=shop", "--kube-version=1.34.3"])
            .args(self.values.iter().flat_map(|file| [Path::new("--values"), file]));
        command
    }
}
