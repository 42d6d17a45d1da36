//! Finds what stands for a secret and is not one. Applied, it would replace a working password with nonsense.

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_manifest::{Diagnostic, Node, Value};

/// What a rehearsal gets in place of a secret value.
pub const STAND_IN: &str = "stand-in-for-a-secret";

const CIPHERTEXT: &str = "ENC[AES256_GCM,data:";

/// `text` is all of the object's text, which shows at a glance that most objects need no closer look.
pub fn check(object: &Node, text: &str) -> Result<(), Diagnostic> {
    let is_secret = object.kind() == Some("Secret") && object.api_version() == Some("v1");
    if !is_secret && object.kind() != Some("ConfigMap") && !text.contains(CIPHERTEXT) {
        return Ok(());
    }
    let placeholders = is_secret && object.annotation("avp.kubernetes.io/ignore") != Some("true");
    let ciphertext = object.annotation("holdfast.dev/sops") != Some("ignore") && object.kind() != Some("SopsSecret");
    let fault = |text: &str| {
        if placeholders && has_placeholder(text) {
            Some("a `<path:…#…>` placeholder is left in a Secret; add the `vault` plugin to the pipeline")
        } else {
            (ciphertext && text.contains(CIPHERTEXT)).then_some(
                "a value is still encrypted; add the `sops` plugin to the pipeline, \
                 or annotate the object `holdfast.dev/sops: ignore` if something else decrypts it",
            )
        }
    };
    let encoded = object.get(if is_secret { "data" } else { "binaryData" }).and_then(Node::as_map);
    for (_, value) in encoded.into_iter().flat_map(|data| data.iter()) {
        let bytes =
            BASE64_STANDARD.decode(value.as_str().unwrap_or_default().replace(['\r', '\n'], "")).unwrap_or_default();
        fault(&String::from_utf8_lossy(&bytes)).map_or(Ok(()), |why| Err(value.error(why)))?;
    }
    if fault(text).is_some() { each_scalar(object, &fault) } else { Ok(()) }
}

fn each_scalar(node: &Node, fault: &impl Fn(&str) -> Option<&'static str>) -> Result<(), Diagnostic> {
    match &node.value {
        Value::Scalar(scalar) => fault(&scalar.text).map_or(Ok(()), |why| Err(node.error(why))),
        Value::List(items) => items.iter().try_for_each(|item| each_scalar(item, fault)),
        Value::Map(map) => map.iter().try_for_each(|(_, value)| each_scalar(value, fault)),
    }
}

/// Whether a secret would go into this text.
pub fn stands_for_secret(text: &str) -> bool {
    has_placeholder(text) || text.contains(CIPHERTEXT) || text.contains(STAND_IN)
}

fn has_placeholder(text: &str) -> bool {
    let mut starts = text.split('<').skip(1).filter_map(|rest| rest.trim_start().strip_prefix("path:"));
    starts.any(|rest| rest.split_once('>').is_some_and(|(inside, _)| inside.contains('#')))
}
