//! Two states of one object as unified hunks, with no secret value in them.

use std::{collections::HashSet, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_manifest::yaml;
use holdfast_objects::{MASK, ObjectId, Redactor, stands_for_secret};
use serde_json::{Map, Value};
use similar::TextDiff;

/// Past this, the hunks are right but not the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// It holds a whole manifest, and so a Secret's data.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The annotation under which `<KEY>` is a placeholder too.
pub const VAULT_PATH: &str = "avp.kubernetes.io/path";

/// What is secret in one object, besides a Secret's data.
#[derive(Default)]
pub struct Secrecy<'a> {
    /// Of the render.
    pub redactor: Option<&'a Redactor>,
    /// Set if the live object may hold secrets that this render does not know. Only these of its old values are shown.
    pub public: Option<&'a HashSet<String>>,
    /// Live values that were put in place of placeholders.
    pub borrowed: Redactor,
}

pub fn hunks(id: &ObjectId, before: Option<Value>, mut after: Value, secrecy: &Secrecy) -> String {
    let (existed, mut before) = (before.is_some(), before.unwrap_or_default());
    let has_path = [&before, &after]
        .map(|object| object["metadata"]["annotations"][VAULT_PATH].is_string() && secrecy.public.is_none());
    for key in ["data", "stringData"].into_iter().filter(|_| id.group_kind() == ("", "Secret")) {
        walk(before.get_mut(key), after.get_mut(key), &mut |before, after| {
            let is_secret = [(&before, has_path[0]), (&after, has_path[1])]
                .map(|(value, has_path)| value.as_deref().is_some_and(|value| !is_placeholder(value, has_path)));
            mask(before, after, is_secret);
        });
    }
    if id.group_kind() == ("", "Secret") {
        let pointer = format!("/metadata/annotations/{}", LAST_APPLIED.replace('/', "~1"));
        mask(before.pointer_mut(&pointer), after.pointer_mut(&pointer), [true, true]);
    } else if id.kind == "Application" {
        [&mut before, &mut after].into_iter().for_each(hide_passwords_in_urls);
    }
    walk(Some(&mut before), Some(&mut after), &mut |before, after| {
        let [was, is] = [&before, &after].map(|value| value.as_deref().map(text).filter(|text| !is_mask(text)));
        let is_secret = is.as_ref().is_some_and(|text| secrecy.covers(text));
        let is_unknown = |text: &String| was != is && secrecy.public.is_some_and(|public| !public.contains(text));
        let was_secret = was.as_ref().is_some_and(|text| is_secret || secrecy.covers(text) || is_unknown(text));
        mask(before, after, [was_secret, is_secret]);
    });
    let [before, after] = [existed.then_some(before), Some(after)].map(|object| {
        let mut text = String::new();
        object.into_iter().for_each(|object| yaml::write(&secrecy.with_keys_masked(object).into(), &mut text));
        text
    });
    TextDiff::configure().timeout(PATIENCE).diff_lines(&before, &after).unified_diff().to_string()
}

/// Puts the live value wherever the manifest has one that cannot be known here, and returns those values.
pub fn borrow_unknown(manifest: &mut Value, live: &Value, is_unknown: impl Fn(&str) -> bool) -> Vec<String> {
    let mut borrowed = Vec::new();
    let mut live = live.clone();
    walk(Some(&mut live), Some(manifest), &mut |live, wanted| {
        let decoded = |text: &str| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok();
        let is_unknown = |text: &str| is_unknown(text) || decoded(text).is_some_and(|text| is_unknown(&text));
        if let (Some(live), Some(wanted)) = (live, wanted.filter(|wanted| wanted.as_str().is_some_and(is_unknown))) {
            borrowed.push(text(live));
            wanted.clone_from(live);
        }
    });
    borrowed
}

impl Secrecy<'_> {
    fn covers(&self, text: &str) -> bool {
        self.borrowed.covers(text) || self.redactor.is_some_and(|redactor| redactor.covers(text))
    }

    fn with_keys_masked(&self, value: Value) -> Value {
        match value {
            Value::Array(items) => items.into_iter().map(|item| self.with_keys_masked(item)).collect(),
            Value::Object(fields) => {
                let field = |(at, (key, value)): (usize, (String, Value))| {
                    (if self.covers(&key) { format!("{MASK} {at}") } else { key }, self.with_keys_masked(value))
                };
                fields.into_iter().enumerate().map(field).collect::<Map<_, _>>().into()
            }
            scalar => scalar,
        }
    }
}

fn text(scalar: &Value) -> String {
    scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned)
}

/// One placeholder and nothing else, which says where a secret is and not what it is.
fn is_placeholder(value: &Value, has_path: bool) -> bool {
    let inside = value
        .as_str()
        .filter(|text| has_path || stands_for_secret(text))
        .and_then(|it| it.strip_prefix('<')?.strip_suffix('>'));
    inside.is_some_and(|inside| !inside.contains(['<', '>']))
}

fn hide_passwords_in_urls(value: &mut Value) {
    if let Some(Value::String(url)) = value.get_mut("repoURL") {
        *url = holdfast_source::redact_url(url);
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(hide_passwords_in_urls),
        Value::Array(items) => items.iter_mut().for_each(hide_passwords_in_urls),
        _ => {}
    }
}

fn is_mask(text: &str) -> bool {
    matches!(text.strip_prefix(MASK), Some("" | " (before)" | " (after)"))
}

/// Values that differ still differ afterwards.
fn mask(before: Option<&mut Value>, after: Option<&mut Value>, is_secret: [bool; 2]) {
    let has_changed = before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| before != after);
    for ((value, when), is_secret) in [(before, "before"), (after, "after")].into_iter().zip(is_secret) {
        if let Some(value) = value.filter(|_| is_secret) {
            *value = if has_changed { format!("{MASK} ({when})") } else { MASK.to_owned() }.into();
        }
    }
}

type Place<'a> = Option<&'a mut Value>;

/// Visits each scalar of either side once, with the one in the same place on the other. Items are matched by name.
fn walk(before: Place, after: Place, visit: &mut impl FnMut(Place, Place)) {
    match (before.filter(|it| !it.is_null()), after.filter(|it| !it.is_null())) {
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            before.iter_mut().for_each(|(key, was)| walk(Some(was), after.get_mut(key), visit));
            after
                .iter_mut()
                .filter(|(key, _)| !before.contains_key(*key))
                .for_each(|(_, is)| walk(None, Some(is), visit));
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            let mut unmatched: std::collections::VecDeque<_> = after.iter_mut().collect();
            for was in before {
                let at = unmatched.iter().position(|is| is.get("name") == was.get("name"));
                walk(Some(was), at.and_then(|at| unmatched.remove(at)), visit);
            }
            unmatched.into_iter().for_each(|is| walk(None, Some(is), visit));
        }
        (Some(Value::Object(fields)), None) => fields.values_mut().for_each(|was| walk(Some(was), None, visit)),
        (Some(Value::Array(items)), None) => items.iter_mut().for_each(|was| walk(Some(was), None, visit)),
        (None, Some(Value::Object(fields))) => fields.values_mut().for_each(|is| walk(None, Some(is), visit)),
        (None, Some(Value::Array(items))) => items.iter_mut().for_each(|is| walk(None, Some(is), visit)),
        (Some(before), Some(after)) if [&before, &after].iter().any(|it| it.is_object() || it.is_array()) => {
            walk(Some(before), None, visit);
            walk(None, Some(after), visit);
        }
        (before, after) => visit(before, after),
    }
}
