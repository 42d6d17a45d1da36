//! What `helm dependency build` does, for the dependencies that `charts/` lacks.

use data_encoding::HEXLOWER;
use holdfast_gotemplate::{Map, Value};
use holdfast_sdk::{Origin, Remote, path};
use sha2::{Digest, Sha256};

use super::{Chart, Dependency, Loader, metadata::Lock};
use holdfast_versions::is_in_range;

use crate::{Result, encode::json};

pub(super) fn missing(chart: &mut Chart, folder: &str, loader: &mut Loader<'_>) -> Result<()> {
    let declared = chart.metadata.dependencies.as_deref().unwrap_or_default();
    let is_present = |wanted: &Dependency| chart.subcharts.iter().any(|subchart| subchart.metadata.name == wanted.name);
    if declared.iter().all(is_present) {
        return Ok(());
    }
    let mut locked = Vec::new();
    if let Some(file) = &chart.lock {
        let lock = Lock::read(file, loader.host)?;
        if !is_in_step(&lock, declared) {
            return Err(Origin::file(&file.origin)
                .error("it is out of step with the chart's dependencies; run `helm dependency update`"));
        }
        locked = lock.dependencies;
    }
    let mut fetched = Vec::<Chart>::new();
    for (at, wanted) in declared.iter().enumerate().filter(|(_, wanted)| !is_present(wanted)) {
        let exact = locked.get(at).filter(|entry| entry.name == wanted.name).unwrap_or(wanted);
        let subchart = one(wanted, &exact.version, folder, loader)?;
        // Two aliases may name one chart.
        if !fetched.iter().any(|other| {
            (&other.metadata.name, &other.metadata.version) == (&subchart.metadata.name, &subchart.metadata.version)
        }) {
            fetched.push(subchart);
        }
    }
    chart.subcharts.extend(fetched);
    Ok(())
}

fn one(wanted: &Dependency, version: &str, folder: &str, loader: &mut Loader<'_>) -> Result<Chart> {
    let Dependency { name, repository, origin, .. } = wanted;
    let refuse = |why: &str| origin.error(format!("the dependency {name} {why}"));
    let subchart = match repository.split_once("://") {
        Some(("file", relative)) => {
            let folder = path::join(folder, relative).ok_or_else(|| refuse("is outside the repository"))?;
            let subchart = loader.folder(&folder, true)?;
            if !version.is_empty() && !is_in_range(version, &subchart.metadata.version) {
                return Err(refuse(&format!("is wanted at {version}, and {folder} has {}", subchart.metadata.version)));
            }
            subchart
        }
        Some(_) => {
            let version = if version.is_empty() { "*" } else { version };
            loader.folder(&loader.host.fetch(Remote::Chart { repository, name, version }), false)?
        }
        None if repository.is_empty() => return Err(refuse("is not in charts/, and has no repository")),
        None => return Err(refuse(&format!("names its repository as {repository}; give the URL"))),
    };
    if subchart.metadata.name != *name {
        return Err(refuse(&format!("turns out to be a chart named {}", subchart.metadata.name)));
    }
    Ok(subchart)
}

/// The digest is over both lists as JSON; Helm 2 made it over the declared one.
fn is_in_step(lock: &Lock, declared: &[Dependency]) -> bool {
    let list = |dependencies: &[Dependency]| Value::list(dependencies.iter().map(Dependency::as_written));
    let forms = [
        Value::list([list(declared), list(&lock.dependencies)]),
        Map::of_fields([("dependencies", list(declared))]).into(),
    ];
    let digest = |text: String| format!("sha256:{}", HEXLOWER.encode(&Sha256::digest(text)));
    forms.iter().any(|form| json::write(form, json::Style::Compact).is_ok_and(|text| digest(text) == lock.digest))
}
