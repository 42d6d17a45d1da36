use super::*;

/// A line for each step, with `>` between its tiers.
fn order(manifests: impl IntoIterator<Item = Value>, is_install: Option<bool>) -> Vec<String> {
    let target = fit(manifests, &SPEC, &APIS).unwrap();
    let line = |step: crate::Step| {
        let tiers = step.tiers.iter().map(|tier| crate::some_of(tier.iter().map(|wanted| &wanted.id.name), 9));
        format!("{:?} {}: {}", step.phase, step.wave, tiers.collect::<Vec<_>>().join(" > "))
    };
    target.steps(is_install).into_iter().map(line).collect()
}

fn in_wave(kind: &str, name: &str, wave: &str) -> Value {
    annotated(&id(kind, name), json!({"argocd.argoproj.io/sync-wave": wave}))
}

fn hook(name: &str, types: &str) -> Value {
    annotated(&id("Job", name), json!({"helm.sh/hook": types}))
}

#[test]
fn within_a_wave_what_others_need_comes_first_and_webhooks_last() {
    let objects = [
        ("ValidatingWebhookConfiguration", "webhook"),
        ("Database", "db"),
        ("Deployment", "web"),
        ("RoleBinding", "binding"),
        ("Secret", "key"),
        ("ConfigMap", "config"),
        ("Namespace", "shop"),
    ];
    let steps = order(objects.map(|(kind, name)| manifest(&id(kind, name))), None);
    assert_eq!(steps, ["Sync 0: shop > key, config > binding > web > db > webhook"]);
}

#[test]
fn phases_come_before_waves_and_waves_are_numbers() {
    let waves = [("ten", "10"), ("two", "2"), ("early", "-1")].map(|(name, wave)| in_wave("Service", name, wave));
    let steps = order(waves.into_iter().chain([hook("both", "post-install,pre-install,pre-upgrade")]), None);
    assert_eq!(steps, ["PreSync 0: both", "Sync -1: early", "Sync 2: two", "Sync 10: ten", "PostSync 0: both"]);
}

#[test]
fn helms_hooks_tell_an_install_from_an_upgrade() {
    let hooks = || [hook("install", "pre-install"), hook("upgrade", "pre-upgrade")];
    assert_eq!(order(hooks(), Some(true)), ["PreSync 0: install"]);
    assert_eq!(order(hooks(), Some(false)), ["PreSync 0: upgrade"]);
}

#[test]
fn a_namespace_or_crd_moves_up_to_the_first_step_that_needs_it() {
    let mut crd = in_wave("CustomResourceDefinition", "databases.example.com", "5");
    crd["spec"] = json!({"group": CUSTOM, "names": {"kind": "Database"}, "scope": "Namespaced"});
    let objects = [in_wave("Namespace", "shop", "3"), crd, in_wave("Database", "db", "1"), hook("job", "pre-install")];
    assert_eq!(order(objects, None), ["PreSync 0: shop > job", "Sync 1: databases.example.com > db"]);
}
