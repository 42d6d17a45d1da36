//! `Validate=false`. Server-side apply refuses an unknown field whatever it is told, so we drop those that it names.

use serde_json::Value;

/// Removes the field at a path like `.spec.containers[name="web"].ports[0].nmae`. Returns whether it was there.
pub(super) fn remove(value: &mut Value, path: &str) -> bool {
    match (value, path.split_at_checked(1)) {
        // Keys may have dots in them, so each is tried as a prefix.
        (Value::Object(fields), Some((".", path))) => {
            fields.remove(path).is_some()
                || fields.iter_mut().any(|(key, field)| path.strip_prefix(key).is_some_and(|rest| remove(field, rest)))
        }
        (Value::Array(items), Some(("[", path))) => path.split_once(']').is_some_and(|(selector, rest)| {
            items.iter_mut().enumerate().any(|(at, item)| selects(selector, at, item) && remove(item, rest))
        }),
        _ => false,
    }
}

fn selects(selector: &str, at: usize, item: &Value) -> bool {
    // The server names a key that it has defaulted, too.
    let matches = |(key, json): (&str, &str)| {
        item.get(key).is_none_or(|value| serde_json::from_str::<Value>(json).is_ok_and(|named| named == *value))
    };
    selector.parse() == Ok(at) || selector.split(',').all(|pair| pair.split_once('=').is_some_and(matches))
}
