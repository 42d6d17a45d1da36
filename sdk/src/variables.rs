//! Variables in parameters.

use crate::Host;

/// Replaces `$NAME` and `${NAME}`, as Argo CD does in its tools' options. `$$` gives `$`, and any other `$` stays.
/// A name that is not set gives nothing, and is passed to `on_unset`.
///
/// ```
/// use holdfast_sdk::{testing::MemoryHost, variables};
///
/// let (host, mut unset) = (MemoryHost::default().env("A", "1"), Vec::new());
/// let text = variables::substitute(&host, "$A ${A}x $$A $.a$B", |name| unset.push(name.to_owned()));
/// assert_eq!(text, "1 1x $A $.a");
/// assert_eq!(unset, ["B"]);
/// ```
pub fn substitute(host: &dyn Host, text: &str, mut on_unset: impl FnMut(&str)) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let name_end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
        let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, tail) = braced.unwrap_or(after.split_at(name_end));
        if name.is_empty() {
            out.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        }
        match host.variable(name) {
            Some(value) => out.push_str(&value),
            None => on_unset(name),
        }
        rest = tail;
    }
    out + rest
}
