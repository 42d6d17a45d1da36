use holdfast_gotemplate::{List, ListKind, Result, Value};

use super::{Call, Function, cast, ok};

pub const FUNCTIONS: &[Function] = &[
    ("list tuple", "a*", |c| copied(c.args)),
    ("append push mustAppend mustPush", "aa", |c| copied(c.list(0)?.iter().chain(&c.args[1..]))),
    ("prepend mustPrepend", "aa", |c| copied(c.args[1..].iter().chain(c.list(0)?.iter()))),
    ("first mustFirst", "a", |c| ok(c.list(0)?.first().cloned().unwrap_or_default())),
    ("last mustLast", "a", |c| ok(c.list(0)?.last().cloned().unwrap_or_default())),
    ("rest mustRest", "a", |c| all_but_one(c.list(0)?.split_first())),
    ("initial mustInitial", "a", |c| all_but_one(c.list(0)?.split_last())),
    ("reverse mustReverse", "a", |c| copied(c.list(0)?.iter().rev())),
    ("compact mustCompact", "a", |c| copied(c.list(0)?.iter().filter(|item| item.is_true()))),
    ("without mustWithout", "aa*", |c| copied(c.list(0)?.iter().filter(|item| !has(&c.args[1..], item)))),
    ("has mustHas", "aa", |c| ok(!c.args[1].is_nil() && has(c.list(1)?, &c.args[0]))),
    ("uniq mustUniq", "a", unique),
    ("slice mustSlice", "aa*", slice),
    ("concat", "a*", |c| {
        let lists = (0..c.args.len()).map(|at| c.list(at)).collect::<Result<Vec<_>>>()?;
        ok(List::new(ListKind::Any, lists.into_iter().flat_map(|list| list.iter().cloned())).nil_if_empty())
    }),
    ("chunk mustChunk", "ia", |c| match c.count(0)? {
        0 => Err("the size is zero".into()),
        size => ok(List::new(ListKind::Lists, c.list(1)?.chunks(size).map(|chunk| Value::list(chunk.iter().cloned())))),
    }),
    ("sortAlpha", "p", |c| {
        let mut items = if c.args[0].is_nil() { vec![c.args[0].display()] } else { cast::strings(&c.args[0]) };
        items.sort_unstable();
        ok(Value::strings(items))
    }),
];

fn copied<'a>(items: impl IntoIterator<Item = &'a Value>) -> Result<Value> {
    ok(Value::list(items.into_iter().cloned()))
}

fn all_but_one(split: Option<(&Value, &[Value])>) -> Result<Value> {
    split.map_or_else(|| ok(List::default().nil_if_empty()), |(_, others)| copied(others))
}

fn has(items: &[Value], wanted: &Value) -> bool {
    items.iter().any(|item| item.deep_equals(wanted))
}

fn unique(c: &mut Call<'_, '_>) -> Result<Value> {
    let mut kept = Vec::new();
    for item in c.list(0)?.iter() {
        c.run.spend(kept.len() / 8)?;
        if !has(&kept, item) {
            kept.push(item.clone());
        }
    }
    ok(Value::list(kept))
}

fn slice(c: &mut Call<'_, '_>) -> Result<Value> {
    let list = c.list(0)?;
    if list.is_empty() {
        return ok(Value::Nil);
    }
    let bound = |at: usize, default| c.args.get(at).map_or(Some(default), |given| cast::int(given).try_into().ok());
    let items = bound(1, 0).zip(bound(2, list.len())).and_then(|(start, end)| list.get(start..end));
    ok(List::new(list.kind, items.ok_or("the bounds are out of range")?.iter().cloned()))
}
