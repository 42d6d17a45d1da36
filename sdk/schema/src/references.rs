//! Where a `$ref` leads. Nothing outside the schema is ever read.

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use crate::Result;

/// `None` if it is on the web.
pub fn resolve<'a>(root: &'a Json, url: &str) -> Result<Option<&'a Json>> {
    let (base, fragment) = url.split_once('#').unwrap_or((url, ""));
    let has_id = |schema: &Json| schema["$id"].as_str().is_some_and(|id| id.trim_end_matches('#').ends_with(base));
    let document = match base {
        "" | "values.schema.json" => root,
        _ if let Some(embedded) = search(root, &has_id) => embedded,
        // A relative one is on the web too if the schema's own id is.
        _ if base.contains(':') || root["$id"].as_str().is_some_and(|id| id.starts_with("http")) => return Ok(None),
        _ => return Err(format!("{url} is in another file")),
    };
    let is_anchor = |schema: &Json| {
        schema["$anchor"] == fragment
            || schema["$dynamicAnchor"] == fragment
            || schema["$id"].as_str().and_then(|id| id.strip_prefix('#')) == Some(fragment)
    };
    let target =
        document.pointer(&percent_decode_str(fragment).decode_utf8_lossy()).or_else(|| search(document, &is_anchor));
    target.map(Some).ok_or_else(|| format!("{url} leads nowhere"))
}

fn search<'a>(json: &'a Json, is_wanted: &dyn Fn(&Json) -> bool) -> Option<&'a Json> {
    match json {
        Json::Object(_) if is_wanted(json) => Some(json),
        Json::Object(members) => members.values().find_map(|member| search(member, is_wanted)),
        Json::Array(items) => items.iter().find_map(|item| search(item, is_wanted)),
        _ => None,
    }
}
