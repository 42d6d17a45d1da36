//! Checks values against `values.schema.json`, by JSON Schema from draft 4 to 2020-12.
//!
//! It walks the schema as written. The libraries first compile it and every metaschema, which takes longer than a
//! whole render, and they need entropy, which a plugin lacks.

mod formats;
mod keywords;
mod validator;

use holdfast_gotemplate::{Map, Value};
use holdfast_sdk::{Level, Origin};

use self::validator::Validator;
use crate::{Result, chart::Chart, world::World};

const SHOWN_FAULTS: usize = 20;

pub fn check(chart: &Chart, values: &Map, world: &World<'_>) -> Result<()> {
    if let Some(file) = &chart.schema {
        let origin = Origin::file(&file.origin);
        let schema = serde_json::from_slice(&file.to_vec(world.host)?)
            .map_err(|why| origin.at_line(why.line() as u32).error(format!("invalid JSON: {why}")))?;
        let mut validator = Validator::new(&schema, &world.regexes);
        let faults = validator
            .faults(&values.clone().into())
            .map_err(|why| origin.error(format!("the schema is invalid: {why}")))?;
        for url in validator.unfetched {
            world.host.log(
                Level::Warning,
                &format!("{origin}: values are not checked against {url}, since schemas are not fetched"),
            );
        }
        if !faults.is_empty() {
            let shown: String = faults.iter().take(SHOWN_FAULTS).map(|fault| format!("\n  {fault}")).collect();
            return Err(origin.error(format!("the values of {} do not fit the schema:{shown}", chart.metadata.name)));
        }
    }
    chart.subcharts.iter().try_for_each(|subchart| match values.get(&subchart.metadata.name) {
        Some(Value::Map(own)) => check(subchart, &own, world),
        _ => Ok(()),
    })
}
