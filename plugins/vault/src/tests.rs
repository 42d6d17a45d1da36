use base64::Engine;
use holdfast_sdk::{testing::MemoryHost, yaml};
use serde_json::{Value as Json, json};

use crate::{Vault, modifier::BASE64, scan};

const AT_DB: &str = "avp.kubernetes.io/path: kv/data/db";

fn host() -> MemoryHost {
    let db = json!({
        "user": "app", "password": "hunter2", "port": 5432, "tls": true, "digits": "007", "nothing": null,
        "nested": "<path:kv/data/db#user>", "b64": "aHVudGVyMg==", "binary": "/wA=", "pem": " a\n  b\n\nc\n",
        "map": {"a.b": 1, "users": [{"name": "x", "key": "k1"}, {"name": "y", "key": "k2"}]},
        "json": r#"{"user": "u", "replicas": 3}"#, "yaml": "user: u\nports: [1, 2]\n",
    });
    MemoryHost::default().stored("kv/data/db", None, &db.to_string()).stored(
        "kv/data/db",
        Some("1"),
        r#"{"user": "old"}"#,
    )
}

fn object(kind: &str, annotations: &str, body: &str) -> String {
    format!("kind: {kind}\nmetadata: {{name: db, annotations: {{{annotations}}}}}\n{body}\n")
}

fn render(kind: &str, annotations: &str, body: &str) -> Result<Json, Vec<String>> {
    let output = host().file("web/db.yaml", object(kind, annotations, body)).render::<Vault>("web", "{}", None);
    output.map(|objects| json!(objects[0])).map_err(|faults| faults.iter().map(ToString::to_string).collect())
}

fn field(annotations: &str, text: &str) -> Result<Json, String> {
    let object = render("Thing", annotations, &format!("spec: {}", json!(text)));
    object.map(|object| object["spec"].clone()).map_err(|faults| faults.join("\n"))
}

#[test]
fn inline_placeholders_need_no_annotation_and_other_brackets_stay() {
    for (text, expected) in [
        ("<path:kv/data/db#user>:<path:kv/data/db#password>@db", json!("app:hunter2@db")),
        ("<path:kv/data/db#user#1>", json!("old")),
        ("<path:kv/data/db# user\n  | base64encode >", json!("YXBw")),
        ("<b><path:kv/data/db#user></b> <user> <path:x>", json!("<b>app</b> <user> <path:x>")),
        ("<path:kv/data/db#digits>", json!("007")),
        ("<path:kv/data/db#nested>", json!("<path:kv/data/db#user>")),
        ("<path:kv/data/db#port>\n", json!(5432)),
        ("db:<path:kv/data/db#port>", json!("db:5432")),
    ] {
        assert_eq!(field("", text), Ok(expected), "{text}");
    }
}

#[test]
fn the_path_and_version_annotations_govern_generic_placeholders_only() {
    assert_eq!(field(AT_DB, "< user > a <\nb > sort < <path:kv/data/db#user#1>"), Ok(json!("app a <\nb > sort < old")));
    let pinned = format!("{AT_DB}, avp.kubernetes.io/secret-version: '1'");
    assert_eq!(field(&pinned, "<user> <path:kv/data/db#user>"), Ok(json!("old app")));
    assert_eq!(field(&format!("{pinned}, avp.kubernetes.io/kv-version: '1'"), "<user>"), Ok(json!("app")));
    assert!(field("avp.kubernetes.io/kv-version: '3'", "").unwrap_err().ends_with("must be 1 or 2"));
    assert_eq!(field("avp.kubernetes.io/ignore: 'True'", "<path:a#b>"), Ok(json!("<path:a#b>")));
}

#[test]
fn modifiers_chain() {
    for (text, expected) in [
        ("<b64|base64decode>", json!("hunter2")),
        ("<binary | base64decode | base64encode>", json!("/wA=")),
        ("<password | sha256sum>", json!("f52fbd32b2b3b86ff88ef6c490628285f482af15ddcb29541f94bcf526a3f6c7")),
        ("<pem | indent 3>", json!("a\n   b\n   c\n")),
        ("<json | jsonParse>", json!({"user": "u", "replicas": 3})),
        ("<json | jsonPath {.replicas}>", json!("3")),
        ("<json | jsonPath {.replicas} | jsonParse>", json!(3)),
        ("<yaml | yamlParse | jsonPath {.user}{':'}{$.ports[-1]}/{.ports}{\"\\n\"}>", json!("u:2/[1,2]\n")),
        ("<map | jsonPath {.a\\.b} {['a.b']}>", json!("1 1")),
        ("<map | jsonPath {.users[*].name},{..key},{.users[1:].key}>", json!("x y,k1 k2,k2")),
        ("<map | jsonPath {.users[?(@.name == 'y')].key}{.users[?(@.name!=\"y\")].key}>", json!("k2k1")),
    ] {
        assert_eq!(field(AT_DB, text), Ok(expected), "{text}");
    }
}

#[test]
fn every_fault_is_shown_after_a_secret_was_read() {
    for (text, cause) in [
        ("<nothing>", "no such key"),
        ("<path:kv/db#user>", "no such path"),
        ("<port | base64encode>", "needs a string"),
        ("<password | base64decode>", "not base64"),
        ("<password | jsonParse>", "not JSON"),
        ("<password | jsonPath {.a}>", "not JSON"),
        ("<b64 | base64decode | sha256sum | upper>", "`upper` is not a modifier"),
        ("<user |>", "is not a modifier"),
        ("<user | indent x>", "takes a number"),
        ("<json | jsonPath {.nope}>", "the value lacks"),
        ("<json | jsonPath .user>", "needs braces"),
        ("<map | jsonPath {range .users[*]}{.key}{end}>", "are supported"),
        ("<map | jsonPath {.users[0,1]}>", "are supported"),
        ("<binary | base64decode>", "not UTF-8"),
        ("<map>", "a map or a list"),
    ] {
        let fault = field(AT_DB, &format!("{text} <password>")).unwrap_err();
        assert!(fault.starts_with(&format!("web/db.yaml:3: Thing db, spec, {text}")), "{fault}");
        assert!(fault.contains(cause) && !fault.contains("hunter2"), "{fault}");
    }
}

#[test]
fn faults_come_together_and_name_object_field_and_path() {
    let faults =
        render("Secret", AT_DB, "data:\n  a: <path:kv/data/db#pasword>\nlist:\n- [<user>, <usr>]").unwrap_err();
    let expected = [
        "web/db.yaml:4: Secret db, data.a, <path:kv/data/db#pasword>: the secret has no such key",
        "web/db.yaml:6: Secret db, list[0][1], <usr> at kv/data/db: the secret has no such key",
    ];
    assert_eq!(faults, expected);
}

#[test]
fn base64_in_a_secret_is_decoded_filled_and_encoded() {
    let encoded = BASE64.encode("db://<user>@h:<port>");
    let (head, tail) = encoded.split_at(10);
    let random = BASE64.encode(b"\xff<a>");
    let body = format!("data: {{url: \"{head}\\n{tail}\\n\", key: {random}, raw: <b64>}}");
    let expected = json!({"url": BASE64.encode("db://app@h:5432"), "key": random, "raw": "aHVudGVyMg=="});
    assert_eq!(render("Secret", AT_DB, &body).unwrap()["data"], expected);
    assert_eq!(render("ConfigMap", AT_DB, &format!("data: {{a: {encoded}}}")).unwrap()["data"]["a"], encoded);
}

#[test]
fn config_data_is_always_text() {
    for (kind, section) in [("ConfigMap", "data"), ("Secret", "stringData")] {
        let object = render(kind, AT_DB, &format!("{section}: {{a: <port>, b: <tls>}}\nimmutable: <tls>")).unwrap();
        assert_eq!((&object[section], &object["immutable"]), (&json!({"a": "5432", "b": "true"}), &json!(true)));
        assert!(render(kind, AT_DB, &format!("{section}: {{a: <map>}}")).unwrap_err()[0].contains("a map or a list"));
    }
}

#[test]
fn remove_missing_drops_missing_keys_but_not_missing_paths() {
    let annotations = format!("{AT_DB}, avp.kubernetes.io/remove-missing: 'true'");
    let object = render("Secret", &annotations, "stringData: {a: <x>, b: <user>, c: <user><y>, d: e}").unwrap();
    assert_eq!(object["stringData"], json!({"b": "app", "d": "e"}));
    assert!(render("Secret", &annotations, "data: {a: <path:gone#x>}").unwrap_err()[0].contains("no such path"));
    assert!(field(&annotations, "<x>").unwrap_err().contains("Secrets and ConfigMaps only"));
}

#[test]
fn a_later_stage_keeps_origins_and_reads_each_path_and_version_once() {
    let body = "spec: [<user>, <path:kv/data/db#port>, <path:kv/data/db#user#1>, <password>]";
    let input = yaml::parse("chart/a.yaml", &object("Thing", AT_DB, body)).unwrap();
    assert_eq!(scan::objects(&input).reads.len(), 2);
    assert!(host().render::<Vault>("", r#"{"recurse": true}"#, Some(input.clone())).is_err());
    let output = host().render::<Vault>("", r#"{"store": "team"}"#, Some(input)).unwrap();
    let spec = output[0].get("spec").unwrap();
    assert_eq!(json!(spec), json!(["app", 5432, "old", "hunter2"]));
    assert_eq!(spec.as_list().unwrap()[1].origin.to_string(), "chart/a.yaml:3");
}
