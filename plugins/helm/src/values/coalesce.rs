//! Puts each chart's defaults beneath the given values, and hands `global` down.

use holdfast_gotemplate::{Map, Value};
use holdfast_sdk::Origin;

use super::copy;
use crate::{Result, chart::Chart};

#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    /// A given null deletes the default below it, and a default that is null is dropped.
    Delete,
    /// They stay, to take effect in a later round.
    Keep,
}

/// The result shares nothing with the chart or the given values.
pub fn coalesced(chart: &Chart, given: &Map, nulls: Nulls) -> Result<Map> {
    let values = copy(given)?;
    add_chart(chart, &values, nulls)?;
    Ok(values)
}

fn add_chart(chart: &Chart, values: &Map, nulls: Nulls) -> Result<()> {
    for (key, default) in copy(&chart.values)?.snapshot() {
        match (values.get(&key), &default) {
            (Some(Value::Nil), _) | (None, Value::Nil) if nulls == Nulls::Delete => values.remove(&key),
            (Some(Value::Map(given)), Value::Map(defaults)) => {
                // A subchart's nulls are meant for its own defaults, which come later.
                let nulls = if chart.subcharts.iter().any(|subchart| subchart.metadata.name == *key) {
                    Nulls::Keep
                } else {
                    nulls
                };
                fill(&given, &without_nulls(defaults, nulls), nulls);
            }
            (Some(_), _) => {}
            (None, Value::Map(defaults)) => values.insert(key, without_nulls(defaults, nulls)),
            (None, _) => values.insert(key, default),
        }
    }
    for subchart in &chart.subcharts {
        let name = &*subchart.metadata.name;
        let Value::Map(own) = values.get(name).unwrap_or_else(|| Map::default().into()) else {
            return Err(Origin::file(&chart.origin)
                .error(format!("the value `{name}` must be a map, since it is for a subchart")));
        };
        values.insert(name, own.clone());
        hand_down_globals(values, &own);
        add_chart(subchart, &own, nulls)?;
    }
    Ok(())
}

fn without_nulls(map: &Map, nulls: Nulls) -> Map {
    if nulls == Nulls::Delete {
        map.retain(|value| !value.is_nil());
        map.entries()
            .iter()
            .filter_map(|(_, value)| value.as_map())
            .for_each(|inner| drop(without_nulls(inner, nulls)));
    }
    map.clone()
}

/// Gives `target` whatever it lacks of `source`.
pub fn fill(target: &Map, source: &Map, nulls: Nulls) {
    if target.is(source) {
        return;
    }
    for (key, value) in source.snapshot() {
        match (target.get(&key), &value) {
            (None, _) => target.insert(key, value),
            (Some(Value::Nil), _) if nulls == Nulls::Delete && !value.is_nil() => target.remove(&key),
            (Some(Value::Map(target)), Value::Map(source)) => fill(&target, source, nulls),
            _ => {}
        }
    }
}

/// The parent's win, unless only one of the two is a map.
fn hand_down_globals(parent: &Map, child: &Map) {
    let globals = |values: &Map| values.get("global").unwrap_or_else(|| Map::default().into());
    let (Value::Map(from), Value::Map(to)) = (globals(parent), globals(child)) else { return };
    for (key, value) in from.snapshot() {
        match (&value, to.get(&key)) {
            (Value::Map(inherited), own @ (None | Some(Value::Map(_)))) => {
                // Helm copies one level only, so deeper maps stay shared with the parent.
                let merged = Map::from_entries(inherited.snapshot());
                own.as_ref().and_then(Value::as_map).inspect(|own| fill(&merged, own, Nulls::Keep));
                to.insert(key, merged);
            }
            (Value::Map(_), _) | (_, Some(Value::Map(_))) => {}
            _ => to.insert(key, value),
        }
    }
    child.insert("global", to);
}
