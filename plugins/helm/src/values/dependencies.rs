//! Aliases, conditions, tags and `import-values`.

use holdfast_gotemplate::{Map, Value};

use super::{
    Nulls, at,
    coalesce::{coalesced, fill},
    copy,
};
use holdfast_versions::is_in_range;

use crate::{
    Result,
    chart::{Chart, Dependency},
};

/// Leaves the chart with the subcharts that are switched on, under their aliases, and with the values it imports.
pub fn select_dependencies(chart: &mut Chart, given: &Map) -> Result<()> {
    select(chart, given, "")?;
    import(chart)
}

/// `prefix` leads from the top of the values to this chart's.
fn select(chart: &mut Chart, given: &Map, prefix: &str) -> Result<()> {
    let Some(mut declared) = chart.metadata.dependencies.take() else { return Ok(()) };
    let fits = |wanted: &Dependency, found: &Chart| {
        found.metadata.name == wanted.name && is_in_range(&wanted.version, &found.metadata.version)
    };
    let is_declared = |found: &Chart| declared.iter().any(|wanted| fits(wanted, found));
    let available;
    (available, chart.subcharts) = std::mem::take(&mut chart.subcharts).into_iter().partition::<Vec<_>, _>(is_declared);
    for wanted in &mut declared {
        let found = available.iter().find(|found| fits(wanted, found)).cloned();
        wanted.name = wanted.known_as().to_owned();
        if let Some(mut subchart) = found {
            subchart.metadata.name.clone_from(&wanted.name);
            chart.subcharts.push(subchart);
        }
    }
    let has_switch = declared.iter().any(|wanted| !wanted.condition.is_empty() || !wanted.tags.is_empty());
    let is_needed = has_switch || chart.subcharts.iter().any(|subchart| subchart.metadata.dependencies.is_some());
    let values = if is_needed { coalesced(chart, given, Nulls::Delete)? } else { Map::default() };
    declared.retain_mut(|wanted| {
        wanted.is_enabled = is_enabled(wanted, &values, prefix);
        chart.subcharts.retain(|subchart| wanted.is_enabled || subchart.metadata.name != wanted.name);
        wanted.is_enabled
    });
    for subchart in &mut chart.subcharts {
        select(subchart, &values, &format!("{prefix}{}.", subchart.metadata.name))?;
    }
    chart.metadata.dependencies = Some(declared).filter(|declared| !declared.is_empty());
    Ok(())
}

/// The first condition that is a boolean decides. Without one, it is off when its tags say only "off".
fn is_enabled(dependency: &Dependency, values: &Map, prefix: &str) -> bool {
    let flag = |value| if let Some(Value::Bool(flag)) = value { Some(flag) } else { None };
    let mut conditions = dependency.condition.trim().split(',').filter(|path| !path.is_empty());
    let tags = dependency.tags.iter().filter_map(|tag| flag(values.get("tags")?.as_map()?.get(tag)));
    conditions.find_map(|path| flag(at(values, &format!("{prefix}{path}")))).or_else(|| tags.max()).unwrap_or(true)
}

/// A chart's own values win over those it imports.
fn import(chart: &mut Chart) -> Result<()> {
    chart.subcharts.iter_mut().try_for_each(import)?;
    if chart.metadata.dependencies.is_none() {
        return Ok(());
    }
    let (values, imported) = (coalesced(chart, &Map::default(), Nulls::Keep)?, Map::default());
    for dependency in chart.metadata.dependencies.iter_mut().flatten() {
        let routes: Vec<_> = dependency.import_values.iter().filter_map(route).collect();
        for [child, parent] in &routes {
            let Some(Value::Map(table)) = at(&values, &format!("{}.{child}", dependency.name)) else { continue };
            let keys = parent.rsplit('.').filter(|_| parent != ".");
            fill(&imported, &keys.fold(copy(&table)?, |inner, key| Map::from_iter([(key, inner.into())])), Nulls::Keep);
        }
        let spelled_out =
            |[child, parent]: [String; 2]| Map::from_iter([("child", child.into()), ("parent", parent.into())]).into();
        dependency.import_values = routes.into_iter().map(spelled_out).collect();
    }
    // Copied, so that `global` is no longer shared between the charts.
    chart.values = if imported.is_empty() { values } else { copy(&values)? };
    fill(&chart.values, &imported, Nulls::Keep);
    Ok(())
}

/// From where in the child's values to where in the parent's.
fn route(entry: &Value) -> Option<[String; 2]> {
    match entry {
        Value::Str(name) => Some([format!("exports.{name}"), ".".to_owned()]),
        Value::Map(map) => Some(["child", "parent"].map(|key| map.get(key).unwrap_or_default().display().into_owned())),
        _ => None,
    }
}
