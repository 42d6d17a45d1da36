//! URLs as Go's `net/url` takes them apart: as written, with none of a browser's corrections.

use holdfast_gotemplate::{Map, Result, Value, bytes};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::{Function, ok};

pub const FUNCTIONS: &[Function] = &[("urlParse", "s", |c| parse(c.str(0))), ("urlJoin", "m", |c| join(&c.map(0)))];

const fn keeping(set: &AsciiSet, kept: &[u8]) -> AsciiSet {
    match kept {
        [] => set.union(AsciiSet::EMPTY),
        [first, rest @ ..] => keeping(&set.remove(*first), rest),
    }
}

static USER: AsciiSet = keeping(NON_ALPHANUMERIC, b"-_.~$&+,;=");
static PATH: AsciiSet = keeping(&USER, b"/:@");
static FRAGMENT: AsciiSet = keeping(&PATH, b"?!()*");
static HOST: AsciiSet = keeping(&USER, b"!'()*:[]<>\"");

fn escape(text: &str, set: &'static AsciiSet) -> String {
    percent_encode(&bytes::of(text), set).to_string()
}

fn unescape(text: &str) -> Result<String> {
    let is_escape = |after: &str| after.len() >= 2 && after.bytes().take(2).all(|byte| byte.is_ascii_hexdigit());
    if !text.split('%').skip(1).all(is_escape) {
        return Err("the URL has an invalid % escape".into());
    }
    Ok(bytes::to_text(&percent_decode_str(text).collect::<Vec<_>>()).into_owned())
}

fn user_info(text: &str) -> Result<String> {
    let parts = text.splitn(2, ':').map(|part| Ok(escape(&unescape(part)?, &USER)));
    Ok(parts.collect::<Result<Vec<_>>>()?.join(":"))
}

fn parse(url: &str) -> Result<Value> {
    let (rest, fragment) = url.split_once('#').unwrap_or((url, ""));
    if rest.contains(|c: char| c.is_ascii_control()) {
        return Err("the URL has a control character".into());
    }
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let is_scheme = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (scheme, rest) = match rest.split_once(':') {
        Some((scheme, rest)) if is_scheme(scheme) => (scheme, rest),
        Some((before, _)) if !before.contains('/') => return Err("the URL has a colon but no scheme".into()),
        _ => ("", rest),
    };
    let (authority, path, opaque) = match rest.strip_prefix("//") {
        Some(rest) if !(scheme.is_empty() && rest.starts_with('/')) => {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (authority, path, "")
        }
        _ if scheme.is_empty() || rest.starts_with('/') => ("", rest, ""),
        _ => ("", "", rest),
    };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (name, port) = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((host, ""));
    if !port.bytes().all(|byte| byte.is_ascii_digit()) || name.contains([' ', '{', '}', '|', '\\', '^', '`']) {
        return Err("the URL has an invalid host or port".into());
    }
    let parts = [
        ("scheme", scheme.to_ascii_lowercase().into()),
        ("host", host.into()),
        ("hostname", name.trim_start_matches('[').trim_end_matches(']').into()),
        ("path", unescape(path)?.into()),
        ("query", query.into()),
        ("opaque", opaque.into()),
        ("fragment", unescape(fragment)?.into()),
        ("userinfo", user_info(user)?.into()),
    ];
    ok(Map::from_iter(parts))
}

fn join(parts: &Map) -> Result<Value> {
    let part = |key: &str| match parts.get(key) {
        None => Ok("".into()),
        Some(Value::Str(text)) => Ok(text),
        Some(other) => Err(format!("`{key}` must be a string, not {}", other.type_name())),
    };
    let around = |before: &str, text: &str, after: &str| {
        if text.is_empty() { String::new() } else { [before, text, after].concat() }
    };
    let (scheme, host, path) = (part("scheme")?, part("host")?, escape(&part("path")?, &PATH));
    let authority = around("", &user_info(&part("userinfo")?)?, "@") + &escape(&host, &HOST);
    let mut url = around("", &scheme, ":");
    match &*part("opaque")? {
        "" => {
            if !authority.is_empty() || !scheme.is_empty() && !path.is_empty() {
                url.extend(["//", &authority]);
            }
            let is_like_scheme = url.is_empty() && path.split('/').next().is_some_and(|first| first.contains(':'));
            url += &around(
                if is_like_scheme {
                    "./"
                } else if host.is_empty() || path.starts_with('/') {
                    ""
                } else {
                    "/"
                },
                &path,
                "",
            );
        }
        opaque => url += opaque,
    }
    ok(url + &around("?", &part("query")?, "") + &around("#", &escape(&part("fragment")?, &FRAGMENT), ""))
}
