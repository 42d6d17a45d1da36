use holdfast_plugin_envsubst::Envsubst;
use holdfast_plugin_kustomize::Kustomize;
use holdfast_plugin_sops::Sops;
use holdfast_plugin_vault::Vault;
use holdfast_sdk::{serde_json::json, testing::MemoryHost};
use holdfast_test_inputs::cases;

use super::{renders, renders_case};

pub fn kustomize(input: &str) -> bool {
    let unnamed = Some("kustomization.yaml");
    cases(input).first().is_some_and(|case| renders_case::<Kustomize>(MemoryHost::default(), case, unnamed))
}

pub fn envsubst(input: &str) -> bool {
    let host = MemoryHost::default().env("A", "héllo/wörld.a").env("E", "").env("N", "7");
    renders::<Envsubst>(&host.file("app/a.yaml", input), "{}")
}

pub fn vault(input: &str) -> bool {
    let secret = json!({"s": " é\n b\n", "n": 1, "b": "/wA=", "y": "a: [1]", "j": r#"{"a": [1, {"b.c": null}]}"#,
        "m": {"a": [{"k": "x", "v": 1}, {"k": "y"}, []]}});
    renders::<Vault>(&MemoryHost::default().stored("p", None, &secret.to_string()).file("app/a.yaml", input), "{}")
}

/// As a manifest, and as a file that a generator has put into one.
pub fn sops(input: &str) -> bool {
    let from_hex = |hex: &[u8]| {
        let pairs = hex.trim_ascii().chunks(2);
        pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
    };
    let opens = |text| renders::<Sops>(&MemoryHost::default().decrypting(from_hex).file("app/a.yaml", text), "{}");
    opens(input.to_owned()) | opens(json!({"kind": "ConfigMap", "data": {"a": input}}).to_string())
}
