//! Finds placeholders in a string and splits them into their parts.

use std::ops::Range;

use memchr::{memchr, memchr2, memmem};

const INLINE: &[u8] = b"<path:";

pub struct Placeholder<'a> {
    /// Where it stands in the string, with its brackets.
    pub span: Range<usize>,
    pub written: &'a str,
    /// `None` for `<KEY>`.
    pub path: Option<&'a str>,
    pub key: &'a str,
    pub version: Option<&'a str>,
    /// What follows the first `|`.
    pub modifiers: Option<&'a str>,
}

/// The placeholders in `text`, which is bytes because a Secret may hold a file in any encoding.
/// With `generic`, all that stands between `<` and `>` on one line is one.
pub fn find(text: &[u8], generic: bool) -> impl Iterator<Item = Placeholder<'_>> {
    let (mut from, mut generic_from) = (0, if generic { 0 } else { usize::MAX });
    std::iter::from_fn(move || {
        loop {
            let start = from + memchr(b'<', &text[from..])?;
            from = start + 1;
            let found = if text[start..].starts_with(INLINE) { inline(text, start) } else { None };
            let found = match found {
                None if start >= generic_from => on_one_line(text, start).map_err(|next| generic_from = next).ok(),
                found => found,
            };
            if let Some(found) = found {
                from = found.span.end;
                return Some(found);
            }
        }
    })
}

fn inline(text: &[u8], start: usize) -> Option<Placeholder<'_>> {
    let end = start + 1 + memchr2(b'>', b'<', &text[start + 1..])?;
    (text[end] == b'>').then(|| split(text, start..end + 1))?.filter(|found| found.path.is_some())
}

/// The error is the first position at which another could start, so that no text is searched again and again.
fn on_one_line(text: &[u8], start: usize) -> Result<Placeholder<'_>, usize> {
    let end = start + memchr2(b'>', b'\n', &text[start..]).ok_or(text.len())?;
    if text[end] != b'>' {
        return Err(end);
    }
    // In `sort < <path:a#b>` the first bracket is only text.
    if let Some(at) = memmem::rfind(&text[start + 1..end], INLINE) {
        return Err(start + 1 + at);
    }
    let last_valid =
        || text[start..end].utf8_chunks().last().filter(|it| it.invalid().is_empty()).map_or(0, |it| it.valid().len());
    split(text, start..end + 1).ok_or_else(|| end - last_valid())
}

fn split(text: &[u8], span: Range<usize>) -> Option<Placeholder<'_>> {
    let written = str::from_utf8(&text[span.clone()]).ok()?;
    let inside = written.trim_matches(['<', '>']);
    let (name, modifiers) = inside.split_once('|').map_or((inside, None), |(name, rest)| (name, Some(rest)));
    let name = name.trim();
    let (path, key, version) = address(name).map_or((None, name, None), |(path, key, at)| (Some(path), key, at));
    Some(Placeholder { span, written, path, key, version, modifiers })
}

/// The parts of `path:PATH#KEY` or `path:PATH#KEY#VERSION`.
fn address(name: &str) -> Option<(&str, &str, Option<&str>)> {
    let mut parts = name.strip_prefix("path:")?.splitn(3, '#').map(str::trim);
    let mut next = || parts.next().filter(|part| !part.is_empty());
    Some((next()?, next()?, next()))
}
