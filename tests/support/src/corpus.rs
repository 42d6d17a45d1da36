//! The corpus of public repositories, which is kept outside the project.

use std::{env, fs, path::PathBuf};

pub struct Case {
    pub name: String,
    /// The repository.
    pub root: PathBuf,
    pub folder: PathBuf,
}

/// The kustomizations in `$HOLDFAST_CORPUS/cases.tsv`, whose columns start with tool, root and path.
pub fn kustomize_cases() -> Option<Vec<Case>> {
    let corpus = PathBuf::from(env::var_os("HOLDFAST_CORPUS")?);
    let table = fs::read_to_string(corpus.join("cases.tsv")).expect("HOLDFAST_CORPUS holds cases.tsv");
    let case = |row: &str| match row.split('\t').collect::<Vec<_>>()[..] {
        ["kustomize", root, path, ..] => {
            Some(Case { name: format!("{root}/{path}"), root: corpus.join(root), folder: corpus.join(root).join(path) })
        }
        _ => None,
    };
    let cases: Vec<_> = table.lines().filter_map(case).collect();
    assert!(!cases.is_empty(), "cases.tsv lists no kustomization");
    Some(cases)
}
