//! Listing a large fleet, beside `kubectl get`.

use std::process::Command;

use holdfast_api::HOME;
use holdfast_test_support::{ControlPlane, fill_with_applications, stdout_of};

use crate::timing::{Table, interleave, time_process};

const RUNS: usize = 5;

pub fn run(table: &mut Table) {
    // An unoptimised build can only show that the benchmark works.
    let apps = if cfg!(debug_assertions) { 100 } else { 5_000 };
    let plane = ControlPlane::start();
    fill_with_applications(&plane, apps);

    // With a text that is printed once for each Application.
    for (case, flags, each) in [("as a table", &[][..], "\napp-"), ("as JSON", &["-o", "json"], "\"uid\"")] {
        let mut ours = Command::new(env!("CARGO_BIN_EXE_holdfast"));
        ours.env("KUBECONFIG", plane.kubeconfig()).arg("get").args(flags);
        let mut peer = plane.kubectl();
        peer.args(["get", "hfapp", "-n", HOME]).args(flags);
        for command in [&mut ours, &mut peer] {
            assert_eq!(stdout_of(command).matches(each).count(), apps, "{command:?}");
        }
        let times = interleave(RUNS, || time_process(&mut ours), || time_process(&mut peer));
        table.faster(&format!("{apps} Applications {case}"), "kubectl get", times, Some(1.0));
    }
}
