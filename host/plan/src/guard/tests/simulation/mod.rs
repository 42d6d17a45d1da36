//! A seeded simulation. Four Applications sync to a model cluster through the real planner while things go wrong, and
//! an oracle that knows what really happened judges every write. A step is one event, or one pass of one Application.
//!
//! `things` are what can be declared, `world` is where they live, `events` happen to it, `pass`, `reading` and `writes`
//! stand in for the sync engine, `oracle` judges them, and `calm` checks that all comes right once the faults stop.

mod calm;
mod events;
mod oracle;
mod pass;
mod reading;
mod things;
mod world;
mod writes;

use std::{collections::BTreeMap, ops::Range};

use self::{
    oracle::{Promise, Violation},
    world::{Guard, World},
};
use crate::guard::rules::RULES;

const SEEDS: u64 = 20;
const STEPS_PER_SEED: usize = 5_000;

/// Steps between two calms.
const STORM: usize = 300;

/// How often each thing happened.
type Tally = BTreeMap<&'static str, usize>;

fn run(seed: u64, guard: &Guard) -> Result<Tally, Violation> {
    let mut world = World::new(seed, guard.clone());
    while world.steps < STEPS_PER_SEED {
        (0..STORM).try_for_each(|_| world.step())?;
        world.calm()?;
    }
    world.tally.insert("steps", world.steps);
    Ok(world.tally)
}

#[test]
fn every_promise_holds_for_a_hundred_thousand_steps() {
    // Set this to try other seeds than CI does.
    let first = std::env::var("HOLDFAST_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let runs: Vec<_> = std::thread::scope(|scope| {
        let half = |seeds: Range<u64>| scope.spawn(|| Vec::from_iter(seeds.map(|seed| run(seed, &Guard::whole()))));
        let threads = [first..first + SEEDS / 2, first + SEEDS / 2..first + SEEDS].map(half);
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let violations: Vec<_> = runs.iter().filter_map(|run| Some(run.as_ref().err()?.to_string())).collect();
    assert!(violations.is_empty(), "{}", violations.join("\n"));
    let mut tally = Tally::new();
    for (what, count) in runs.into_iter().flatten().flatten() {
        *tally.entry(what).or_default() += count;
    }
    println!("{tally:#?}");
    assert!(tally["steps"] >= 100_000);
    let outcomes = ["deletes", "holds", "releases", "handovers", "kept in use", "refusals", "cascades", "crashes"];
    let trials = ["lost inventories", "stale approvals", "everyday changes"];
    let holds = ["MassDeletion", "NoCauseInSource", "FleetWide", "Irreplaceable", "SiblingNotRendered"];
    for what in outcomes.into_iter().chain(trials).chain(holds) {
        assert!(tally.get(what).is_some_and(|&count| count >= 25), "too few {what}");
    }
}

#[track_caller]
fn assert_breaks(guard: &Guard, promise: Promise, without: &str) {
    let violation = (0..SEEDS).find_map(|seed| run(seed, guard).err());
    let violation = violation.unwrap_or_else(|| panic!("nothing went wrong without {without}"));
    println!("without {without}: {violation}");
    assert_eq!(violation.promise, promise, "without {without}: {violation}");
}

#[test]
fn a_promise_breaks_without_any_one_rule() {
    for &(name, _) in RULES {
        let promise = match name {
            "SecondRender" | "HoldsRenderedObjects" => Promise::WantedStays,
            "UnknownScope" => Promise::NothingIsGuessed,
            "NotOurs" => Promise::OnlyOurs,
            "MarkedToKeep" => Promise::KeptStays,
            // The sync engine's last look at the fleet still saves the object, but its old owner never lets go.
            "Handover" => Promise::Converges,
            "MassDeletion" => Promise::SuspectIsNotWritten,
            "GuardLoosened" => Promise::GuardStaysTight,
            "NoCauseInSource" => Promise::Approved("it has no cause"),
            "FleetWide" => Promise::Approved("its commit is fleet-wide"),
            "Irreplaceable" => Promise::Approved("it is irreplaceable"),
            "NeedsConfirmation" => Promise::Approved("it asks for confirmation"),
            "InTheWay" => Promise::Approved("its successor does not exist"),
            "SiblingNotRendered" => Promise::Approved("it is moving to a broken Application"),
            _ => panic!("the oracle knows no promise that needs {name}"),
        };
        let rules = RULES.iter().filter(|rule| rule.0 != name).copied().collect();
        assert_breaks(&Guard { rules, ..Guard::whole() }, promise, name);
    }
}

#[test]
fn a_promise_breaks_without_either_half_of_the_in_use_rule() {
    assert_breaks(&Guard { sees_users: false, ..Guard::whole() }, Promise::UsedStays, "users");
    assert_breaks(&Guard { sees_cron_jobs: false, ..Guard::whole() }, Promise::UsedStays, "CronJobs");
}
