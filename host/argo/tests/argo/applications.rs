use holdfast_argo::convert;

use super::*;

#[test]
fn what_both_have_is_kept_as_it_is() {
    let given = application(
        "web",
        "project: shop, destination: {name: prod, namespace: shop}, revisionHistoryLimit: 3, info: [{name: a, value: b}],
         sources: [
           {repoURL: 'https://charts.example.com', chart: web, targetRevision: 1.x,
            helm: {releaseName: r, valueFiles: [$env/a.yaml], valuesObject: {a: null, b: false, c: {}}}},
           {repoURL: 'https://git.example.com/a', ref: env, path: a, kustomize: {images: ['a:1']}}],
         syncPolicy: {automated: {}, syncOptions: [CreateNamespace=true], retry: {limit: -1}},
         ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]",
    );
    let converted = convert(&given).unwrap();
    assert_eq!((json!(converted.spec), converted.left_out), (given["spec"].clone(), vec![]));
}

#[test]
fn what_does_not_change_the_render_is_left_out_by_name() {
    let converted = convert(&application(
        "web",
        "source: {repoURL: r, helm: {passCredentials: true, version: v3}, directory: {recurse: false, jsonnet: {}}},
         revisionHistoryLimit: 99, mystery: 1,
         syncPolicy: {automated: null, syncOptions: [Replace=true, Validate=false, Prune=maybe],
           managedNamespaceMetadata: {labels: {a: b}}, retry: {refresh: true, backoff: {duration: '5', maxDuration: 3m}}}",
    ))
    .unwrap();
    let expected = "{source: {repoURL: r, helm: {}}, destination: {}, revisionHistoryLimit: 50,
        syncPolicy: {syncOptions: [Validate=false], retry: {backoff: {duration: 5s, maxDuration: 3m}}}}";
    assert_eq!(converted.spec, serde_json::from_value(yaml(expected)).unwrap());
    assert_begin(
        &converted.left_out,
        &[
            "spec.mystery",
            "spec.revisionHistoryLimit",
            "spec.source.helm.passCredentials",
            "spec.syncPolicy.managedNamespaceMetadata",
            "spec.syncPolicy.retry.refresh",
            "spec.syncPolicy.syncOptions: the sync option `Replace=true`",
            "spec.syncPolicy.syncOptions: the sync option `Prune=maybe`",
        ],
    );
}

#[test]
fn what_may_change_the_render_is_an_error() {
    for (source, named) in [
        ("tagPrefix: a/", "spec.source.tagPrefix"),
        ("helm: {version: v2}", "spec.source.helm.version"),
        ("helm: {valuesFiles: [a]}", "spec.source.helm.valuesFiles"),
        ("kustomize: {version: v3.5.4}", "spec.source.kustomize.version"),
        ("kustomize: {kubeVersion: 1.30.0}", "spec.source.kustomize.kubeVersion"),
        ("directory: {disableExtensionFilter: true}", "disableExtensionFilter"),
        ("directory: {recurse: true}, helm: {values: 'a: b'}", "both `helm` and `directory`"),
        ("helm: text", "spec.source.helm is not a map"),
    ] {
        let why = convert(&application("web", &format!("source: {{repoURL: r, {source}}}"))).unwrap_err();
        assert!(why.contains(named), "{source}: {why}");
    }
    assert!(convert(&application("web", "sourceHydrator: {drySource: {path: a}}")).unwrap_err().contains("Hydrator"));
    let mut updated = in_project("web", "default", "r");
    updated["metadata"]["annotations"] = json!({"argocd-image-updater.argoproj.io/write-back-method": "git"});
    assert!(convert(&updated).unwrap_err().contains(".argocd-source"));
}

#[test]
fn an_import_starts_idle_and_names_what_it_leaves() {
    let mut given = application("web", "source: {repoURL: r}, syncPolicy: {automated: {prune: true}}");
    given["metadata"] = yaml(
        "{name: web, uid: u, finalizers: [resources-finalizer.argocd.argoproj.io],
          ownerReferences: [{kind: ApplicationSet, name: all}], labels: {team: a, app.kubernetes.io/instance: root},
          annotations: {note: hello, argocd.argoproj.io/sync-wave: '1', argocd.argoproj.io/tracking-id: 'root:a/b:c/d',
            notifications.argoproj.io/subscribe.on-deployed.slack: ops}}",
    );
    let imported = import(&[
        given,
        yaml("{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: all}}"),
        project("default", "syncWindows: [{kind: deny}]"),
        config_map("argocd-cm", "resource.customizations.health.a_B: lua, url: 'https://argo.example.com'"),
    ]);
    let expected = "{apiVersion: holdfast.dev/v1alpha1, kind: Application,
        metadata: {name: web, namespace: holdfast-system, labels: {team: a},
          annotations: {note: hello, argocd.argoproj.io/sync-wave: '1', holdfast.dev/imported-from: argocd/web}},
        spec: {source: {repoURL: r}, destination: {}, syncPolicy: {automated: {enabled: false, prune: true}}}}";
    assert_eq!(imported.objects, [yaml(expected)]);
    assert_begin(
        &notes(&imported, Topic::LeftOut),
        &[
            "AppProject default: spec.syncWindows",
            "Application web: its owner, ApplicationSet all",
            "Application web: the annotation notifications.argoproj.io/subscribe.on-deployed.slack",
            "Application web: the finalizer resources-finalizer",
            "ApplicationSet all",
            "ConfigMap argocd-cm: resource.customizations.health.a_B",
        ],
    );
    assert_begin(&notes(&imported, Topic::ToDo), &["Application web: Application root renders it"]);
}

#[test]
fn a_release_that_has_another_applications_name_is_pointed_out() {
    let mut objects = vec![
        application("web-eu", "source: {repoURL: r, helm: {releaseName: web}}"),
        application("web", "source: {repoURL: r, helm: {releaseName: web}}"),
    ];
    assert_begin(&notes(&import(&objects), Topic::ToDo), &["Application web-eu: if Argo CD tracks by"]);
    objects.push(config_map("argocd-cm", "application.resourceTrackingMethod: annotation"));
    assert_begin(&notes(&import(&objects), Topic::ToDo), &[]);
}

#[test]
fn values_that_are_all_false_or_empty_are_still_values() {
    let blocks = [
        "helm: {valuesObject: {ingress: {enabled: false}}}",
        "helm: {valuesObject: {resources: null, hosts: [], name: ''}}",
        "kustomize: {commonAnnotations: {a: ''}}",
        "kustomize: {commonLabels: {a: ''}}",
    ];
    for block in blocks {
        let given = application("web", &format!("source: {{repoURL: r, {block}}}"));
        assert_eq!(json!(convert(&given).unwrap().spec)["source"], given["spec"]["source"]);
    }
    let empty = application("web", "source: {repoURL: r, helm: {valuesObject: {}}, kustomize: {commonLabels: null}}");
    assert_eq!(json!(convert(&empty).unwrap().spec)["source"], json!({"repoURL": "r"}));
}
