//! The functions that an expression may call. No other function of jaq's is even linked.

use jaq_core::load::parse::Def;
use jaq_core::native::{Fun, bome, v};
use jaq_core::{Error, Native};
use jaq_json::{Val, ValR};
use jaq_std::ValT as _;
use regex_lite::RegexBuilder;
use serde::Deserialize;
use serde_json::Value;

use super::budget::{self, Metered};

/// As `name/arity`.
const PUBLIC: &str = "abs/0 add/0 all/0 all/1 all/2 any/0 any/1 any/2 arrays/0 ascii_downcase/0 ascii_upcase/0 \
    booleans/0 ceil/0 contains/1 empty/0 endswith/1 error/0 error/1 false/0 first/0 first/1 floor/0 fromjson/0 \
    group_by/1 has/1 index/1 isempty/1 iterables/0 join/1 keys/0 keys_unsorted/0 last/0 last/1 length/0 limit/2 \
    ltrimstr/1 map/1 max/0 max_by/1 min/0 min_by/1 not/0 null/0 nulls/0 numbers/0 objects/0 reverse/0 round/0 \
    rtrimstr/1 scalars/0 select/1 sort/0 sort_by/1 split/1 startswith/1 strings/0 test/1 to_entries/0 tojson/0 \
    tonumber/0 tostring/0 trim/0 true/0 type/0 unique/0 unique_by/1 values/0";

/// What those are defined with.
const SUPPORT: &str = "add/1 error_empty/0 indices/1 isarray/0 isboolean/0 isnumber/0 isobject/0 isstring/0 \
    key_values/0 max_by_or_empty/1 min_by_or_empty/1 path/1";

/// jaq's JSON reader has no limit on depth, and its regular expressions come only together with `env` and `now`.
const REPLACED: &str = "fromjson/0 test/1 tonumber/0";

pub const NUMBER: &str = "_number";
pub const SCALAR: &str = "_scalar";

/// Matching takes time in proportion to this times the length of the text.
const MAX_COMPILED_REGEX_BYTES: usize = 16 << 10;
const REGEX_COMPILE_COST: usize = 200;
const REGEX_COST_PER_BYTE: usize = 16;

pub fn is_public(name: &str, arity: usize) -> bool {
    is_listed(PUBLIC, name, arity)
}

fn is_listed(list: &str, name: &str, arity: usize) -> bool {
    let wanted = format!("{name}/{arity}");
    list.split(' ').any(|listed| listed == wanted)
}

fn is_taken_from_jaq(name: &str, arity: usize) -> bool {
    (is_public(name, arity) || is_listed(SUPPORT, name, arity)) && !is_listed(REPLACED, name, arity)
}

pub fn definitions() -> Vec<Def<&'static str>> {
    let all = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    all.filter(|definition| is_taken_from_jaq(definition.name, definition.args.len())).collect()
}

pub fn natives() -> impl Iterator<Item = Fun<Metered>> {
    let test = Native::<Metered>::new(|(mut context, input)| {
        let pattern = context.pop_var();
        let bytes = [&input, &pattern].map(|text| text.as_bytes().map_or(0, <[u8]>::len));
        let cost = REGEX_COMPILE_COST + REGEX_COST_PER_BYTE * bytes[0] + bytes[1];
        let paid = context.data().budget.spend(Some(cost));
        Box::new(std::iter::once(paid.and_then(|()| Ok(test(&input, &pattern)?))))
    });
    let from_json = Native::<Metered>::new(|(context, input)| {
        let paid = context.data().budget.spend(Some(input.as_bytes().map_or(0, <[u8]>::len)));
        Box::new(std::iter::once(paid.and_then(|()| Ok(from_json(&input)?))))
    });
    let ours: [Fun<Metered>; 5] = [
        ("test", v(1), test),
        ("fromjson", v(0), from_json),
        ("tonumber", v(0), Native::new(|(_, input)| bome(to_number(input)))),
        (NUMBER, v(0), Native::new(|(_, input)| bome(number(input)))),
        (SCALAR, v(0), Native::new(|(_, input)| bome(scalar(input)))),
    ];
    let theirs = jaq_core::funs().chain(jaq_std::base_funs()).chain(jaq_json::funs());
    theirs.filter(|(name, arguments, _)| is_taken_from_jaq(name, arguments.len())).chain(ours).chain(budget::natives())
}

fn text(value: &Val) -> Result<&str, Error<Val>> {
    value.as_bytes().and_then(|bytes| str::from_utf8(bytes).ok()).ok_or_else(|| Error::typ(value.clone(), "string"))
}

fn test(input: &Val, pattern: &Val) -> ValR {
    let regex = RegexBuilder::new(text(pattern)?).size_limit(MAX_COMPILED_REGEX_BYTES).build();
    let regex = regex.map_err(|error| Error::str(format_args!("invalid regular expression: {error}")))?;
    Ok(regex.is_match(text(input)?).into())
}

fn from_json(input: &Val) -> ValR {
    let parsed = serde_json::from_str::<Value>(text(input)?).and_then(Val::deserialize);
    parsed.map_err(|_| Error::str("fromjson was given text that is not JSON"))
}

fn to_number(input: Val) -> ValR {
    if matches!(input, Val::Num(_)) {
        return Ok(input);
    }
    let parsed = text(&input)?.trim().parse().and_then(|number| Val::deserialize(Value::Number(number)));
    parsed.map_err(|_| Error::str("tonumber was given text that is not a number"))
}

/// Arithmetic would also repeat strings, and grow integers without bound.
fn number(input: Val) -> ValR {
    match input.as_f64() {
        Some(number) if number.abs() <= u64::MAX as f64 => Ok(input),
        _ => Err(Error::typ(input, "number")),
    }
}

/// A large object would be compared again and again while it is paid for once.
fn scalar(input: Val) -> ValR {
    if matches!(input, Val::Arr(_) | Val::Obj(_)) { Err(Error::typ(input, "key")) } else { Ok(input) }
}
