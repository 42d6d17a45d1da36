use super::*;

/// Each as its type, its URL or server, its user and whom it is shared with.
fn secrets(imported: &Import) -> Vec<String> {
    let describe = |secret: &Value| {
        assert_eq!(secret["metadata"]["namespace"], "holdfast-system");
        let (metadata, data) = (&secret["metadata"], &secret["stringData"]);
        let shared = &metadata["annotations"]["holdfast.dev/shared-with"];
        let parts =
            [&metadata["labels"]["holdfast.dev/secret-type"], &data["url"], &data["server"], &data["username"], shared];
        parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(" ")
    };
    of_kind(imported, "Secret").into_iter().map(describe).collect()
}

#[test]
fn a_tenant_is_lent_only_the_repositories_that_it_uses_and_may() {
    let imported = import(&[
        secret("all", "repo-creds", "url: 'https://git.example.com', username: all, password: hunter2"),
        secret(
            "own",
            "repository",
            "url: 'https://git.example.com/own', username: own, password: hunter2, project: shop",
        ),
        secret("public", "repository", "url: 'https://git.example.com/shop/web'"),
        secret("spare", "repository", "url: 'https://git.example.org/a', password: hunter2"),
        project("shop", "sourceRepos: ['https://git.example.com/shop/*']"),
        in_project("platform", "default", "https://git.example.com/own.git"),
        in_project("lookalike", "default", "https://git.example.com.example.org/a"),
        in_project("web", "shop", "https://git.example.com/shop/web.git"),
        in_project("own", "shop", "https://git.example.com/own.git"),
        in_project("refused", "shop", "https://git.example.com/payments/db.git"),
    ]);
    assert_eq!(
        secrets(&imported),
        [
            "repo-creds https://git.example.com all",
            "repository https://git.example.com/shop/web.git all project-shop",
            "repository https://git.example.com/own own project-shop",
        ]
    );
    let left_out =
        ["AppProject shop", "Application refused: its project does not allow", "Secret spare: none of these"];
    assert_begin(&notes(&imported, Topic::LeftOut), &left_out);
    assert!(!format!("{:?}", imported.notes).contains("hunter2"));
}

#[test]
fn host_keys_and_certificates_join_the_secrets_that_need_them() {
    let imported = import(&[
        secret(
            "key",
            "repository",
            "url: 'git@git.example.com:Team/web.git', sshPrivateKey: KEY, insecure: 'true', enableLfs: 'false'",
        ),
        secret("login", "repo-creds", "url: 'https://github.example.com', githubAppID: '1', githubAppPrivateKey: KEY"),
        config_map("argocd-ssh-known-hosts-cm", "ssh_known_hosts: HOSTS"),
        config_map("argocd-tls-certs-cm", "charts.example.com: PEM"),
        in_project("a", "default", "ssh://git@git.example.com/team/web"),
        in_project("b", "default", "https://charts.example.com:8443/stable"),
        in_project("c", "default", "https://github.example.com/team/c"),
    ]);
    let expected = "[{url: 'https://charts.example.com:8443/stable', ca.crt: PEM},
        {url: 'ssh://git@git.example.com/team/web', sshPrivateKey: KEY, sshKnownHosts: HOSTS},
        {url: 'https://github.example.com'}]";
    assert_eq!(
        Value::from_iter(of_kind(&imported, "Secret").iter().map(|it| it["stringData"].clone())),
        yaml(expected)
    );
    let left_out = ["Secret key: insecure", "Secret login: githubAppID", "Secret login: githubAppPrivateKey"];
    assert_eq!(notes(&imported, Topic::LeftOut), left_out);
    assert_begin(&notes(&imported, Topic::ToDo), &["Secret login: its way of logging in"]);
}

#[test]
fn a_clusters_secret_is_shared_and_never_handed_to_a_tenant() {
    let to = |name, project, cluster| {
        application(name, &format!("project: {project}, source: {{repoURL: r}}, destination: {{{cluster}}}"))
    };
    let imported = import(&[
        secret("eu", "cluster", "name: eu, server: 'https://eu.example.com', config: '{}', project: shop"),
        secret("us", "cluster", "name: us, server: 'https://us.example.com', config: '{}'"),
        secret("here", "cluster", "name: hub, server: 'https://kubernetes.default.svc', config: '{}'"),
        to("a", "default", "name: hub"),
        to("b", "default", "name: gone"),
        to("c", "shop", "server: 'https://eu.example.com/'"),
    ]);
    assert_eq!(secrets(&imported), ["cluster https://eu.example.com project-shop"]);
    assert_eq!(notes(&imported, Topic::LeftOut), ["Secret eu: project"]);
    assert_eq!(of_kind(&imported, "Application")[0]["spec"]["destination"], json!({}));
    assert!(notes(&imported, Topic::ToDo)[0].starts_with("Application b: no Secret was found for the cluster gone"));
}

#[test]
fn a_clusters_secret_is_shared_only_if_the_project_allows_the_destination() {
    let cases = [
        ("destinations: [{server: 'https://dev.example.com', namespace: '*'}]", false),
        ("destinations: [{server: 'https://*.example.com', namespace: 'sh*'}]", true),
        ("destinations: [{name: prod, namespace: shop}]", true),
        ("destinations: [{name: prod, namespace: a}, {name: dev, namespace: shop}]", false),
        ("destinations: [{name: '*', namespace: shop}, {name: '!prod', namespace: '*'}]", false),
        ("destinations: [{name: '!dev', namespace: '!kube-*'}]", true),
        ("destinations: [{name: prod, namespace: shop}, {name: dev, namespace: '!shop'}]", true),
        ("destinations: [{server: '*', namespace: shop}, {server: '*', namespace: '!shop'}]", false),
        ("destinations: [{server: '*', namespace: shop}], permitOnlyProjectScopedClusters: true", false),
    ];
    for (rules, is_allowed) in cases {
        for cluster in ["name: prod", "server: 'https://prod.example.com'"] {
            let spec = format!("project: shop, source: {{repoURL: r}}, destination: {{{cluster}, namespace: shop}}");
            let imported = import(&[
                secret("prod", "cluster", "name: prod, server: 'https://prod.example.com', config: '{}'"),
                project("shop", rules),
                application("web", &spec),
            ]);
            let advises_rights = notes(&imported, Topic::ToDo).iter().any(|it| it.contains("create rolebinding"));
            assert_eq!((secrets(&imported).len() == 1, advises_rights), (is_allowed, is_allowed), "{rules} {cluster}");
        }
    }
}
