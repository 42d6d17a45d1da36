use holdfast_test_support::{ControlPlane, stdout_of, until};
use reqwest::Method;
use serde_json::{Value, json};

use super::DEPLOY;

/// A service account with a token of its own, and one role in the namespace `team`.
struct User<'a> {
    plane: &'a ControlPlane,
    token: String,
}

impl<'a> User<'a> {
    fn with_role(plane: &'a ControlPlane, role: &str) -> Self {
        let kubectl = |args: &str| plane.kubectl_on(&args.split(' ').collect::<Vec<_>>(), "");
        kubectl(&format!("create -n team serviceaccount {role}"));
        kubectl(&format!(
            "create -n team rolebinding {role} --clusterrole=holdfast-{role} --serviceaccount=team:{role}"
        ));
        let user = Self { plane, token: kubectl(&format!("create -n team token {role}")).trim().to_owned() };
        until("the binding to take effect", || user.may(Method::GET, "team/applications", None).then_some(()));
        user
    }

    /// Makes the request, which must succeed unless it is forbidden.
    fn may(&self, method: Method, path: &str, body: Option<&Value>) -> bool {
        let api = if path.ends_with("/secrets") { "api/v1" } else { "apis/holdfast.dev/v1alpha1" };
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let (code, answer) =
            self.plane.call_as(&self.token, method, &format!("/{api}/namespaces/{path}"), content_type, body);
        assert!(code < 300 || code == 403, "{path}: {answer}");
        code < 300
    }
}

fn object(kind: &str, name: &str) -> Value {
    let spec = match kind {
        "Application" => json!({"source": {"repoURL": "https://git.example.com/a.git"}, "destination": {}}),
        "Approval" => json!({"applicationUID": "uid", "holdID": "40fce695dfe9"}),
        "Plugin" => json!({"oci": "registry.example.com/a:1", "digest": format!("sha256:{:064}", 0)}),
        _ => json!({"kubernetes": {}, "paths": ["a"]}),
    };
    json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": kind, "metadata": {"name": name, "namespace": "team"}, "spec": spec})
}

#[test]
fn each_role_writes_only_its_own_kinds_and_only_in_its_own_namespace() {
    let plane = ControlPlane::without_holdfast();
    stdout_of(plane.kubectl().args(["apply", "-k", DEPLOY]));
    plane.kubectl_on(&["wait", "--for=condition=Established", "crds", "--all"], "");
    plane.kubectl_on(&["create", "namespace", "team"], "");
    let edits = |kinds: &[&str]| -> Vec<_> {
        kinds.iter().flat_map(|kind| ["create", "change", "delete"].map(|verb| format!("{verb} {kind}"))).collect()
    };

    for (role, expected) in [
        ("viewer", vec![]),
        ("editor", edits(&["Application"])),
        ("approver", vec!["create Approval".to_owned()]),
        ("admin", edits(&["Application", "Plugin", "SecretStore"])),
    ] {
        let (user, mut allowed) = (User::with_role(&plane, role), Vec::new());
        for kind in ["Application", "Approval", "Plugin", "SecretStore"] {
            let plural = format!("{}s", kind.to_lowercase());
            plane.put(&object(kind, role));
            let (all, one) = (format!("team/{plural}"), format!("team/{plural}/{role}"));
            assert!(user.may(Method::GET, &all, None), "a {role} cannot list {plural}");
            for (verb, method, path, body) in [
                ("create", Method::POST, all, Some(object(kind, &format!("by-{role}")))),
                ("change", Method::PATCH, one.clone(), Some(json!({"metadata": {"labels": {"a": "b"}}}))),
                ("change the status of", Method::PATCH, format!("{one}/status"), Some(json!({}))),
                ("delete", Method::DELETE, one, None),
                ("list another namespace's", Method::GET, format!("holdfast-system/{plural}"), None),
            ] {
                allowed.extend(user.may(method, &path, body.as_ref()).then(|| format!("{verb} {kind}")));
            }
        }
        assert_eq!(allowed, expected, "{role}");
        assert!(!user.may(Method::GET, "team/secrets", None), "a {role} reads Secrets");
    }
}
