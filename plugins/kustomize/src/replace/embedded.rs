//! A target's path may go on into the JSON or YAML that a string holds: `data.config\.json.database.host`.

use holdfast_sdk::{Host, Node, Origin, Value};

use super::{Path, assign, path, reprint};
use crate::{
    Result, go_json,
    read::Source,
    scalars::{self, raw},
    warn,
};

/// If the path leads into a string, sets the fields there and counts them.
pub fn edit(object: &mut Node, path: &Path, create: bool, value: &Node) -> Result<Option<usize>> {
    let Some((field, rest)) = find_text(object, &path.0) else { return Ok(None) };
    let source = Source { text: raw(field).to_owned(), start: Origin::default() };
    let within = |fault: holdfast_sdk::Diagnostic| {
        field.error(format!("on line {} of this text: {}", fault.origin.line.max(1), fault.message))
    };
    let Some(mut document) = source.documents().map_err(within)?.into_iter().next() else { return Ok(Some(0)) };
    let mut value = value.clone();
    reprint::forget_lines(&mut value);
    let found = Path(rest.to_vec()).each(&mut document, create, &mut |field, is_new| assign(field, is_new, &value));
    let found = found.map_err(within)?;

    let text = if source.text.trim_start().starts_with(['{', '[']) {
        scalars::for_kubernetes(&mut document).map_err(within)?;
        let is_indented = source.text.contains('\n') && source.text.contains("  ");
        if is_indented { go_json::indented(&document) } else { go_json::compact(&document) }
    } else {
        reprint::yaml(&document, &source.text)
    };
    scalars::set_string(field, &text)?;
    Ok(Some(found))
}

fn find_text<'a, 'p>(node: &'a mut Node, steps: &'p [String]) -> Option<(&'a mut Node, &'p [String])> {
    let (step, rest) = steps.split_first()?;
    if node.as_scalar().is_some() {
        return Some((node, steps));
    }
    let at = path::child(node, step).ok()??;
    match &mut node.value {
        Value::Map(map) => find_text(&mut map.entries[at].value, rest),
        Value::List(items) => find_text(&mut items[at], rest),
        Value::Scalar(_) => None,
    }
}

/// Past a `*` or a pattern, kustomize edits a copy of the text and throws it away. Says whether there is such text.
pub fn warn_unreached(host: &dyn Host, field: &Node) -> bool {
    let source = Source { text: raw(field).to_owned(), start: Origin::default() };
    let is_structured =
        source.documents().is_ok_and(|all| all.first().is_some_and(|first| first.as_scalar().is_none()));
    if is_structured {
        warn(
            host,
            &field.origin,
            "this text is left as it is: a path into text cannot have `*` or a pattern before it",
        );
    }
    is_structured
}
