use super::*;

fn place(imported: &Import) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let place =
        |it: &Value| format!("{} {}", text(&it["metadata"]["namespace"]), text(&it["spec"]["serviceAccountName"]));
    of_kind(imported, "Application").into_iter().map(place).collect()
}

#[test]
fn any_restriction_keeps_a_project_out_of_the_controllers_namespace() {
    for restriction in [
        "sourceRepos: ['https://git.example.com/*']",
        "sourceRepos: ['*', '!https://git.example.com/*']",
        "destinations: [{server: '*', namespace: shop}]",
        "destinations: [{server: 'https://kubernetes.default.svc', namespace: '*'}]",
        "destinations: [{server: '*', namespace: '*'}, {server: '*', namespace: '!kube-system'}]",
        "clusterResourceWhitelist: null",
        "clusterResourceWhitelist: [{group: '*', kind: '*', name: 'team-*'}]",
        "clusterResourceBlacklist: [{group: '', kind: Namespace}]",
        "namespaceResourceWhitelist: []",
        "namespaceResourceBlacklist: [{group: '', kind: ResourceQuota}]",
        "destinationServiceAccounts: [{server: '*', defaultServiceAccount: a}]",
        "permitOnlyProjectScopedClusters: true",
        "signatureKeys: [{keyID: a}]",
        "addedInALaterVersion: true",
    ] {
        let imported = import(&[project("default", restriction), in_project("web", "default", "r")]);
        assert_eq!(place(&imported), ["project-default holdfast-default"], "{restriction}");
        let field = format!("AppProject default: spec.{}", restriction.split(':').next().unwrap());
        assert_eq!(notes(&imported, Topic::LeftOut), [field]);
    }
    let open = project("open", "description: all, roles: [{name: ci}]");
    assert_eq!(place(&import(&[open, in_project("web", "open", "r")])), ["holdfast-system -"]);
}

#[test]
fn so_does_a_doubt() {
    let web = in_project("web", "default", "r");
    assert_eq!(place(&import(std::slice::from_ref(&web))), ["holdfast-system -"]);
    assert_eq!(place(&import(&[in_project("web", "shop", "r")])), ["project-shop holdfast-shop"]);
    for limit in [
        config_map("argocd-cm", "globalProjects: '- projectName: all'"),
        secret("here", "cluster", "server: 'https://kubernetes.default.svc', namespaces: shop"),
    ] {
        assert_eq!(place(&import(&[web.clone(), limit])), ["project-default holdfast-default"]);
    }
    let from_a_cluster = holdfast_argo::import(&[web], &Settings { is_complete: true, ..settings() }).unwrap();
    assert_eq!(place(&from_a_cluster), ["project-default holdfast-default"]);

    let mut forged = project("shop", "");
    forged["metadata"]["namespace"] = "shop".into();
    assert_eq!(place(&import(&[forged, in_project("web", "shop", "r")])), ["project-shop holdfast-shop"]);
}

#[test]
fn no_flag_and_no_namespace_leads_there() {
    let objects = [in_project("web", "shop", "r"), in_project("holdfast-system/db", "other", "r")];
    let tenants = [("shop".to_owned(), "holdfast-system".to_owned())].into();
    let imported = holdfast_argo::import(&objects, &Settings { tenants, ..settings() }).unwrap();
    assert_eq!((imported.objects.len(), notes(&imported, Topic::Failed).len()), (0, 2));
}

#[test]
fn an_application_outside_argo_cds_namespace_stays_where_it_is() {
    let plugin = application("red/web", "project: teams, source: {repoURL: r, plugin: {name: envsubst}}");
    let named = "project: teams, source: {repoURL: r, kustomize: {commonLabels: {a: $ARGOCD_APP_NAME}}}";
    let teams = project("teams", "sourceNamespaces: [re*]");
    let imported = import(&[teams, plugin, application("red/db", named), in_project("blue/web", "teams", "r")]);
    assert_eq!(place(&imported), ["red holdfast-teams"]);
    assert_eq!(
        imported.objects[1]["spec"]["source"]["plugins"][0]["env"],
        yaml("[{name: ARGOCD_APP_NAME, value: red_web}]")
    );
    let failed = ["Application blue/web: blue is not among", "Application red/db: $ARGOCD_APP_NAME is red_db"];
    assert_begin(&notes(&imported, Topic::Failed), &failed);
}

#[test]
fn two_applications_cannot_have_one_name() {
    let [web, other] = ["r", "other"].map(|url| in_project("web", "default", url));
    assert_eq!(import(&[web.clone(), web.clone()]).objects.len(), 1);
    let imported = import(&[web, other]);
    assert!(imported.objects.is_empty());
    assert_begin(&notes(&imported, Topic::Failed), &["Application web: 2 different Applications would be"]);
}

#[test]
fn no_rights_are_suggested_that_the_project_refuses() {
    let commands = |allowed: &str| {
        let shop = project("shop", &format!("destinations: [{{server: '*', namespace: {allowed}}}]"));
        notes(&import(&[shop, in_project("web", "shop", "r")]), Topic::ToDo).concat().matches("kubectl").count()
    };
    assert_eq!([commands("sh*"), commands("other"), commands("'!shop'")], [2, 0, 0]);
}

#[test]
fn a_default_project_in_another_namespace_is_not_taken_for_an_untouched_one() {
    let mut restricted = project("default", "sourceRepos: [a]");
    restricted["metadata"]["namespace"] = "gitops".into();
    let why = holdfast_argo::import(&[restricted, in_project("web", "default", "r")], &settings()).err().unwrap();
    assert!(why.ends_with("pass --argocd-namespace gitops"), "{why}");
}

#[test]
fn a_name_that_kubernetes_would_refuse_fails() {
    let imported = import(&["a.b-1", "Web", "a b", "a..b", "{{name}}"].map(|name| in_project(name, "default", "r")));
    assert_eq!((of_kind(&imported, "Application").len(), notes(&imported, Topic::Failed).len()), (1, 4));
}
