//! Sprig counts and cuts strings in bytes.

use std::borrow::Cow;

use holdfast_gotemplate::{Map, MapKind, Result, Value, bytes, format};

use super::{Call, Function, cast, fits, ok};

pub const FUNCTIONS: &[Function] = &[
    ("hello", "", |_| ok("Hello!")),
    ("trim", "s", |c| ok(c.str(0).trim())),
    ("trimAll trimall", "ss", |c| ok(c.str(1).trim_matches(|found| c.str(0).contains(found)))),
    ("trimPrefix", "ss", |c| ok(c.str(1).strip_prefix(c.str(0)).map_or_else(|| c.args[1].clone(), Value::from))),
    ("trimSuffix", "ss", |c| ok(c.str(1).strip_suffix(c.str(0)).map_or_else(|| c.args[1].clone(), Value::from))),
    ("contains", "ss", |c| ok(c.str(1).contains(c.str(0)))),
    ("hasPrefix", "ss", |c| ok(c.str(1).starts_with(c.str(0)))),
    ("hasSuffix", "ss", |c| ok(c.str(1).ends_with(c.str(0)))),
    ("nospace", "s", |c| ok(c.str(0).replace(char::is_whitespace, ""))),
    ("initials", "s", |c| ok(c.str(0).split_whitespace().filter_map(|word| word.chars().next()).collect::<String>())),
    ("plural", "ssi", |c| ok(c.args[usize::from(c.int(2) != 1)].clone())),
    ("repeat", "is", |c| {
        fits(c.count(0)? as u64 * c.str(1).len() as u64).and_then(|()| ok(c.str(1).repeat(c.count(0)?)))
    }),
    ("indent", "is", |c| indent("", c.count(0)?, c.str(1))),
    ("nindent", "is", |c| indent("\n", c.count(0)?, c.str(1))),
    ("replace", "sss", replace),
    ("trunc", "is", truncate),
    ("substr", "iis", substring),
    ("abbrev", "is", |c| ok(abbreviate(c.str(1), 0, c.int(0)))),
    ("abbrevboth", "iis", |c| ok(abbreviate(c.str(2), c.int(0), c.int(1)))),
    ("wrap", "is", |c| wrap(c.str(1), c.int(0), "\n", false)),
    ("wrapWith", "iss", |c| wrap(c.str(2), c.int(0), if c.str(1).is_empty() { "\n" } else { c.str(1) }, true)),
    ("quote", "p*", |c| spaced(c.args, |value, out| format::quote(&cast::string(value), out))),
    ("squote", "p*", |c| spaced(c.args, |value, out| out.extend(["'", &value.display(), "'"]))),
    ("cat", "p*", |c| spaced(c.args, format::display)),
    ("join", "sp", |c| {
        let parts = cast::strings(&c.args[1]);
        fits(parts.len() as u64 * c.str(0).len() as u64).and_then(|()| ok(parts.join(c.str(0))))
    }),
    ("splitList", "ss", |c| ok(Value::strings(split(c.str(1), c.str(0), -1)))),
    ("split", "ss", |c| numbered(split(c.str(1), c.str(0), -1))),
    ("splitn", "sis", |c| numbered(split(c.str(2), c.str(0), c.int(1)))),
];

fn indent(start: &str, width: usize, text: &str) -> Result<Value> {
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1;
    fits(width as u64 * lines as u64)?;
    let (margin, mut out) = (" ".repeat(width), String::with_capacity(1 + text.len() + width * lines));
    for (at, line) in text.split('\n').enumerate() {
        out.extend([if at == 0 { start } else { "\n" }, &margin, line]);
    }
    ok(out)
}

fn replace(c: &mut Call<'_, '_>) -> Result<Value> {
    let (old, new, text) = (c.str(0), c.str(1), c.str(2));
    if new.len() > old.len() {
        fits(text.matches(old).count() as u64 * new.len() as u64)?;
    }
    ok(text.replace(old, new))
}

fn truncate(c: &mut Call<'_, '_>) -> Result<Value> {
    let (count, text) = (c.int(0), bytes::of(c.str(1)));
    match usize::try_from(count.unsigned_abs()) {
        Ok(kept) if kept < text.len() => {
            ok(bytes::to_text(if count < 0 { &text[text.len() - kept..] } else { &text[..kept] }))
        }
        _ => ok(c.args[1].clone()),
    }
}

fn substring(c: &mut Call<'_, '_>) -> Result<Value> {
    let (start, end, text) = (c.int(0), c.int(1), bytes::of(c.str(2)));
    let end = if start >= 0 && !(0..=text.len() as i64).contains(&end) { text.len() as i64 } else { end };
    let range = usize::try_from(start.max(0)).ok().zip(usize::try_from(end).ok());
    let part = range.and_then(|(start, end)| text.get(start..end));
    ok(bytes::to_text(part.ok_or_else(|| format!("{start} to {end} is out of range for {} bytes", text.len()))?))
}

/// At most `width` bytes, dots included, that show the text from about `offset`.
fn abbreviate(text: &str, offset: i64, width: i64) -> Cow<'_, str> {
    let all = bytes::of(text);
    if width < if offset > 0 { 7 } else { 4 } || all.len() as i64 <= width {
        return text.into();
    }
    let room = width as usize - "...".len();
    let start = offset.clamp(0, (all.len() - room) as i64) as usize;
    let parts: [&[u8]; 3] = match start {
        ..=4 => [b"", &all[..room], b"..."],
        _ if start + room < all.len() => [b"...", &all[start..start + room - 3], b"..."],
        _ => [b"...", &all[start..], b""],
    };
    bytes::to_text(&parts.concat()).into_owned().into()
}

fn wrap(text: &str, width: i64, line_break: &str, cuts_words: bool) -> Result<Value> {
    let (all, width) = (bytes::of(text), width.clamp(1, i32::MAX.into()) as usize);
    let (mut rest, mut out) = (&all[..], Vec::new());
    while rest.len() > width {
        if rest[0] == b' ' {
            rest = &rest[1..];
            continue;
        }
        let (end, skipped) = match memchr::memrchr(b' ', &rest[..=width]) {
            Some(space) => (space, 1),
            None if cuts_words => (width, 0),
            None if let Some(space) = memchr::memchr(b' ', rest) => (space, 1),
            None => break,
        };
        out.extend(rest[..end].iter().chain(line_break.as_bytes()));
        fits(out.len() as u64)?;
        rest = &rest[end + skipped..];
    }
    out.extend(rest);
    ok(bytes::to_text(&out))
}

fn spaced(values: &[Value], write: fn(&Value, &mut String)) -> Result<Value> {
    let mut out = String::new();
    for (at, value) in values.iter().filter(|value| !value.is_nil()).enumerate() {
        out.extend((at > 0).then_some(' '));
        write(value, &mut out);
    }
    ok(out)
}

/// A negative `most` means no limit, and an empty separator splits into characters.
fn split<'a>(text: &'a str, separator: &str, most: i64) -> Vec<&'a str> {
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    if !separator.is_empty() {
        return text.splitn(most, separator).collect();
    }
    let starts: Vec<_> = text.char_indices().map(|(at, _)| at).take(most).chain([text.len()]).collect();
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn numbered(parts: Vec<&str>) -> Result<Value> {
    let entries = parts.into_iter().enumerate().map(|(at, part)| (format!("_{at}"), part.into()));
    ok(entries.collect::<Map>().with_kind(MapKind::Strings))
}
