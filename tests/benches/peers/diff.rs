//! `holdfast diff` of a one-file commit in a repository of 500 kustomize apps, beside `kustomize build` of both revisions.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use holdfast_test_support::Repo;
use serde_json::json;
use tempfile::TempDir;

use crate::timing::{Table, median, time, time_process};

const APPS: usize = 500;

/// Ten objects, of which each app has its own copy as a base.
const SHOP: &str = include_str!("shop.yaml");

pub fn run(table: &mut Table) {
    let repo = Repo::default();
    for app in 0..APPS {
        let base = SHOP.replace("${APP}", &format!("shop-{app}"));
        repo.write(&format!("apps/{app}/base/shop.yaml"), base);
        repo.write(&format!("apps/{app}/base/kustomization.yaml"), "resources: [shop.yaml]\n");
        write_overlay(&repo, app, "1");
        let spec = json!({"source": {"repoURL": repo.url(), "path": format!("apps/{app}/prod")}, "destination": {"namespace": "shop"}});
        let manifest = json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "Application", "metadata": {"name": format!("app-{app}")}, "spec": spec});
        let mut text = String::new();
        holdfast_manifest::yaml::write(&manifest.into(), &mut text);
        repo.write(&format!("applications/app-{app}.yaml"), text);
    }
    repo.commit();
    let mut peer = build_all(&repo);
    write_overlay(&repo, APPS / 2, "2");
    repo.commit();
    peer += build_all(&repo);
    // As a clone has it.
    repo.git(&["gc", "--quiet"]);

    let cache = TempDir::new().expect("a temporary folder");
    let diff = |emptied: &[&str]| {
        let turn = |_| {
            emptied.iter().for_each(|folder| drop(fs::remove_dir_all(cache.path().join(folder))));
            diff(&repo, cache.path())
        };
        [median((0..5).map(turn).collect()), peer]
    };
    table.faster(
        "an empty cache, so the plugin is compiled too",
        "kustomize",
        diff(&["renders", "compiled"]),
        Some(20.0),
    );
    table.faster("no cached render", "kustomize", diff(&["renders"]), Some(20.0));
    table.faster("a warm cache", "kustomize", diff(&[]), Some(100.0));
}

fn write_overlay(repo: &Repo, app: usize, release: &str) {
    let text = format!(
        "resources: [../base]\nnamePrefix: app-{app}-\nlabels: [{{pairs: {{app: app-{app}}}, includeSelectors: true}}]\n\
         commonAnnotations: {{release: '{release}'}}\n"
    );
    repo.write(&format!("apps/{app}/prod/kustomization.yaml"), text);
}

/// One after the other, as a script would.
fn build_all(repo: &Repo) -> Duration {
    let build =
        |app| time_process(Command::new("kustomize").arg("build").arg(repo.path().join(format!("apps/{app}/prod"))));
    (0..APPS).map(build).sum()
}

fn diff(repo: &Repo, cache: &Path) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    command.args(["diff", "-f", "applications", "--from", "HEAD~", "--to", "HEAD"]).stdout(Stdio::null());
    command.current_dir(repo.path()).env("HOLDFAST_CACHE_DIR", cache);
    time(|| assert_eq!(command.status().expect("it runs").code(), Some(1), "it finds differences, and no fault"))
}
