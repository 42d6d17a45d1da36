use holdfast_gotemplate::{MAX_NESTING, Map, MapKind, Result, Run, Value};

use super::{Call, Function, cast, ok};

pub const FUNCTIONS: &[Function] = &[
    ("dict", "a*", dict),
    ("get", "ms", |c| ok(c.map(0).get(c.str(1)).unwrap_or_else(|| "".into()))),
    ("hasKey", "ms", |c| ok(c.map(0).get(c.str(1)).is_some())),
    ("set", "msa", |c| {
        c.run.spend(c.map(0).len() / 64)?;
        c.map(0).insert(c.str(1), c.args[2].clone());
        unnamed(c.map(0))
    }),
    ("unset", "ms", |c| {
        c.map(0).remove(c.str(1));
        unnamed(c.map(0))
    }),
    ("pluck", "sm*", |c| ok(Value::list(c.args[1..].iter().filter_map(|map| map.as_map()?.get(c.str(0)))))),
    // Go gives these in a new order each time. Here they are sorted, so that a render is repeatable.
    ("keys", "m*", |c| ok(Value::strings((0..c.args.len()).flat_map(|at| c.map(at).snapshot()).map(|(key, _)| key)))),
    ("values", "m", |c| ok(Value::list(c.map(0).entries().iter().map(|(_, value)| value.clone())))),
    ("pick", "ms*", |c| select(c, true)),
    ("omit", "ms*", |c| select(c, false)),
    ("dig", "aaaa*", dig),
    ("merge mustMerge", "mm*", |c| merge_all(c, false)),
    ("mergeOverwrite mustMergeOverwrite", "mm*", |c| merge_all(c, true)),
    ("deepCopy mustDeepCopy", "a", |c| {
        if c.args[0].is_nil() {
            return Err("the value is nil".into());
        }
        let mut count = 0;
        let copy = c.args[0].deep_copy(&mut count)?;
        c.run.spend(count / 8).map(|()| copy)
    }),
];

/// A function's result is a plain map, even if its argument was Helm's `Values`.
fn unnamed(map: Map) -> Result<Value> {
    ok(map.with_kind(MapKind::Any))
}

fn dict(c: &mut Call<'_, '_>) -> Result<Value> {
    let mut entries = Vec::with_capacity(c.args.len().div_ceil(2));
    for pair in c.args.chunks(2) {
        let key = match &pair[0] {
            Value::Str(key) => key.clone(),
            other => c.run.make_printable(other).map(|()| cast::string(other).into())?,
        };
        entries.push((key, pair.get(1).cloned().unwrap_or_else(|| "".into())));
    }
    ok(Map::from_iter(entries))
}

fn select(c: &Call<'_, '_>, is_named: bool) -> Result<Value> {
    let is_selected = |key: &str| c.args[1..].iter().any(|name| name.as_str() == Some(key)) == is_named;
    ok(c.map(0).entries().iter().filter(|(key, _)| is_selected(key)).cloned().collect::<Map>())
}

fn dig(c: &mut Call<'_, '_>) -> Result<Value> {
    let (keys, ends) = c.args.split_at(c.args.len() - 2);
    let mut found = ends[1].clone();
    for key in keys {
        let key = key.as_str().ok_or("a key is not a string")?;
        let map =
            found.as_map().ok_or_else(|| format!("{key:?} is looked for in a {}, not a map", found.type_name()))?;
        let Some(next) = map.get(key) else { return ok(ends[0].clone()) };
        found = next;
    }
    ok(found)
}

fn merge_all(c: &mut Call<'_, '_>, overwrites: bool) -> Result<Value> {
    let target = c.map(0);
    for source in c.args[1..].iter().filter_map(Value::as_map) {
        merge(&target, source, overwrites, MAX_NESTING, c.run)?;
    }
    unnamed(target)
}

/// The target takes over the source's inner maps rather than copies of them, as in Go. Charts rely on that.
fn merge(target: &Map, source: &Map, overwrites: bool, depth: usize, run: &mut Run<'_>) -> Result<()> {
    if target.is(source) {
        return Ok(());
    }
    let depth = depth.checked_sub(1).ok_or("a map contains itself")?;
    run.spend(source.len() / 4)?;
    for (key, value) in source.snapshot() {
        let present = target.get(&key);
        let takes = match (&present, &value) {
            (_, Value::Nil) => overwrites,
            (Some(Value::Map(inner)), Value::Map(from)) => {
                merge(inner, from, overwrites, depth, run)?;
                inner.is_empty()
            }
            (Some(present), _) => overwrites || !present.is_true(),
            (None, _) => true,
        };
        if takes {
            target.insert(key, value);
        }
    }
    Ok(())
}
