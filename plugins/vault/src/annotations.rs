//! An object's `avp.kubernetes.io/` annotations.

use holdfast_sdk::Node;

#[derive(Default)]
pub struct Annotations<'a> {
    /// Where `<KEY>` is looked up. Without it, such text is no placeholder.
    pub path: Option<&'a str>,
    pub version: Option<&'a str>,
    /// KV v1 has no versions, so any that are named count for nothing.
    pub is_kv1: bool,
    pub removes_missing: bool,
}

impl<'a> Annotations<'a> {
    /// `None` for an object that is to be left alone.
    pub fn of(object: &'a Node) -> Result<Option<Self>, &'static str> {
        let Some(all) = object.at(&["metadata", "annotations"]) else { return Ok(Some(Self::default())) };
        let text = |key| all.get(key)?.as_scalar().map(|scalar| scalar.text.trim());
        let is_on = |key| matches!(text(key), Some("1" | "t" | "T" | "true" | "True" | "TRUE"));
        if is_on("avp.kubernetes.io/ignore") {
            return Ok(None);
        }
        let removes_missing = is_on("avp.kubernetes.io/remove-missing");
        if removes_missing && !matches!(object.kind(), Some("Secret" | "ConfigMap")) {
            return Err("`avp.kubernetes.io/remove-missing` is for Secrets and ConfigMaps only");
        }
        let is_kv1 = match text("avp.kubernetes.io/kv-version") {
            Some("1") => true,
            Some("2") | None => false,
            Some(_) => return Err("`avp.kubernetes.io/kv-version` must be 1 or 2"),
        };
        let version = text("avp.kubernetes.io/secret-version").filter(|version| !version.is_empty());
        Ok(Some(Self { path: text("avp.kubernetes.io/path"), version, is_kv1, removes_missing }))
    }
}
