//! Times Holdfast beside the tools that it replaces. `./dev bench NAME` runs the groups whose name holds NAME.

mod cluster;
mod corpus;
mod dashboard;
mod diff;
mod fleet;
mod get;
mod helm;
mod idle;
mod kustomize;
mod planner;
mod plugin;
mod render;
mod secrets;
mod timing;

#[allow(dead_code, reason = "the source crate's own tests use the rest")]
#[path = "../../../host/source/tests/source/support/mod.rs"]
mod servers;

use std::{env, process::ExitCode};

use timing::Table;

type Group = (&'static str, fn(&mut Table));

const GROUPS: &[Group] = &[
    ("render", render::run),
    ("plugin", plugin::run),
    ("planner", planner::run),
    ("kustomize", kustomize::run),
    ("helm", helm::run),
    ("secrets", secrets::run),
    ("idle", idle::run),
    ("get", get::run),
    ("dashboard", dashboard::run),
    ("diff", diff::run),
    ("cluster", cluster::run),
    ("fleet", fleet::run),
    ("memory", fleet::run_memory),
    ("growth", fleet::run_growth),
];

fn main() -> ExitCode {
    // Cargo passes `--bench`; under `cargo test --benches` it does not, and unoptimised figures would mislead.
    if !env::args().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    let wanted = env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    let groups: Vec<_> = GROUPS.iter().filter(|(name, _)| name.contains(&wanted)).collect();
    if groups.is_empty() {
        let names: Vec<_> = GROUPS.iter().map(|(name, _)| *name).collect();
        eprintln!("no group matches {wanted:?}; there are: {}", names.join(", "));
        return ExitCode::from(2);
    }
    let mut all_met = true;
    for (name, run) in groups {
        let mut table = Table::new(name);
        run(&mut table);
        all_met &= table.all_met();
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
