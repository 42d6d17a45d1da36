//! How every group measures and reports.

use std::{
    hint::black_box,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

/// How long `work` takes. What it returns is dropped after the clock stops.
pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    let _result = black_box(work());
    started.elapsed()
}

/// From spawn to exit, with the output discarded. The command must succeed.
pub fn time_process(command: &mut Command) -> Duration {
    command.stdout(Stdio::null());
    time(|| assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed; use ./dev bench"))
}

/// The median of each side over `runs` turns, after one turn to warm up. They alternate, so that other load on
/// the machine slows both. Each side times itself, which keeps its set-up out of the figure.
pub fn interleave(
    runs: usize,
    mut ours: impl FnMut() -> Duration,
    mut peer: impl FnMut() -> Duration,
) -> [Duration; 2] {
    let (ours, peer) = (0..=runs).map(|_| (ours(), peer())).skip(1).unzip();
    [median(ours), median(peer)]
}

pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort_unstable();
    samples[samples.len() / 2]
}

/// Three significant digits.
pub fn show(duration: Duration) -> String {
    let (value, unit) = match duration.as_secs_f64() {
        seconds if seconds < 1e-3 => (seconds * 1e6, "µs"),
        seconds if seconds < 1.0 => (seconds * 1e3, "ms"),
        seconds => (seconds, "s"),
    };
    format!("{value:.0$} {unit}", usize::from(value < 100.0) + usize::from(value < 10.0))
}

/// Prints each row as soon as it is measured.
pub struct Table {
    all_met: bool,
}

impl Table {
    pub fn new(group: &str) -> Self {
        println!();
        line([group, "holdfast", "beside", "ratio", "target", ""]);
        Self { all_met: true }
    }

    /// Holdfast against a peer. `target` is how many times as fast it should be.
    pub fn faster(&mut self, case: &str, peer_name: &str, [ours, peer]: [Duration; 2], target: Option<f64>) {
        let ratio = peer.div_duration_f64(ours);
        let verdict = target.map(|target| (format!(">= {target}x"), ratio >= target));
        self.row(case, &show(ours), &format!("{} {peer_name}", show(peer)), Some(ratio), verdict);
    }

    /// Holdfast against a yardstick. `most` is how many times as long it may take.
    pub fn at_most(&mut self, case: &str, yardstick: &str, [ours, other]: [Duration; 2], most: f64) {
        let ratio = ours.div_duration_f64(other);
        let verdict = Some((format!("<= {most}x"), ratio <= most));
        self.row(case, &show(ours), &format!("{} {yardstick}", show(other)), Some(ratio), verdict);
    }

    pub fn count(&mut self, case: &str, count: f64, most: f64) {
        self.row(case, &format!("{count:.2}"), "", None, Some((format!("<= {most}"), count <= most)));
    }

    /// Any other figure. `verdict` is the target in words, and whether it was met.
    pub fn row(&mut self, case: &str, ours: &str, beside: &str, ratio: Option<f64>, verdict: Option<(String, bool)>) {
        let ratio = ratio.map(|ratio| format!("{ratio:.1}x")).unwrap_or_default();
        let (target, met) = verdict.unzip();
        self.all_met &= met != Some(false);
        let met = met.map_or("", |met| if met { "met" } else { "MISSED" });
        line([case, ours, beside, &ratio, &target.unwrap_or_default(), met]);
    }

    pub fn all_met(&self) -> bool {
        self.all_met
    }
}

fn line([case, ours, beside, ratio, target, met]: [&str; 6]) {
    println!("{}", format!("{case:<52} {ours:>10}  {beside:<26} {ratio:>8}  {target:<9} {met}").trim_end());
}
