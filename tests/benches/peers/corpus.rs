//! `holdfast render --no-cache` beside the real tool, whole process against whole process.

use std::{
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use holdfast_test_support::Case;

use crate::{
    render::peak_mebibytes,
    timing::{Table, interleave, time_process},
};

pub const RUNS: usize = 5;

/// Ours, then the peer's.
pub type Timed<'a> = ([Duration; 2], &'a Case);

pub fn commands(case: &Case, cache: &Path) -> [Command; 2] {
    [case.holdfast(env!("CARGO_BIN_EXE_holdfast"), cache), case.real_tool()].map(|mut command| {
        command.stderr(Stdio::null());
        command
    })
}

pub fn compare(case: &Case, cache: &Path) -> [Duration; 2] {
    let [mut ours, mut peer] = commands(case, cache);
    interleave(RUNS, || time_process(&mut ours), || time_process(&mut peer))
}

/// A row for the geometric mean and one for the least gain, each with its target.
pub fn summarise(table: &mut Table, title: &str, peer: &str, timed: &[Timed], targets: [Option<f64>; 2]) {
    let gain = |([ours, peer], _): &&Timed| peer.div_duration_f64(*ours);
    let Some((least, case)) = timed.iter().min_by(|a, b| gain(a).total_cmp(&gain(b))) else { return };
    let mean = [0, 1].map(|side| {
        let logs = timed.iter().map(|(times, _)| times[side].as_secs_f64().ln());
        Duration::from_secs_f64((logs.sum::<f64>() / timed.len() as f64).exp())
    });
    table.faster(&format!("geometric mean of {} {title}", timed.len()), peer, mean, targets[0]);
    table.faster("  the case with the least gain", peer, *least, targets[1]);
    println!("    {}", case.name);
}

/// The time and the peak memory of the three that take the peer longest.
pub fn longest(table: &mut Table, peer: &str, timed: &mut [Timed], cache: &Path) {
    timed.sort_by_key(|([_, peer], _)| std::cmp::Reverse(*peer));
    for ((times, case), rank) in timed.iter().zip(1..=3) {
        table.faster(&format!("longest case {rank}"), peer, *times, None);
        println!("    {}", case.name);
        let [ours, peer] = commands(case, cache).map(peak_mebibytes);
        let verdict = ("> 1x".to_owned(), ours < peer);
        table.row(
            "  peak memory",
            &format!("{ours:.1} MiB"),
            &format!("{peer:.1} MiB"),
            Some(peer / ours),
            Some(verdict),
        );
    }
}
