//! Random commits while all around the controller fails. See docs/chaos.md.

mod disk;
mod faults;
mod history;
mod judge;
mod misdeeds;
mod one_fault;
mod proxy;
mod run;
mod stage;

use std::time::Instant;

use self::run::Run;

fn setting<T: std::str::FromStr>(name: &str, default: T) -> T {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not `{text}`"));
    std::env::var(name).map_or(default, parse)
}

#[test]
fn under_faults_nothing_is_deleted_wrongly_or_leaked_and_the_cluster_converges() {
    let (seed, kills, began) = (setting("HOLDFAST_CHAOS_SEED", 1), setting("HOLDFAST_CHAOS_KILLS", 6), Instant::now());
    eprintln!("to replay: HOLDFAST_CHAOS_SEED={seed} HOLDFAST_CHAOS_KILLS={kills} ./dev test --test e2e chaos::");
    let mut run = Run::new(seed);
    run.play(kills);

    let stage = &run.stage;
    eprintln!("--- seed {seed} passed in {} s; {}", began.elapsed().as_secs(), stage.disk.how_it_fills());
    stage.counts.iter().for_each(|(what, count)| eprintln!("{count:6} {what}"));
    eprintln!("{:6} spoiled API request\n{:6} spoiled git request", stage.api.hits(), stage.git.hits());
    assert!(stage.counts["delete"] > 0 && stage.api.hits() > 0, "the run has tested too little");

    misdeeds::are_all_found(&mut run);
}
