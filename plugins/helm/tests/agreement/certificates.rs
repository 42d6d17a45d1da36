//! OpenSSL and Helm read the keys and certificates that the plugin makes.

use std::{fs, process::Command};

use serde_json::Value as Json;

use crate::compare::{self, AGE, chart, host, ours};

/// Runs with each field of the object as a file.
fn openssl(object: &Json, arguments: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in object.as_object().unwrap() {
        fs::write(folder.path().join(name), text.as_str().unwrap()).unwrap();
    }
    let output = Command::new("openssl")
        .args(arguments.split(' '))
        .current_dir(&folder)
        .output()
        .expect("openssl is on the PATH");
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn certificates_verify_and_have_the_fields_of_helms() {
    let files = chart(&[(
        "templates/a.yaml",
        r#"{{ $ca := genCA "the_ca" 36500 }}{{ $leaf := genSignedCert "web" (list "10.0.0.1" "::1") (list "a.ns.svc" "*.b") 30 $ca }}
{{ $ec := genCAWithKey "ec" 99 (genPrivateKey "ecdsa") }}{{ $ed := genCAWithKey "ed" 99 (genPrivateKey "ed25519") }}
{{ dict "ca" $ca.Cert "leaf" $leaf.Cert "key" $leaf.Key "ec" $ec.Cert "ed" $ed.Cert "ec-leaf" (genSignedCertWithKey "a" nil nil 99 $ec $ed.Key).Cert "ed-leaf" (genSignedCertWithKey "a" nil nil 99 $ed $ec.Key).Cert | toYaml }}"#,
    )]);
    let host = host(&files);
    let (ours, theirs) = (&ours(&host, "{}").unwrap()[0], &compare::theirs(&files, &[]).unwrap()[0]);
    assert_eq!(host.expiry(), Some(AGE.made_at + 30 * 24 * 3600));
    openssl(ours, "pkey -check -in key");
    assert_eq!(openssl(ours, "pkey -pubout -in key"), openssl(ours, "x509 -noout -pubkey -in leaf"));
    for (authority, leaf) in [("ca", "leaf"), ("ec", "ec-leaf"), ("ed", "ed-leaf")] {
        openssl(ours, &format!("verify -check_ss_sig -attime {} -CAfile {authority} {leaf}", AGE.made_at + 1));
        for name in [authority, leaf] {
            let fields = |object| {
                let text =
                    openssl(object, &format!("x509 -noout -text -certopt no_serial,no_validity,no_sigdump -in {name}"));
                let is_bytes = |line: &&str| line.trim().chars().all(|c| c.is_ascii_hexdigit() || c == ':');
                text.lines().filter(|line| !is_bytes(line)).collect::<Vec<_>>().join("\n")
            };
            assert_eq!(fields(ours), fields(theirs));
        }
    }
}

#[test]
fn large_keys_are_valid() {
    let template = r#"{{ dict "rsa" (genPrivateKey "rsa") "dsa" (genPrivateKey "dsa") | toYaml }}"#;
    let keys = &ours(&host(&chart(&[("templates/a.yaml", template)])), "{}").unwrap()[0];
    assert!(openssl(keys, "pkey -noout -text -in rsa").contains("(4096 bit"));
    assert!(openssl(keys, "pkey -noout -check -text -in dsa").contains("(2048 bit"));
}

#[test]
fn helm_reads_what_the_plugin_makes() {
    let making = r#"{{ $ca := genCAWithKey "ca" 1 (genPrivateKey "ecdsa") }}{{ dict "ca" $ca "sealed" (encryptAES "key" "plain") | toYaml }}"#;
    let made = ours(&host(&chart(&[("templates/a.yaml", making)])), "{}").unwrap()[0].to_string();
    let reading = r#"{{ $ca := buildCustomCert (b64enc .Values.ca.Cert) (b64enc .Values.ca.Key) }}
read: {{ decryptAES "key" .Values.sealed }} {{ (genSignedCertWithKey "a" nil nil 1 $ca $ca.Key).Cert | empty }}"#;
    assert_eq!(
        compare::theirs(&chart(&[("values.yaml", &made), ("templates/a.yaml", reading)]), &[]).unwrap()[0]["read"],
        "plain false"
    );
}
