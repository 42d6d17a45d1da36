//! The URLs for which kustomize itself would go to the network.

use holdfast_plugin_kustomize::Kustomize;
use holdfast_sdk::{Remote, testing::MemoryHost, yaml};

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: p}}";

/// The host panics if it is asked for any other remote.
fn host(kustomization: &str, remote: Remote<'_>) -> MemoryHost {
    MemoryHost::default().file("kustomization.yaml", kustomization).remote(remote, "/fetched")
}

fn origin_of_pod(host: &MemoryHost) -> String {
    host.render::<Kustomize>("", "{}", None).unwrap()[0].origin.to_string()
}

#[test]
fn an_https_url_splits_into_repository_folder_and_revision() {
    for (entry, url, folder, revision) in [
        ("https://git.test/a/b", "https://git.test/a/b", "", ""),
        ("https://git.test/a/b/c/d?version=v1", "https://git.test/a/b", "/c/d", "v1"),
        ("https://git.test/a/b/c//raw?version=v1&ref=x%2Fy&timeout=90", "https://git.test/a/b/c", "/raw", "x/y"),
        ("git::HTTPS://git.test:8443/a/b/c.git/d/", "https://git.test:8443/a/b/c.git", "/d", ""),
        ("https://me@git.test/a/b/_git/c/d?submodules=false", "https://me@git.test/a/b/_git/c", "/d", ""),
        ("http://GitHub.com/a/a.github.io/c", "https://github.com/a/a.github.io", "/c", ""),
    ] {
        let host = host(&format!("resources: ['{entry}']"), Remote::Git { url, revision })
            .file(&format!("/fetched{folder}/kustomization.yaml"), "resources: [pod.yaml]")
            .file(&format!("/fetched{folder}/pod.yaml"), POD);
        assert_eq!(origin_of_pod(&host), format!("/fetched{folder}/pod.yaml:1"), "{entry}");
    }
}

#[test]
fn an_https_url_is_a_file_if_it_looks_like_one() {
    for url in [
        "https://files.test/a/b/releases/download/v1/all.yaml",
        "https://files.test/a/b.git/c.json?ref=v1",
        "https://files.test/install",
        "https://files.test/install/latest?namespace=kafka",
        "https://raw.files.test/a/b/main/all",
        "https://git.test/api/v4/projects/7/repository/files/all.yaml/raw?ref=main",
    ] {
        let host = host(&format!("resources: ['{url}']"), Remote::File { url }).file("/fetched", POD);
        assert_eq!(origin_of_pod(&host), "/fetched:1", "{url}");
    }
}

#[test]
fn a_remote_component_does_not_count_as_missing() {
    let component = "{kind: Component, namePrefix: a-}";
    let host = host("resources: [pod.yaml]", Remote::Git { url: "https://git.test/a/b", revision: "" });
    let host = host.file("pod.yaml", POD).file("/fetched/kustomization.yaml", component);
    let params = r#"{"components": ["https://git.test/a/b"], "ignoreMissingComponents": true}"#;
    assert_eq!(host.render::<Kustomize>("", params, None).unwrap()[0].name(), Some("a-p"));
}

#[test]
fn a_chart_from_a_registry_is_rendered_where_it_was_fetched_and_needs_no_values() {
    let chart = Remote::Chart { repository: "oci://registry.test/charts", name: "app", version: ">0.0.0-0" };
    let host = host("helmCharts: [{name: app, repo: 'oci://registry.test/charts', devel: true}]", chart);
    let host = host.rendering_with(|plugin, path, _| yaml::parse(&format!("{plugin} {path}"), POD).unwrap());
    assert_eq!(origin_of_pod(&host), "helm /fetched:1");
}
