use holdfast_objects::Reason;

use super::*;
use crate::{Hook, Keep, Options, Phase, Propagation, Wanted};

/// A Job with these annotations, beside a Service that keeps the render from being empty.
fn job_in(annotations: Value, app_options: &[&str]) -> Result<Target, Refusal> {
    let mut spec = SPEC.clone();
    spec.sync_policy.sync_options = app_options.iter().map(|option| option.to_string()).collect();
    fit([manifest(&id("Service", "web")), annotated(&id("Job", "job"), annotations)], &spec, &APIS)
}

fn job(annotations: Value) -> Option<Wanted> {
    job_in(annotations, &[]).unwrap().objects.into_iter().nth(1)
}

#[test]
fn keep_annotations_are_read_in_every_spelling() {
    use Keep::*;
    for (key, value, expected) in [
        ("argocd.argoproj.io/sync-options", "Prune=false", (Always, No)),
        ("argocd.argoproj.io/sync-options", "Validate=false, Delete=false", (No, Always)),
        ("holdfast.dev/sync-options", "prune=Confirm,Delete=confirm", (UntilConfirmed, UntilConfirmed)),
        ("helm.sh/resource-policy", " Keep", (Always, Always)),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled", (Always, Always)),
        ("kustomize.toolkit.fluxcd.io/prune", "enabled", (No, No)),
    ] {
        let options = job(json!({key: value})).unwrap().options;
        assert_eq!((options.on_prune, options.on_cascade), expected, "{key}: {value}");
    }
}

#[test]
fn an_objects_options_override_the_applications_and_ours_override_argos() {
    let annotations = json!({
        "argocd.argoproj.io/sync-options": "Prune=true,Force=true",
        "holdfast.dev/sync-options": "Force=false",
    });
    let target = job_in(annotations, &["Prune=false", "PrunePropagationPolicy=orphan"]).unwrap();
    assert_eq!(target.objects[0].options.on_prune, Keep::Always);
    assert_eq!(target.objects[1].options, Options { propagation: Propagation::Orphan, ..Options::default() });
}

#[test]
fn what_cannot_be_read_refuses_the_render_and_what_does_nothing_is_a_warning() {
    for (key, value) in [
        ("argocd.argoproj.io/sync-options", "Prune=flase"),
        ("argocd.argoproj.io/sync-wave", "1.5"),
        ("argocd.argoproj.io/hook", "Presync"),
    ] {
        let refusal = job_in(json!({key: value}), &[]).unwrap_err();
        assert!(refusal.reason == Reason::MalformedObject && refusal.message.contains(value), "{refusal:?}");
    }
    assert_eq!(job_in(json!({}), &["Prune"]).unwrap_err().reason, Reason::InvalidSpec);
    let warnings = job_in(json!({}), &["ServerSideApply=true", "PruneLast=false"]).unwrap().warnings;
    assert_eq!(Vec::from_iter(warnings), ["the sync option `PruneLast=false` has no effect"]);
}

#[test]
fn a_wave_comes_before_a_hook_weight() {
    assert_eq!(job(json!({"helm.sh/hook": "pre-install", "helm.sh/hook-weight": " -5"})).unwrap().wave, -5);
    assert_eq!(job(json!({"helm.sh/hook-weight": "-5", "argocd.argoproj.io/sync-wave": "2"})).unwrap().wave, 2);
}

#[test]
fn hooks_are_read_in_argos_and_helms_spellings() {
    let hook = |annotations| job(annotations).unwrap().hook;
    assert_eq!(
        hook(json!({"argocd.argoproj.io/hook": "PreSync, SyncFail", "helm.sh/hook": "post-install"})),
        Some(Hook {
            phases: vec![(Phase::PreSync, None), (Phase::SyncFail, None)],
            delete_before_creation: true,
            ..Hook::default()
        })
    );
    assert_eq!(
        hook(json!({"helm.sh/hook": "post-upgrade,test", "helm.sh/hook-delete-policy": "hook-succeeded,hook-failed"})),
        Some(Hook {
            phases: vec![(Phase::PostSync, Some(false))],
            delete_before_creation: false,
            delete_on_success: true,
            delete_on_failure: true,
        })
    );
    assert_eq!(hook(json!({"helm.sh/hook": "crd-install"})), None);
}

#[test]
fn skipped_hooks_and_helms_tests_are_never_applied() {
    assert!(job(json!({"argocd.argoproj.io/hook": "Skip"})).is_none());
    assert!(job(json!({"helm.sh/hook": "test"})).is_none());
}
