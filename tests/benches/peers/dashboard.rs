//! The dashboard of a large fleet in Chromium, beside `kubectl get`. `HOLDFAST_BENCH_APPS` sets its size.

use std::{env, time::Duration};

use holdfast_api::HOME;
use holdfast_test_support::{Browser, ControlPlane, Dashboard, fill_with_applications};

use crate::timing::{Table, interleave, median, show, time, time_process};

const RUNS: usize = 5;

/// Gives the time from the start of the navigation until after the frame that has the view's content.
const STOPWATCH: &str = "
window.drawn = new Promise((resolve) => {
  new MutationObserver((_, observer) => {
    if (!document.querySelector('#rows .row, .tree .node, #held td')) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  }).observe(document, { childList: true, subtree: true });
});";

pub fn run(table: &mut Table) {
    let Some(browser) = Browser::start() else {
        return println!("*** SKIPPED *** needs chromium and chromedriver on PATH");
    };
    let apps = env::var("HOLDFAST_BENCH_APPS").map(|count| count.parse().ok().filter(|count| *count > 3));
    let apps = apps.unwrap_or(Some(5_000)).expect("HOLDFAST_BENCH_APPS is a number over 3");
    let plane = ControlPlane::start();
    fill_with_applications(&plane, apps);

    browser.on_each_page(STOPWATCH);
    let navigate = |url: &str| {
        browser.open(url);
        Duration::from_secs_f64(browser.eval("drawn").as_f64().expect("it is in milliseconds") / 1e3)
    };
    let has_all = || assert_eq!(browser.eval("document.querySelector('.fleet').ariaRowCount - 1"), apps);
    let start = || Dashboard::start(env!("CARGO_BIN_EXE_holdfast").as_ref(), &plane.kubeconfig(), plane.dir(), &[]);
    let kubectl = || time_process(plane.kubectl().args(["get", "hfapp", "-n", HOME]));

    let mut ui = start();
    let link = ui.link();
    let (site, _) = link.split_once("/#").expect("the code is in the fragment");
    navigate(&link);
    let listed = || {
        let taken = navigate(site);
        has_all();
        taken
    };
    let times = interleave(RUNS, listed, kubectl);
    table.faster(&format!("fleet of {apps}, the server having listed it"), "kubectl get", times, Some(1.0));

    for (view, path) in [("an Application", "apps"), ("a hold", "holds")] {
        let times = (0..RUNS).map(|_| navigate(&format!("{site}/{path}/{HOME}/app-0003")));
        table.row(&format!("{view} of that fleet"), &show(median(times.collect())), "", None, None);
    }
    drop(ui);

    let from_nothing = || {
        let mut ui = None;
        let taken = time(|| navigate(&ui.insert(start()).link()));
        has_all();
        browser.open("about:blank");
        taken
    };
    let times = interleave(RUNS, from_nothing, kubectl);
    table.faster(&format!("fleet of {apps}, from the start of holdfast ui"), "kubectl get", times, None);
}
