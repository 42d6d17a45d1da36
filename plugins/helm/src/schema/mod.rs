//! Checks values against `values.schema.json`.

mod formats;

use holdfast_gotemplate::{Map, Value};
use holdfast_schema::Validator;
use holdfast_sdk::{Level, Origin};
use serde_json::Value as Json;

use crate::{Result, chart::Chart, world::World};

const SHOWN_FAULTS: usize = 20;
const MAX_STEPS: usize = 20_000_000;

pub fn check(chart: &Chart, values: &Map, world: &World<'_>) -> Result<()> {
    if let Some(file) = &chart.schema {
        let origin = Origin::file(&file.origin);
        let schema = serde_json::from_slice(&file.to_vec(world.host)?)
            .map_err(|why| origin.at_line(why.line() as u32).error(format!("invalid JSON: {why}")))?;
        let has_format = |format: &str, text: &str| formats::allows(format, text, &world.regexes);
        let mut validator = Validator::new(&schema, &world.regexes, MAX_STEPS).with_formats(&has_format);
        let values = to_json(&values.clone().into());
        let faults =
            validator.faults(&values).map_err(|why| origin.error(format!("the schema cannot be used: {why}")))?;
        for url in validator.unfetched {
            world.host.log(
                Level::Warning,
                &format!("{origin}: values are not checked against {url}, since schemas are not fetched"),
            );
        }
        if !faults.is_empty() {
            let shown: String = faults
                .iter()
                .take(SHOWN_FAULTS)
                .map(|fault| format!("\n  {}: {}", fault.place().as_deref().unwrap_or("at the top"), fault.message))
                .collect();
            return Err(origin.error(format!("the values of {} do not fit the schema:{shown}", chart.metadata.name)));
        }
    }
    chart.subcharts.iter().try_for_each(|subchart| match values.get(&subchart.metadata.name) {
        Some(Value::Map(own)) => check(subchart, &own, world),
        _ => Ok(()),
    })
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Nil | Value::Missing => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number, _) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Str(text) => (**text).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(map) => map.entries().iter().map(|(key, value)| (&**key, to_json(value))).collect(),
        Value::Object(object) => to_json(&object.data()),
    }
}
