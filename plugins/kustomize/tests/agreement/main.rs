//! Runs the plugin natively beside the real `kustomize`, which must be on the PATH, and compares the two.

mod cases;
mod compare;
mod disk;
mod pipeline;
mod random;
mod remotes;
mod web;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

/// For trying other people's repositories. The corpus goes through the real binary, in the end-to-end tests.
#[test]
#[ignore = "needs HOLDFAST_KUSTOMIZATIONS, a folder to search for kustomizations"]
fn every_kustomization_in_a_folder() {
    let root = fs::canonicalize(env::var("HOLDFAST_KUSTOMIZATIONS").unwrap()).unwrap();
    let mut folders = Vec::new();
    find_kustomizations(&root, &mut folders);
    assert!(!folders.is_empty(), "no kustomization in {}", root.display());
    compare::all(&folders, |folder| {
        let path = folder.strip_prefix(&root).unwrap().to_str().unwrap();
        let ours = compare::ours(&root, path, "{}").0;
        // Kustomize would go to the network for these.
        if ours.as_ref().is_err_and(|fault| fault.contains(disk::CANNOT_FETCH)) {
            return Ok(());
        }
        compare::same(&ours, &compare::theirs(folder, &["--enable-helm"])).map_err(|why| format!("{path}: {why}"))
    });
}

fn find_kustomizations(folder: &Path, found: &mut Vec<PathBuf>) {
    if ["kustomization.yaml", "kustomization.yml", "Kustomization"].iter().any(|name| folder.join(name).is_file()) {
        found.push(folder.to_owned());
    }
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            find_kustomizations(&entry.path(), found);
        }
    }
}
