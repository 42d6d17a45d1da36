use holdfast_live::{changed_fields, drift};
use serde_json::{Value, json};

#[test]
fn differences_are_named_by_readable_paths() {
    let (a, b) = (json!({"name": "a", "image": "1"}), json!({"name": "b"}));
    let rows: [(Value, Value, &[&str]); 8] = [
        (json!({"c": [a, b]}), json!({"c": [{"name": "a", "image": "2"}, b]}), &["c[name=a].image"]),
        (json!({"c": [a]}), json!({"c": [b]}), &["c[name=a]", "c[name=b]"]),
        (json!({"c": [a, b]}), json!({"c": [b, a]}), &["c"]),
        (json!({"c": [b, b]}), json!({"c": [b, a]}), &["c[1].image", "c[1].name"]),
        (json!({"args": ["x"]}), json!({"args": ["y", "z"]}), &["args[0]", "args[1]"]),
        (json!({"data": {"a.b": "1"}}), json!({"data": {"a.b": "2"}}), &[r#"data["a.b"]"#]),
        (json!({"metadata": {}}), json!({"metadata": {"labels": {"a.io/b": ""}}}), &[r#"metadata.labels["a.io/b"]"#]),
        (json!({"volume": {}}), json!({"volume": {"emptyDir": {}}}), &["volume.emptyDir"]),
    ];
    for (before, after, expected) in rows {
        assert_eq!(changed_fields(&before, &after), expected);
        assert_eq!(changed_fields(&after, &before), expected);
    }
}

#[test]
fn bookkeeping_is_no_difference_at_the_top_only() {
    let bare = json!({"metadata": {"name": "a"}});
    let full = json!({"apiVersion": "v1", "kind": "Pod", "status": {"phase": "Running"}, "metadata": {
        "name": "a", "uid": "u", "generation": 2, "resourceVersion": "3", "creationTimestamp": "t", "managedFields": [],
        "annotations": {}, "labels": {"holdfast.dev/application": "x", "holdfast.dev/nonce": "y"}}});
    assert_eq!(changed_fields(&bare, &full), [""; 0]);
    assert_eq!(changed_fields(&json!({"spec": {}}), &json!({"spec": {"status": 1}})), ["spec.status"]);
}

#[test]
fn drift_names_the_latest_other_writer() {
    let entry = |manager: &str, second: u8, subresource: &str, spec: Value| {
        json!({"manager": manager, "time": format!("2026-01-01T00:00:0{second}Z"), "subresource": subresource,
            "fieldsV1": {"f:spec": spec}})
    };
    let in_web = |fields| json!({"f:containers": {r#"k:{"name":"web"}"#: fields}});
    let live = json!({
        "metadata": {"managedFields": [
            entry("holdfast", 9, "", in_web(json!({".": {}, "f:name": {}, "f:image": {}}))),
            entry("kubectl-set", 2, "", in_web(json!({"f:env": {".": {}, r#"k:{"name":"A"}"#: {}}, "f:image": {}}))),
            entry("older", 1, "", in_web(json!({"f:image": {}}))),
            entry("kubectl-edit", 3, "", json!({"f:args": {}, "f:ports": {r#"k:{"port":80}"#: {"f:to": {}}}})),
            entry("autoscaler", 4, "scale", json!({"f:replicas": {}})),
            entry("reporter", 5, "status", json!({"f:replicas": {}})),
            entry("finaliser", 6, "", json!({"f:set": {r#"v:"x""#: {}}})),
        ]},
        "spec": {"replicas": 5, "args": ["a"], "ports": [{"port": 80, "to": 1}], "set": ["x"],
            "containers": [{"name": "web", "image": "2", "env": [{"name": "A"}]}]},
    });
    let wanted = json!({"spec": {"replicas": 1, "args": ["b", "c"], "ports": [{"port": 80, "to": 2}], "set": [],
        "containers": [{"name": "web", "image": "1", "command": ["run"]}, {"name": "gone"}]}});

    let found = drift(&live, &wanted);
    let writers: Vec<_> = found.iter().map(|drift| (drift.field.as_str(), drift.manager.as_deref())).collect();
    let expected = [
        ("spec.args[0]", Some("kubectl-edit")),
        ("spec.args[1]", Some("kubectl-edit")),
        ("spec.containers[name=gone]", None),
        ("spec.containers[name=web].command", None),
        ("spec.containers[name=web].env", Some("kubectl-set")),
        ("spec.containers[name=web].image", Some("kubectl-set")),
        ("spec.ports[0].to", Some("kubectl-edit")),
        ("spec.replicas", Some("autoscaler")),
        ("spec.set[0]", Some("finaliser")),
    ];
    assert_eq!(writers, expected);
    assert_eq!((found[2].time.as_deref(), found[7].time.as_deref()), (None, Some("2026-01-01T00:00:04Z")));
}
