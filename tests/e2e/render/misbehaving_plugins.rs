//! Each way in which a plugin can go wrong has a reason of its own, and leaves nothing behind.

use std::time::Duration;

use holdfast_objects::Reason;
use holdfast_render::{Job, UseCache};
use holdfast_test_support::{misbehaving, misbehaving_with_needs, misbehaving_with_promise};

use super::project::{Project, assert_mentions, config_map, mode};

/// It is refused each time, nothing is cached, and the renderer goes on to serve another app.
#[track_caller]
fn assert_refused(project: &Project, source: &str, reason: Reason, clue: &str) {
    let cached = project.cached_files();
    for _ in 0..2 {
        assert_mentions(&project.refusal(source, reason), &[clue]);
    }
    assert_eq!(project.cached_files(), cached, "{source}");
    let healthy = project.renderer.render(&project.job_in_folder(&mode("versioned")), UseCache::No);
    assert_eq!(healthy.result.unwrap().objects().len(), 2);
}

#[test]
fn each_failure_has_its_own_reason() {
    let project = Project::with_two_objects();
    for (name, reason, clue) in [
        ("error", Reason::PluginError, "misbehaving: values.yaml:7: told to fail"),
        ("silent-error", Reason::PluginError, "without saying why"),
        ("trap", Reason::PluginTrapped, "unreachable"),
        ("panic", Reason::PluginTrapped, "told to panic"),
        ("memory", Reason::MemoryExceeded, "1024 MiB"),
        ("stack", Reason::StackExceeded, "nest too deeply"),
        ("flood", Reason::OutputTooLarge, "256 MiB"),
        ("empty", Reason::EmptyRender, "no objects"),
        ("non-object", Reason::NotAnObject, "object 2: expected a Kubernetes object, found a string"),
        ("nameless", Reason::MalformedObject, "nameless.yaml:1: the object has no `metadata.name`"),
        ("inconsistent", Reason::MalformedObject, "do not fit together"),
        ("conflicting-duplicates", Reason::ConflictingDuplicates, "at twice-a.yaml:1 and at twice-b.yaml:1"),
        ("cluster", Reason::CapabilityDenied, "`cluster`"),
        ("secrets", Reason::CapabilityDenied, "`secrets`"),
        ("seed", Reason::HostCallFailed, "no seed"),
        ("fetch", Reason::HostCallFailed, "fetched"),
    ] {
        assert_refused(&project, &mode(name), reason, clue);
    }
    assert_eq!(project.renderer.counts().cache_hits, 0);
}

#[test]
fn an_endless_loop_times_out() {
    let mut project = Project::with_two_objects();
    project.restart(|options| options.limits.time = Duration::from_secs(1));
    for name in ["loop", "loop-on-host"] {
        assert_mentions(&project.refusal(&mode(name), Reason::TimedOut), &["more than 1s"]);
    }
    assert!(project.cached_files().is_empty());
}

#[test]
fn a_failed_host_call_cannot_be_swallowed() {
    let project = Project::with_two_objects();
    project.repo.write("big.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n");
    project.link("loop.yaml", "loop.yaml");
    for (path, clue) in [("../outside.yaml", "leaves the root"), ("big.yaml", "LFS"), ("loop.yaml", "loop")] {
        assert_refused(&project, &mode(&format!("swallow, path: {path}")), Reason::HostCallFailed, clue);
    }
    // "Not found" is an answer, and what to make of it is the plugin's business.
    assert_eq!(project.names(&mode("swallow, path: absent.yaml")), ["a"]);
}

#[test]
fn a_failed_stage_stops_one_that_would_accept_no_input() {
    let project = Project::with_two_objects();
    for (first, reason) in [("error", Reason::PluginError), ("empty", Reason::EmptyRender)] {
        let source = format!("plugins: [{{name: misbehaving, params: {{mode: {first}}}}}, {{name: directory}}]");
        let before = project.renderer.counts().stages_run;
        assert_mentions(&project.refusal(&source, reason), &["misbehaving: "]);
        assert_eq!(project.renderer.counts().stages_run, before + 1);
    }
    assert!(project.cached_files().is_empty());
}

#[test]
fn an_allowed_empty_render_is_not_cached_for_an_app_that_forbids_it() {
    let project = Project::with_two_objects();
    let job = Job { allow_empty: true, ..project.job_in_folder(&mode("empty")) };
    assert!(project.renderer.render(&job, UseCache::Yes).result.unwrap().objects().is_empty());
    assert!(project.cached_files().is_empty());
    project.refusal(&mode("empty"), Reason::EmptyRender);
}

#[test]
fn a_promise_to_keep_objects_is_checked() {
    let project = Project::with_two_objects();
    project.install("keeper", &misbehaving_with_promise());
    let after = |name, mode| format!("plugins: [{{name: directory}}, {{name: {name}, params: {{mode: {mode}}}}}]");
    assert_eq!(project.names(&after("keeper", "versioned")), ["a", "b"]);
    assert_refused(&project, &after("keeper", "drop-first"), Reason::ObjectsNotKept, "2 objects, but returned 1");
    assert_refused(&project, &after("keeper", "reverse"), Reason::ObjectsNotKept, "returned others");
    assert_eq!(project.names(&after("misbehaving", "drop-first")), ["b"]);
}

#[test]
fn a_plugin_that_needs_a_capability_never_runs() {
    let project = Project::with_two_objects();
    project.install("misbehaving", &misbehaving_with_needs());
    assert_mentions(&project.refusal(&mode("versioned"), Reason::CapabilityDenied), &["`secrets`"]);
    assert_eq!(project.renderer.counts().stages_run, 0);
}

#[test]
fn a_file_that_is_no_plugin_is_invalid() {
    let project = Project::with_two_objects();
    let (empty_module, empty_component) = (b"\0asm\x01\0\0\0", b"\0asm\x0d\0\x01\0");
    for wasm in [&b""[..], b"#!/bin/sh", &misbehaving()[..1000], empty_module, empty_component] {
        project.install("broken", wasm);
        assert_refused(&project, "plugins: [{name: broken}]", Reason::PluginInvalid, "broken: not a usable plugin");
    }
}

#[test]
fn a_missing_plugin_is_not_replaced_and_works_once_installed() {
    let project = Project::with_two_objects();
    let job = project.job_at_new_commit("plugins: [{name: late, params: {mode: versioned}}]");
    assert_eq!(project.renderer.render(&job, UseCache::Yes).result.unwrap_err().reason, Reason::PluginNotFound);
    assert_eq!(project.renderer.counts().stages_run, 0);
    let path = project.install("late", misbehaving());
    assert_eq!(project.renderer.render(&job, UseCache::Yes).result.unwrap().objects().len(), 2);

    // An Application may name a plugin, never a file.
    for name in [path.to_str().unwrap(), "../plugins/late"] {
        project.refusal(&format!("plugins: [{{name: {name}}}]"), Reason::PluginNotFound);
    }
}

#[test]
fn identical_duplicates_collapse() {
    let project = Project::with_two_objects();
    assert_eq!(project.names(&mode("identical-duplicates")), ["twice"]);
    project.repo.write("app/again.yaml", config_map("a", "1"));
    assert_eq!(project.names(""), ["a", "b"]);
}

#[test]
fn no_state_survives_a_call() {
    let project = Project::with_two_objects();
    let job = project.job_in_folder(&mode("stateful"));
    for _ in 0..5 {
        let calls = project.renderer.render(&job, UseCache::No).result.unwrap().objects()[0].node();
        assert_eq!(calls.at(&["data", "value"]).unwrap().as_str(), Some("1"));
    }
}

#[test]
fn messages_are_bounded_and_cannot_drive_a_terminal() {
    let messages = Project::with_two_objects().render(&mode("chatter")).messages;
    assert_eq!(messages.len(), 100);
    assert!(messages.iter().all(|message| message.text.len() < 8192 && !message.text.contains('\u{1b}')));
}
