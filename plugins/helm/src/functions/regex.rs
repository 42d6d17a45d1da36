use std::rc::Rc;

use holdfast_gotemplate::{List, ListKind, Result, Value};
use regex_lite::{Captures, Regex};

use super::{Call, Function, fits, ok};

pub const FUNCTIONS: &[Function] = &[
    ("regexMatch", "ss", |c| match regex(c) {
        // Go would have understood it, so "no match" could be wrong.
        Err(error) if holdfast_regex::has_unicode_class(c.str(0)) => Err(error),
        found => ok(found.is_ok_and(|regex| regex.is_match(c.str(1)))),
    }),
    ("mustRegexMatch", "ss", |c| ok(regex(c)?.is_match(c.str(1)))),
    ("regexFind mustRegexFind", "ss", |c| ok(regex(c)?.find(c.str(1)).map_or("", |found| found.as_str()))),
    ("regexFindAll mustRegexFindAll", "ssi", |c| {
        let regex = regex(c)?;
        let found = regex.find_iter(c.str(1)).take(most(c)).map(|found| found.as_str().into());
        ok(List::new(ListKind::Strings, found).nil_if_empty())
    }),
    ("regexReplaceAll mustRegexReplaceAll", "sss", |c| replace(c, |found, new, out| found.expand(new, out))),
    ("regexReplaceAllLiteral mustRegexReplaceAllLiteral", "sss", |c| replace(c, |_, new, out| out.push_str(new))),
    ("regexSplit mustRegexSplit", "ssi", split),
    ("regexQuoteMeta", "s", |c| {
        let escaped = |c: char| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
        ok(c.str(0).chars().flat_map(escaped).collect::<String>())
    }),
];

fn regex(c: &mut Call<'_, '_>) -> Result<Rc<Regex>> {
    c.run.spend(c.str(1).len() / 8)?;
    Ok(c.world.regexes.get(c.str(0))?)
}

fn most(c: &Call<'_, '_>) -> usize {
    c.int(2).try_into().unwrap_or(usize::MAX)
}

fn replace(c: &mut Call<'_, '_>, write: fn(&Captures<'_>, &str, &mut String)) -> Result<Value> {
    let (text, mut out, mut done) = (c.str(1), String::new(), 0);
    for found in regex(c)?.captures_iter(text) {
        let whole = found.get(0).map_or(done..done, |whole| whole.range());
        out.push_str(&text[done..whole.start]);
        write(&found, c.str(2), &mut out);
        fits(out.len() as u64)?;
        done = whole.end;
    }
    ok(out + &text[done..])
}

/// An empty match at either end makes no empty part there.
fn split(c: &mut Call<'_, '_>) -> Result<Value> {
    let (regex, text) = (regex(c)?, c.str(1));
    if most(c) == 0 {
        return ok(List::new(ListKind::Strings, []).nil_if_empty());
    }
    let (mut parts, mut start, mut last_match) = (Vec::new(), 0, 0);
    for found in regex.find_iter(text).take(most(c)) {
        if parts.len() + 1 == most(c) {
            break;
        }
        parts.extend((found.end() > 0).then(|| &text[start..found.start()]));
        (start, last_match) = (found.end(), found.start());
    }
    parts.extend((last_match < text.len() || text.is_empty() && !c.str(0).is_empty()).then(|| &text[start..]));
    ok(Value::strings(parts))
}
