//! Encrypted manifests, with `sops` as the first stage.

use serde_json::json;

use crate::tools::{Keys, ONLY_DATA, ciphertext};

const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  user: app\n  password: hunter2\n";

const EVERY_TYPE: &str = r#"# A comment
apiVersion: example.com/v1
kind: Thing
metadata: {name: a}
data: &all
  text: "007" # beside a value
  on: yes
  numbers: [1, -2, 0x1f, 010, 1.50, 2.0, 1e30, 1.2345678901234567e18, 1e-7, 9007199254740993]
  others:
    # in a list
    - true
    - [False, null, "", {}, []]
    - 2001-02-03
    - 2001-02-03 04:05:06.70
  block: |
    two
    lines
spec_plain: *all
---
apiVersion: v1
kind: ConfigMap
metadata: {name: b}
data: {"a:b": é}
"#;

#[test]
fn every_type_and_every_way_to_choose_values_agrees_with_sops() {
    let keys = Keys::new();
    for options in [
        &[][..],
        ONLY_DATA,
        &["--unencrypted-regex", "^(apiVersion|kind|metadata|numbers)$"],
        &["--unencrypted-suffix", "_plain"],
        &["--encrypted-suffix", "_plain"],
        &["--mac-only-encrypted", "--encrypted-regex", "^data$"],
    ] {
        let encrypted = keys.encrypt("a.yaml", EVERY_TYPE, options);
        assert_eq!(keys.render("a.yaml", &encrypted), Ok(keys.expected("a.yaml", &encrypted)), "{options:?}");
    }
}

#[test]
fn values_are_bound_to_the_merge_key_above_them() {
    let keys = Keys::new();
    let encrypted = keys.encrypt("a.yaml", "kind: Thing\nbase: &base {a: x}\ndata:\n  <<: *base\n  b: z\n", &[]);
    assert_eq!(keys.render("a.yaml", &encrypted), Ok(keys.expected("a.yaml", &encrypted)));
}

#[test]
fn json_and_lists_work_even_with_their_kind_encrypted() {
    let keys = Keys::new();
    let item = json!({"kind": "Thing", "data": {"a": [1, 2.5, true, null, "<é>\n"]}, "n": 1e21});
    for options in [&[][..], ONLY_DATA] {
        let encrypted = keys.encrypt("a.json", json!({"kind": "List", "items": [item]}).to_string(), options);
        assert_eq!(keys.render("a.json", &encrypted), Ok(json!([item])));
    }
}

#[test]
fn line_ends_marks_and_older_metadata_change_nothing() {
    let keys = Keys::new();
    let encrypted = keys.encrypt("a.yaml", SECRET, ONLY_DATA);
    let expected = Ok(keys.expected("a.yaml", &encrypted));
    assert_eq!(keys.render("a.yaml", &format!("\u{feff}{}", encrypted.replace('\n', "\r\n"))), expected);
    // Older releases list the key types that are not used.
    let older = encrypted.replace("sops:\n", "sops:\n    kms: []\n    gcp_kms: []\n    hc_vault: []\n    pgp: []\n");
    assert_eq!(keys.render("a.yaml", &older), expected);
}

#[test]
fn any_one_recipient_or_enough_key_groups_will_do() {
    let (keys, stranger) = (Keys::new(), Keys::new());
    let (ours, second, theirs) = (&keys.recipient, &keys.add(), &stranger.recipient);
    for (groups, refusal) in [
        (json!([{"age": [theirs, ours]}]), None),
        (json!([{"age": [ours]}, {"age": [theirs]}, {"age": [theirs, second]}]), Some("fewer key groups")),
    ] {
        let threshold = if refusal.is_some() { 2 } else { 0 };
        keys.configure(&json!({"creation_rules": [{"key_groups": groups, "shamir_threshold": threshold}]}));
        let encrypted = String::from_utf8(keys.sops(&["-e"], "a.yaml", SECRET)).unwrap();
        assert_eq!(keys.render("a.yaml", &encrypted).unwrap()[0]["stringData"]["password"], "hunter2");
        let fault = Keys::new().render("a.yaml", &encrypted).unwrap_err();
        assert!(fault.contains(refusal.unwrap_or("none of the store's age keys fits")), "{fault}");
    }
}

#[test]
fn damage_is_refused_with_its_file_and_line() {
    let keys = Keys::new();
    let good = keys.encrypt("a.yaml", SECRET, ONLY_DATA);
    let (user, password) = (ciphertext(&good, "user:"), ciphertext(&good, "password:"));
    let other = keys.encrypt("a.yaml", SECRET, ONLY_DATA);
    let mac_line = good.lines().position(|line| line.contains("mac: ")).unwrap() + 1;
    for (bad, line, cause) in [
        (good.replace(password, user), 7, "does not decrypt"),
        (good.replace(password, &password[..40]), 7, "does not decrypt"),
        (good.replace(password, ciphertext(&other, "password:")), 7, "does not decrypt"),
        (good.replace(password, "hunter3"), mac_line, "MAC does not match"),
        (good.replace("name: db", "name: dc"), mac_line, "MAC does not match"),
        (good.replace(&format!("user: {user}"), ""), mac_line, "MAC does not match"),
        (good.replace("lastmodified: \"2", "lastmodified: \"1"), mac_line, "MAC does not decrypt"),
        (good.replace("    mac: ", "    mic: "), 9, "has no `mac`"),
        (good.replace("    age:", "    pgp:"), 9, "no age recipient, only `pgp`"),
        (good.split("sops:").next().unwrap().to_owned(), 6, "no sops metadata"),
    ] {
        let fault = keys.render("a.yaml", &bad).unwrap_err();
        assert!(fault.starts_with(&format!("app/a.yaml:{line}: ")) && fault.contains(cause), "{cause}: {fault}");
        assert_eq!(fault.lines().count(), 1, "{fault}");
    }
    let twice = keys.encrypt("a.yaml", SECRET.replace("hunter2", password), ONLY_DATA);
    assert!(keys.render("a.yaml", &twice).unwrap_err().contains("Secret db, stringData.password: there is still"));
}

#[test]
fn objects_that_others_decrypt_are_left_alone() {
    let keys = Keys::new();
    let annotated = SECRET.replace("name: db", "annotations: {holdfast.dev/sops: ignore}");
    for manifest in [annotated, SECRET.replace("Secret", "SopsSecret")] {
        let encrypted = keys.encrypt("a.yaml", manifest, ONLY_DATA);
        let object = &Keys::new().render("a.yaml", &encrypted).unwrap()[0];
        assert_eq!(object["stringData"]["user"], ciphertext(&encrypted, "user:"));
        assert!(object["sops"].is_object());
    }
}
