//! Kustomize misprints a `>` block: a blank line appears before each line that is indented further than the one
//! above. Workloads run on that text, so it is reproduced. The style is marked on reading, and the lines are added
//! when the object is finished, unless the value has lost its style by then.

use holdfast_sdk::Scalar;

/// Ends the text. YAML does not allow it in a file.
const MARK: char = '\u{ffff}';

pub fn mark(scalar: &mut Scalar) {
    let text = &scalar.text;
    // Kustomize prints these in double quotes instead, and so correctly.
    let is_special = |c: char| c > '\u{fffd}' || (c.is_control() && !matches!(c, '\n' | '\t'));
    let is_quoted = || text.ends_with(' ') || text.contains(" \n") || text.contains(is_special);
    if text.contains('\n') && !is_quoted() {
        scalar.text.push(MARK);
    }
}

pub fn unmarked(text: &str) -> &str {
    text.strip_suffix(MARK).unwrap_or(text)
}

/// Says whether there was a mark.
pub fn unmark(scalar: &mut Scalar) -> bool {
    scalar.text.ends_with(MARK) && scalar.text.pop().is_some()
}

pub fn misprint(scalar: &mut Scalar) {
    if !unmark(scalar) {
        return;
    }
    let mut text = String::new();
    let mut after_plain_line = false;
    for line in scalar.text.split_inclusive('\n') {
        let is_indented = line.starts_with([' ', '\t']);
        text.extend([if is_indented && after_plain_line { "\n" } else { "" }, line]);
        after_plain_line = if line == "\n" { after_plain_line } else { !is_indented };
    }
    if after_plain_line && text.ends_with("\n\n") {
        text.push('\n');
    }
    scalar.text = text.into();
}
