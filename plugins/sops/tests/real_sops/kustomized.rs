//! The pipeline `[kustomize, sops]` gives what kustomize makes of the decrypted files.

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_plugin_kustomize::Kustomize;
use holdfast_plugin_sops::Sops;
use holdfast_sdk::testing::MemoryHost;
use serde_json::Value as Json;

use crate::tools::{Keys, ONLY_DATA, ciphertext, shown};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n";

fn pipeline(host: MemoryHost, kustomization: &str) -> Result<Json, String> {
    let host =
        host.file("kustomization.yaml", format!("generatorOptions: {{disableNameSuffixHash: true}}\n{kustomization}"));
    let mut objects =
        shown(host.render::<Kustomize>("", "{}", None).and_then(|it| host.render::<Sops>("", "{}", Some(it))))?;
    for object in objects.as_array_mut().unwrap() {
        let section = if object["kind"] == "Secret" { "data" } else { "binaryData" };
        // Base64 may be wrapped, and is hard to read in a failure.
        for value in object[section].as_object_mut().into_iter().flat_map(|map| map.values_mut()) {
            let bytes = BASE64_STANDARD.decode(value.as_str().unwrap().replace('\n', "")).unwrap();
            *value = bytes.escape_ascii().to_string().into();
        }
    }
    Ok(objects)
}

pub fn assert_agrees(keys: &Keys, kustomization: &str, files: &[(&str, String)]) {
    let encrypted = files.iter().fold(keys.host(), |host, (name, text)| host.file(name, text.as_str()));
    let plain =
        files.iter().fold(MemoryHost::default(), |host, (name, text)| host.file(name, keys.decrypt(name, text)));
    assert_eq!(pipeline(encrypted, kustomization), Ok(pipeline(plain, kustomization).unwrap()));
}

#[test]
fn resources_may_be_renamed_patched_and_copied_from() {
    let keys = Keys::new();
    let encrypt = |name, body: &str| (name, keys.encrypt(name, format!("{SECRET}{body}"), ONLY_DATA));
    let kustomization = "
resources: [db.yaml]
namePrefix: prod-
namespace: web
labels: [{pairs: {team: a}}]
patches:
- path: patch.yaml
- target: {kind: Secret}
  patch: '- {op: move, from: /stringData/host, path: /stringData/server}'
replacements:
- source: {kind: Secret, fieldPath: stringData.user}
  targets: [{select: {kind: Secret}, fieldPaths: [stringData.login], options: {create: true}}]
";
    let base = encrypt("db.yaml", "stringData: {user: app, password: old, host: h}\ndata: {key: a2V5}");
    assert_agrees(&keys, kustomization, &[base, encrypt("patch.yaml", "stringData: {password: new, port: '1'}")]);
}

#[test]
fn generated_files_are_what_sops_prints() {
    let keys = Keys::new();
    let yaml = "# head\na: 1 # beside\nlist:\n  # first\n  - x\n  - k: 'a: b' # also\n    # inner\n    j: |\n      two\n      lines\n  \
                - \"p\\nq\"\nmap: {t: 2001-01-01, f: 1234567.0, y: yes, s: \" x\\ny\", e: '', k_unencrypted: v}\n---\nb: true\n";
    let contents: [(_, &[u8]); 8] = [
        ("a.yaml", yaml.as_bytes()),
        ("a.json", br#"{"z": [1, 2.5, {}, [], null], "a": {"html": "<a&b>\n", "on": true}}"#),
        ("data.json", br#"{"data": "text"}"#),
        ("a.env", b"# note\nA=1\nB=\nC=x\\ny=z\nD_unencrypted=d\n"),
        ("a.ini", b"; c\ntop=1\n[s]\n# k\nlong_key = a#b\nx = \" y \"\nz = `a;b`\nq_unencrypted = `#`\n[t]\nq=1\n"),
        ("tls.key", b"-----BEGIN-----\r\nabc\r\n"),
        ("blob.bin", b"\xff\x00\xfe"),
        ("empty.txt", b""),
    ];
    let files = contents.map(|(name, content)| (name, keys.encrypt(name, content, &[])));
    let generator = format!("[{{name: a, files: {:?}}}]", contents.map(|(name, _)| name));
    assert_agrees(&keys, &format!("secretGenerator: {generator}\nconfigMapGenerator: {generator}"), &files);
}

#[test]
fn envs_lose_their_metadata_and_may_be_merged() {
    let keys = Keys::new();
    let files = [("a.env", "# note\nA=1\nB=\nC=x\\ny\nD_unencrypted=d\n"), ("b.env", "\u{feff}A=2\r\nE=\"e\"\r\n")];
    let generators = "[{name: a, envs: [a.env], literals: [sops_own=1]}, {name: a, envs: [b.env], behavior: merge}]";
    let kustomization = format!("secretGenerator: {generators}\nconfigMapGenerator: {generators}");
    assert_agrees(&keys, &kustomization, &files.map(|(name, text)| (name, keys.encrypt(name, text, &[]))));
}

#[test]
fn a_file_is_verified_whole_even_where_kustomize_hides_the_damage() {
    let keys = Keys::new();
    let good = keys.encrypt("db.yaml", format!("{SECRET}stringData: {{a: x, b: z}}"), ONLY_DATA);
    let host = || keys.host().file("db.yaml", good.replace(ciphertext(&good, " b:"), "other"));
    let patch = "patches: [{target: {kind: Secret}, patch: \"- {op: remove, path: /stringData/b}\\n- {op: remove, path: /sops}\"}]";
    let fault = pipeline(host(), &format!("resources: [db.yaml]\n{patch}")).unwrap_err();
    assert!(fault.starts_with("db.yaml:") && fault.contains("MAC does not match"), "{fault}");
    let fault = pipeline(host(), "secretGenerator: [{name: s, files: [db.yaml]}]").unwrap_err();
    assert!(fault.starts_with("kustomization.yaml:2: Secret s, data.db.yaml, line "), "{fault}");
}

#[test]
fn ciphertext_that_was_pasted_or_changed_is_refused() {
    let keys = Keys::new();
    let encrypted = keys.encrypt("db.yaml", SECRET, &["--encrypted-regex", "^name$"]);
    let host = || keys.host().file("db.yaml", encrypted.as_str());
    let fault = pipeline(host(), "resources: [db.yaml]\nnamePrefix: a-").unwrap_err();
    assert!(fault.contains("Secret, metadata.name: the ciphertext is not a whole value"), "{fault}");
    let pasted = format!("secretGenerator: [{{name: s, literals: ['a={}']}}]", ciphertext(&encrypted, "name:"));
    assert!(pipeline(host(), &pasted).unwrap_err().starts_with("kustomization.yaml:2: there is ciphertext"));
}
