use holdfast_api::IgnoreDifferences;
use holdfast_live::{Ignores, changed_fields};
use holdfast_objects::ObjectId;
use serde_json::{Value, json};

fn compile(mut rule: Value) -> Result<Ignores, String> {
    rule.as_object_mut().unwrap().entry("kind").or_insert(json!("*"));
    Ignores::compile(&[serde_json::from_value::<IgnoreDifferences>(rule).unwrap()])
}

fn pointer(pointer: &str) -> Ignores {
    compile(json!({"jsonPointers": [pointer]})).unwrap()
}

fn jq(expression: &str) -> Ignores {
    compile(json!({"jqPathExpressions": [expression]})).unwrap()
}

fn keep(ignores: &Ignores, mut desired: Value, live: &Value) -> Result<Value, String> {
    ignores.matching(&ObjectId::new("", "Thing", "ns", "a")).unwrap().keep_live(&mut desired, live).map(|()| desired)
}

/// The spec to apply, given the manifest's, the live one, and what of it we and `other` hold.
#[track_caller]
fn kept_spec(ignores: &Ignores, desired: Value, live: Value, ours: Value, theirs: Value) -> Value {
    let entries = [("holdfast", ours), ("other", theirs)].into_iter().filter(|(_, held)| !held.is_null());
    let entries: Vec<_> = entries.map(|(name, held)| json!({"manager": name, "fieldsV1": {"f:spec": held}})).collect();
    let live = json!({"metadata": {"managedFields": entries}, "spec": live});
    let once = keep(ignores, json!({"spec": desired}), &live).unwrap();
    assert_eq!(keep(ignores, once.clone(), &live).unwrap(), once);
    once["spec"].clone()
}

const NOBODY: Value = Value::Null;

#[test]
fn rules_match_as_in_argo_cd() {
    let rows = [
        (json!({"group": "apps", "kind": "Deployment"}), true),
        (json!({"group": "*", "kind": "*", "name": "web", "namespace": "shop"}), true),
        (json!({"group": "app*", "kind": "Deploy*"}), true),
        (json!({"kind": "Deployment"}), false),
        (json!({"group": "apps", "kind": "StatefulSet"}), false),
        (json!({"group": "apps", "name": "w*"}), false),
        (json!({"group": "apps", "namespace": "other"}), false),
    ];
    for (rule, matches) in rows {
        let id = ObjectId::new("apps", "Deployment", "shop", "web");
        assert_eq!(compile(rule.clone()).unwrap().matching(&id).is_some(), matches, "{rule}");
    }
}

#[test]
fn an_ignored_field_is_sent_as_it_is_live_or_not_at_all() {
    let (ignores, held) = (pointer("/spec/a/b~1c"), || json!({"f:a": {"f:b/c": {}}}));
    let with = |value| json!({"a": {"b/c": value}});
    assert_eq!(kept_spec(&ignores, with(1), with(2), NOBODY, held()), with(2));
    assert_eq!(kept_spec(&ignores, with(1), json!({}), NOBODY, NOBODY), json!({}));
    assert_eq!(kept_spec(&ignores, json!({}), with(2), held(), NOBODY), with(2));
    assert_eq!(kept_spec(&ignores, json!({}), with(2), NOBODY, held()), json!({}));
}

#[test]
fn list_items_are_found_wherever_they_are_live() {
    let container = |name: &str, image: &str| json!({"name": name, "image": image});
    let desired = || json!({"c": [container("web", "git"), container("log", "git")]});
    let live = || json!({"c": [container("proxy", "live"), container("log", "live"), container("web", "live")]});
    for ignores in [pointer("/spec/c/0/image"), jq(r#".spec.c[] | select(.name == "web") | .image"#)] {
        let expected = json!({"c": [container("web", "live"), container("log", "git")]});
        assert_eq!(kept_spec(&ignores, desired(), live(), NOBODY, NOBODY), expected);
    }
}

#[test]
fn items_that_git_adds_and_removes_still_come_and_go() {
    let (desired, live) =
        (json!({"c": [{"name": "new", "image": "1"}]}), json!({"c": [{"name": "old", "image": "2"}]}));
    let ours = json!({"f:c": {r#"k:{"name":"old"}"#: {".": {}, "f:name": {}, "f:image": {}}}});
    assert_eq!(kept_spec(&jq(".spec.c[].image"), desired.clone(), live, ours, NOBODY), desired);
}

#[test]
fn keyed_items_are_paired_even_when_the_manifest_leaves_a_key_to_its_default() {
    let desired = json!({"ports": [{"port": 53, "to": 0}, {"port": 53, "protocol": "UDP", "to": 0}]});
    let live = json!({"ports": [{"port": 53, "protocol": "UDP", "to": 1}, {"port": 53, "protocol": "TCP", "to": 2}]});
    let ours = json!({"f:ports": {r#"k:{"port":53,"protocol":"TCP"}"#: {"f:port": {}}}});
    let kept = kept_spec(&jq(".spec.ports[].to"), desired, live, ours, NOBODY);
    assert_eq!(kept, json!({"ports": [{"port": 53, "to": 2}, {"port": 53, "protocol": "UDP", "to": 1}]}));
}

#[test]
fn a_list_that_is_replaced_whole_carries_its_ignored_parts() {
    let atom = || json!({"f:t": {}});
    let injected = jq(r#".spec.t[] | select(.key == "injected")"#);
    let live = json!({"t": [{"key": "injected"}, {"key": "old"}]});
    let kept = kept_spec(&injected, json!({"t": [{"key": "new"}]}), live, NOBODY, atom());
    assert_eq!(kept, json!({"t": [{"key": "injected"}, {"key": "new"}]}));

    let live = json!({"t": [{"key": "b", "weight": 2}, {"key": "a", "weight": 1}]});
    let kept = kept_spec(&jq(".spec.t[].weight"), json!({"t": [{"key": "a"}, {"key": "b"}]}), live, NOBODY, atom());
    assert_eq!(kept, json!({"t": [{"key": "a", "weight": 1}, {"key": "b", "weight": 2}]}));

    let kept = kept_spec(&jq(".spec.t[-1]"), json!({"t": ["a", "b"]}), json!({"t": ["b", "c"]}), atom(), NOBODY);
    assert_eq!(kept, json!({"t": ["a", "c"]}));
}

#[test]
fn a_named_manager_keeps_exactly_the_fields_that_it_holds() {
    let ignores = compile(json!({"managedFieldsManagers": ["other"]})).unwrap();
    let spec = |n| json!({"replicas": n, "map": {"ours": n, "theirs": n}, "hooks": [{"name": "a", "ca": n, "url": n}]});
    let in_hook = |fields| json!({r#"k:{"name":"a"}"#: fields});
    let ours = json!({"f:map": {"f:ours": {}}, "f:hooks": in_hook(json!({".": {}, "f:url": {}}))});
    let theirs = json!({"f:replicas": {}, "f:map": {".": {}, "f:theirs": {}}, "f:hooks": in_hook(json!({"f:ca": {}}))});
    let expected = json!({"replicas": 2, "map": {"ours": 1, "theirs": 2}, "hooks": [{"name": "a", "ca": 2, "url": 1}]});
    assert_eq!(kept_spec(&ignores, spec(1), spec(2), ours, theirs), expected);
}

#[test]
fn identity_and_our_labels_survive_any_rule() {
    let desired = json!({"apiVersion": "v1", "kind": "Thing",
        "metadata": {"name": "a", "namespace": "ns", "labels": {"holdfast.dev/application": "app"}}});
    let live = json!({"metadata": {"name": "b", "uid": "u", "resourceVersion": "1"}, "status": {}});
    for ignores in [jq("."), jq(".."), pointer("/metadata"), pointer("/metadata/labels"), pointer("/kind")] {
        assert_eq!(keep(&ignores, desired.clone(), &live).unwrap(), desired);
    }
}

#[test]
fn an_expression_may_miss_but_must_select_fields() {
    let object = json!({"data": {"key": "hunter2"}, "list": [1]});
    assert_eq!(keep(&jq(".absent[].a"), object.clone(), &json!({})).unwrap(), object);
    for (expression, cause) in
        [(".data.key + 1", "computes a value"), ("error(.data.key)", "raised"), (".list[1:]", "slice")]
    {
        let error = keep(&jq(expression), object.clone(), &object).unwrap_err();
        assert!(error.contains(expression) && error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn rules_that_cannot_be_honoured_are_refused() {
    let rows = [
        (json!({"jsonPointers": ["spec/a"]}), "`spec/a` does not start with /"),
        (json!({"jsonPointers": ["/a~b"]}), "neither ~0"),
        (json!({"jqPathExpressions": [".[env]"]}), "`.[env]` uses `env/0`"),
        (json!({"managedFieldsManagers": ["holdfast"]}), "stop every change"),
        (json!({"kind": ""}), "kind is empty"),
        (json!({"kind": "["}), "not a pattern"),
    ];
    for (rule, cause) in rows {
        let refusal = compile(rule).err().unwrap();
        assert!(refusal.starts_with("spec.ignoreDifferences[0]: ") && refusal.contains(cause), "{refusal}");
    }
}

/// Three named items in any order, each with some of the fields `x` and `y`.
fn random_spec(rng: &mut fastrand::Rng) -> Value {
    let mut items = ["a", "b", "c"].map(|name| json!({"name": name}));
    for item in &mut items {
        for field in ["x", "y"] {
            if rng.bool() {
                item[field] = json!(rng.u8(..3));
            }
        }
    }
    rng.shuffle(&mut items);
    json!({"items": items})
}

#[test]
fn exactly_the_ignored_differences_go() {
    let rules = [
        (jq(".spec.items[].x"), ".x"),
        (jq(".spec | .. | objects | .y"), ".y"),
        (jq(r#".spec.items[]? | select(.name == "b") | .x"#), "[name=b].x"),
    ];
    for seed in 0..300 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (desired, live, (ignores, ignored)) = (random_spec(rng), random_spec(rng), &rules[rng.usize(..3)]);
        let kept = kept_spec(ignores, desired.clone(), live.clone(), json!({"f:items": {}}), NOBODY);
        let mut expected = changed_fields(&live, &desired);
        expected.retain(|field| !field.ends_with(ignored));
        assert_eq!(changed_fields(&live, &kept), expected, "seed {seed}");
        assert!(changed_fields(&desired, &kept).iter().all(|field| field.ends_with(ignored)), "seed {seed}");
    }
}
