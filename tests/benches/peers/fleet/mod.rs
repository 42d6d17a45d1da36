//! A fleet of 1,000 Applications on a real control plane, and how it grows to 10,000.

mod commands;
mod platform;
mod site;

use std::{thread, time::Duration};

use holdfast_api::{HOME, REQUEST_ANNOTATION};
use holdfast_test_support::{Request, until};
use serde_json::json;

use self::site::{Site, cpu_time, in_parallel};
use crate::timing::{Table, median, show, time};

const APPS: usize = 1000;
const UNMANAGED: usize = 100_000;
const COMMITS: usize = 500;

/// One turn of the default interval.
const IDLE: Duration = Duration::from_secs(60);

/// Resident memory that has grown by no more than this counts as unmoved.
const UNMOVED: f64 = 1.1;

pub fn run(table: &mut Table) {
    let mut small = Site::new(10);
    small.first_sync();
    let (at_ten, ..) = one_file_commits(&mut small);
    drop(small);

    let mut site = Site::new(APPS);
    first_sync(table, &mut site);
    let memory = site.settled_mib();
    show_memory(table, &site, memory, 100);
    change_all(table, &mut site);

    let (at_thousand, fetches, renders) = one_file_commits(&mut site);
    table.at_most("webhook to live object, for one file", "at 10 apps", [at_thousand, at_ten], 2.0);
    table.count("fetches for each such commit", fetches, 1.0);
    table.count("plugin runs for each", renders, 1.0);
    idle(table, &site);
    restart(table, &mut site);
}

/// The rows that take minutes: 500 commits, and 100,000 objects that are not ours.
pub fn run_memory(table: &mut Table) {
    let mut site = Site::new(APPS);
    site.first_sync();
    let commit = |site: &mut Site, turn: usize| {
        let number = turn * 7 % APPS;
        // A refresh, since webhooks are followed at most once a second.
        let refresh = json!({"id": turn.to_string(), "action": "refresh"}).to_string();
        let refresh = json!({"metadata": {"annotations": {REQUEST_ANNOTATION: refresh}}});
        site.change_one(number, &format!("c{turn}"), |site| {
            site.scene.plane().patch("test", "Application", HOME, &platform::name(number), &refresh);
            || ()
        });
    };
    let mut unmoved = |case: &str, [now, before]: [u64; 2]| {
        let ratio = now as f64 / before as f64;
        let verdict = Some((format!("<= {UNMOVED}x"), ratio <= UNMOVED));
        table.row(case, &format!("{now} MiB"), &format!("{before} MiB before"), Some(ratio), verdict);
    };
    let before = site.settled_mib();
    (0..COMMITS).for_each(|turn| commit(&mut site, turn));
    let after = site.settled_mib();
    unmoved("resident with 1,000 apps, after 500 commits", [after, before]);

    let config_map = |at| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("c{at}"), "namespace": "team-0"}});
    site.apply((0..UNMANAGED).map(config_map).collect());
    unmoved("and then among 100,000 unmanaged ConfigMaps", [site.settled_mib(), after]);
}

pub fn run_growth(table: &mut Table) {
    let mut per_app = Vec::new();
    for (apps, most_mib) in [(APPS, 100), (APPS * 10, 500)] {
        let mut site = Site::new(apps);
        let took = site.first_sync();
        table.row(&format!("first sync of {apps} apps"), &show(took), "", None, None);
        show_memory(table, &site, site.settled_mib(), most_mib);
        per_app.push(took / apps as u32);
        commands::run(table, &site);
        let took = site.change_one(1, "one", Site::webhook);
        table.row("webhook to live object, for one file", &show(took), "", None, None);
        let (held, webhook) = (platform::drop_ingress_from_base(&site.origin, apps), site.webhook());
        site.commit = site.origin.commit();
        let took = site.until(held, |status| status["hold"].is_object(), |_| webhook());
        table.row(&format!("a slip in the base, until {held} apps are held"), &show(took), "", None, None);
    }
    table.at_most("first sync, for each of 10,000 apps", "at 1,000", [per_app[1], per_app[0]], 1.5);
}

fn show_memory(table: &mut Table, site: &Site, resident: u64, most: u64) {
    let (case, private) = (format!("resident with {} apps", site.apps), site.controller().private_mib());
    let verdict = Some((format!("<= {most}"), resident <= most));
    table.row(&case, &format!("{resident} MiB"), &format!("{private} MiB of it private"), None, verdict);
}

fn requests_since(site: &Site, mark: u64) -> Vec<Request> {
    site.scene.plane().requests_since(mark).into_iter().filter(|request| request.verb != "watch").collect()
}

fn first_sync(table: &mut Table, site: &mut Site) {
    site.make_namespaces("bare");
    site.await_quiet();
    let ceiling = site.apply((0..APPS).flat_map(|number| platform::manifests("bare", number, "v0")).collect());
    let mark = site.scene.plane().audit_mark();
    table.at_most("first sync of 1,000 apps", "bare client", [site.first_sync(), ceiling], 3.5);
    site.await_quiet();
    let per_app = requests_since(site, mark).len() as f64 / APPS as f64;
    table.count("requests for each app of 4 objects", per_app, (2 * platform::OBJECTS_PER_APP + 5) as f64);
}

fn change_all(table: &mut Table, site: &mut Site) {
    site.commit_tag(0..APPS, "all");
    let (mark, webhook) = (site.scene.plane().audit_mark(), site.webhook());
    let ours = site.until_all_synced(|_| webhook());
    site.await_quiet();
    let requests = requests_since(site, mark).len();

    // With the controller away, the bare client writes statuses as large as the real ones.
    site.scene.controller = None;
    let (plane, mut work) = (site.scene.plane(), Vec::new());
    for (number, mut application) in plane.list("Application", HOME).into_iter().enumerate() {
        application["status"]["sync"]["revision"] = "0".repeat(40).into();
        let deployment = platform::manifests("bare", number, "all").remove(0);
        work.push((deployment, format!("{}/status", platform::name(number)), json!({"status": application["status"]})));
    }
    let ceiling = time(|| {
        in_parallel(&work, |(deployment, name, status)| {
            plane.put(deployment);
            plane.patch("holdfast", "Application", HOME, name, status);
        })
    });
    table.at_most("a commit that changes a Deployment in each", "bare client", [ours, ceiling], 3.0);
    table.row("requests for each app", &format!("{:.1}", requests as f64 / APPS as f64), "2 bare client", None, None);
    site.first_sync();
}

/// The median time, and the fetches and plugin runs for each commit once every status has followed it.
fn one_file_commits(site: &mut Site) -> (Duration, f64, f64) {
    const TURNS: usize = 9;
    let counts = |site: &Site| ["fetched", "ran plugin"].map(|message| site.scene.logged(message).len());
    let before = counts(site);
    let turn = |turn: usize| {
        site.await_quiet();
        let took = site.change_one(turn * 7 % site.apps, &format!("one-{turn}"), Site::webhook);
        until("every status to follow", || {
            site.await_quiet();
            let all = site.scene.plane().list("Application", HOME);
            all.iter().all(|it| it["status"]["sync"]["revision"] == site.commit).then_some(())
        });
        took
    };
    let took = median((0..TURNS).map(turn).collect());
    let [fetches, renders] = [0, 1].map(|at| (counts(site)[at] - before[at]) as f64 / TURNS as f64);
    (took, fetches, renders)
}

fn idle(table: &mut Table, site: &Site) {
    site.await_quiet();
    let (mark, pid) = (site.scene.plane().audit_mark(), site.controller().pid().to_string());
    let before = cpu_time(&pid);
    thread::sleep(IDLE);
    table.count("idle for a minute: % of a core", (cpu_time(&pid) - before).div_duration_f64(IDLE) * 100.0, 1.0);
    table.count("requests but watches and leases", requests_since(site, mark).len() as f64, 0.0);
}

fn restart(table: &mut Table, site: &mut Site) {
    site.scene.controller = None;
    let number = APPS - 1;
    let (namespace, name) = (platform::namespace("team", number), platform::name(number));
    site.scene.plane().patch("meddler", "ConfigMap", &namespace, &name, &json!({"data": {"LOG_LEVEL": "debug"}}));
    let (mark, mut changes) =
        (site.scene.plane().audit_mark(), site.scene.plane().watch("ConfigMap", &namespace, &name));
    let took = time(|| {
        site.scene.start_controller();
        changes.find(|it| it["data"]["LOG_LEVEL"] == "info").expect("it is repaired")
    });
    table.row("restart, until drift made meanwhile is repaired", &show(took), "", None, None);
    site.await_quiet();
    let writes = requests_since(site, mark).into_iter().filter(|it| it.writes_managed_object() && it.name != name);
    table.count("writes to other managed objects", writes.count() as f64, 0.0);
    table.count("plugin runs", site.controller().metric("holdfast_plugin_runs_total"), 0.0);
}
