//! A generated value never overwrites a different one in a live Secret.

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_sdk::SeedAge;
use serde_json::{Value as Json, json};

use crate::compare::{self, AGE, Files, Outcome, chart, host, ours};

fn secret(name: &str, entries: &[(&str, &str)]) -> String {
    let data: String = entries.iter().map(|(key, value)| format!("\n  {key}: {{{{ {value} | b64enc }}}}")).collect();
    format!("\n---\napiVersion: v1\nkind: Secret\nmetadata: {{name: {name}, namespace: ns}}\ndata:{data}\n")
}

fn over(live: &[Json], files: &Files) -> Outcome {
    ours(&live.iter().cloned().fold(host(files), |host, object| host.live(object)), "{}")
}

fn text(secret: &Json, key: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap()).unwrap()
}

fn one_secret(start: &str, entries: &[(&str, &str)]) -> Files {
    chart(&[("templates/a.yaml", &format!("{start}{}", secret("s", entries)))])
}

const PASSWORD: &str = "{{ $p := randAlphaNum 16 }}";

#[test]
fn a_release_of_helm_is_adopted_without_a_change() {
    let entries = [
        ("plain", "$p"),
        ("derived", "sha256sum $p"),
        ("twice", "randAlpha 12 | b64enc"),
        ("url", r#"printf "db://%s:%s@host" (randAlpha 8) uuidv4"#),
        ("pin", "randInt 0 1000 | toString"),
        ("hash", r#"htpasswd "user" $p"#),
        ("sealed", r#"encryptAES "key" $p"#),
        ("key", r#"genPrivateKey "ed25519""#),
    ];
    let files = chart(&[
        ("templates/a.yaml", &format!("{PASSWORD}{}  raw: {{{{ randBytes 18 }}}}\n", secret("s", &entries))),
        ("templates/b.yaml", r#"{kind: Deployment, sum: {{ include "demo/templates/a.yaml" . | sha256sum }} }"#),
    ]);
    let mut live = compare::theirs(&files, &[]).unwrap();
    let adopted = over(&live, &files).unwrap();
    assert_eq!(adopted[0], live[0]);
    // Helm's checksum is of values that it threw away. Ours follows the Secret.
    assert_eq!(over(&adopted, &files).unwrap(), adopted);
    live[0]["data"]["twice"] = BASE64_STANDARD.encode(BASE64_STANDARD.encode("rotated by hand")).into();
    assert_ne!(over(&live, &files).unwrap()[1], adopted[1]);
}

#[test]
fn renewal_replaces_the_live_value() {
    let files = one_secret(PASSWORD, &[("k", "$p")]);
    let live = compare::theirs(&files, &[]).unwrap().remove(0);
    let renewing = host(&files).live(live).seeded([7; 32], SeedAge { is_renewing: true, ..AGE });
    assert_eq!(ours(&renewing, "{}"), over(&[], &files));
}

#[test]
fn edits_around_our_own_value_go_through() {
    for (before, after) in [
        (r#"print "a:" $p "@one""#, r#"print "b:" $p "@two""#),
        (r#"print "a:" (lower $p) "@one""#, r#"print "b:" (lower $p) "@two""#),
        (r#"print "a=1\n""#, r#"print "a=1\nb=" $p"#),
        (r#"htpasswd "user" "old""#, r#"htpasswd "user" "new""#),
        (
            r#"(genSelfSignedCertWithKey "a" nil nil 1 $k).Cert"#,
            r#"(genSelfSignedCertWithKey "a" nil (list "b") 1 $k).Cert"#,
        ),
    ] {
        let files =
            |value| one_secret(&format!(r#"{PASSWORD}{{{{ $k := genPrivateKey "ed25519" }}}}"#), &[("k", value)]);
        let live = over(&[], &files(before)).unwrap();
        assert_eq!(over(&live, &files(after)), over(&[], &files(after)), "{after}");
    }
}

#[test]
fn an_adopted_value_survives_an_edit_to_other_lines() {
    let files = |port| one_secret(PASSWORD, &[("k", &format!(r#"print "port={port}\npassword=" $p "\n""#))]);
    let live = compare::theirs(&files(1), &[]).unwrap();
    assert_eq!(text(&over(&live, &files(2)).unwrap()[0], "k"), text(&live[0], "k").replace("port=1", "port=2"));
}

#[test]
fn what_cannot_be_carried_over_is_refused_by_name() {
    let live = |entries: &[(&str, &str)]| over(&[], &one_secret("", entries)).unwrap();
    for (entries, expected) in [
        (&[("k", "sha256sum $p")][..], "cannot be carried over"),
        (&[("k", r#"print "a:" $p"#)], "cannot be carried over"),
        (&[("j", "$p"), ("k", "$p")], "the live Secrets differ"),
    ] {
        let message =
            over(&live(&[("j", r#""one value""#), ("k", r#""another""#)]), &one_secret(PASSWORD, entries)).unwrap_err();
        assert!(
            message.starts_with("Secret ns/s, key k: ")
                && message.contains(expected)
                && message.contains("holdfast renew"),
            "{message}"
        );
    }
    let looking =
        one_secret(&format!(r#"{{{{ $_ := lookup "v1" "Secret" "ns" "s" }}}}{PASSWORD}"#), &[("k", "sha256sum $p")]);
    assert!(
        over(&live(&[("k", r#""other""#)]), &looking)
            .unwrap_err()
            .starts_with("app/templates/a.yaml: a generated value")
    );
}

#[test]
fn a_password_that_lives_only_in_a_hash_is_not_replaced() {
    let files = one_secret(PASSWORD, &[("k", r#"htpasswd "user" $p"#)]);
    assert!(over(&compare::theirs(&files, &[]).unwrap(), &files).unwrap_err().contains("cannot be carried over"));
}

#[test]
fn an_adopted_certificate_brings_its_authority_from_the_webhook() {
    let start = r#"{{ $ca := genCAWithKey "ca" 30 (genPrivateKey "ecdsa") }}{{ $leaf := genSignedCertWithKey "a" nil nil 9 $ca (genPrivateKey "ecdsa") }}"#;
    let webhook = "---\napiVersion: v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: w}\nwebhooks: [{name: a, caBundle: {{ b64enc $ca.Cert }} }]";
    let files = chart(&[(
        "templates/a.yaml",
        &[start, &secret("s", &[("tls.crt", "$leaf.Cert"), ("tls.key", "$leaf.Key")]), webhook].concat(),
    )]);
    let mut live = compare::theirs(&files, &[]).unwrap();
    assert_eq!(over(&live, &files).unwrap(), live);
    live[1] = json!({});
    assert!(
        over(&live, &files)
            .unwrap_err()
            .starts_with("app/templates/a.yaml: a generated key or certificate would not match")
    );
}
