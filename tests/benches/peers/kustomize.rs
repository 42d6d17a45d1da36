//! `holdfast render --no-cache` beside `kustomize build`, whole process against whole process.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use holdfast_test_support::{Case, kustomize_cases};
use tempfile::TempDir;

use crate::{
    render::peak_mebibytes,
    timing::{Table, interleave, show, time_process},
};

const RUNS: usize = 5;
const PEER: &str = "kustomize build";

/// Five objects, with the generated one, and three references. `@` is the copy's number.
const APP: &str = "\
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app-@}}
---
{apiVersion: v1, kind: Service, metadata: {name: app-@}, spec: {ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: app-@}
spec: {defaultBackend: {service: {name: app-@, port: {number: 80}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-@}
spec:
  template:
    spec:
      serviceAccountName: app-@
      containers: [{name: app, image: app, envFrom: [{configMapRef: {name: app-@}}]}]
---
";
const GENERATOR: &str = "- {name: app-@, literals: [id=@]}\n";
const PATCHES: &str = "\
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: app-@}
    spec: {template: {spec: {containers: [{name: app, env: [{name: ID, value: '@'}]}]}}}
- {target: {kind: Service, name: app-@}, patch: '- {op: add, path: /spec/type, value: NodePort}'}
";

pub fn run(table: &mut Table) {
    let cache = TempDir::new().unwrap();
    match kustomize_cases() {
        Some(cases) => corpus(table, &cases, cache.path()),
        None => println!("skipped the corpus: HOLDFAST_CORPUS is not set"),
    }
    growth(table, cache.path());
}

fn holdfast(case: &Case, cache: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    command.env("HOLDFAST_CACHE_DIR", cache).stderr(Stdio::null());
    command.args(["render", "--no-cache", "--root"]).args([&case.root, &case.folder]);
    command
}

fn kustomize(case: &Case) -> Command {
    let mut command = Command::new("kustomize");
    command.arg("build").arg(&case.folder).stderr(Stdio::null());
    command
}

fn compare(case: &Case, cache: &Path) -> [Duration; 2] {
    interleave(RUNS, || time_process(&mut holdfast(case, cache)), || time_process(&mut kustomize(case)))
}

fn corpus(table: &mut Table, cases: &[Case], cache: &Path) {
    let mut timed: Vec<_> = cases.iter().map(|case| (compare(case, cache), case)).collect();
    timed.sort_by(|(a, _), (b, _)| a[1].div_duration_f64(a[0]).total_cmp(&b[1].div_duration_f64(b[0])));
    let all: Vec<_> = timed.iter().map(|(times, _)| *times).collect();
    let long: Vec<_> = timed.iter().filter(|([_, peer], _)| *peer > Duration::from_millis(100)).collect();
    let long_times: Vec<_> = long.iter().map(|(times, _)| *times).collect();

    table.faster(&format!("geometric mean of {} cases", all.len()), PEER, geometric_mean(&all), Some(5.0));
    table.faster("  the case with the least gain", PEER, all[0], Some(1.0));
    println!("    {}", timed[0].1.name);
    if let Some((least, case)) = long.first() {
        let title = format!("geometric mean of the {} cases over 100 ms", long.len());
        table.faster(&title, PEER, geometric_mean(&long_times), Some(10.0));
        table.faster("  the case with the least gain", PEER, *least, Some(10.0));
        println!("    {}", case.name);
    }

    timed.sort_by_key(|([_, peer], _)| std::cmp::Reverse(*peer));
    for ((times, case), rank) in timed.iter().zip(1..=3) {
        table.faster(&format!("longest case {rank}"), PEER, *times, None);
        println!("    {}", case.name);
        let [ours, peer] = [holdfast(case, cache), kustomize(case)].map(peak_mebibytes);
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

fn geometric_mean(times: &[[Duration; 2]]) -> [Duration; 2] {
    [0, 1].map(|side| {
        let logs = times.iter().map(|pair| pair[side].as_secs_f64().ln());
        Duration::from_secs_f64((logs.sum::<f64>() / times.len() as f64).exp())
    })
}

/// Ten times the input may cost ten times as much, and a quarter more for noise and the processor's caches.
fn growth(table: &mut Table, cache: &Path) {
    let scratch = TempDir::new().unwrap();
    let [small, large, huge] = [500, 5_000, 50_000].map(|objects| overlay(scratch.path(), objects));
    table.faster("500 objects, 200 patches, 300 references", PEER, compare(&small, cache), None);
    for (case, tenth) in [(&large, &small), (&huge, &large)] {
        let time = |case| time_process(&mut holdfast(case, cache));
        let [ours, tenth] = interleave(RUNS, || time(case), || time(tenth));
        let ratio = ours.div_duration_f64(tenth);
        let verdict = ("<= 12.5x".to_owned(), ratio <= 12.5);
        table.row(&case.name, &show(ours), &format!("{} for a tenth", show(tenth)), Some(ratio), Some(verdict));
    }
}

fn overlay(scratch: &Path, objects: usize) -> Case {
    let copies = |text: &str| String::from_iter((0..objects / 5).map(|copy| text.replace('@', &copy.to_string())));
    let fields = "namePrefix: prod-\nnamespace: prod\ncommonLabels: {env: prod}\nimages: [{name: app, newTag: v2}]";
    let root = scratch.join(objects.to_string());
    for (path, text) in [
        ("base/all.yaml", copies(APP)),
        ("base/kustomization.yaml", format!("resources: [all.yaml]\nconfigMapGenerator:\n{}", copies(GENERATOR))),
        ("prod/kustomization.yaml", format!("resources: [../base]\n{fields}\npatches:\n{}", copies(PATCHES))),
    ] {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    }
    Case { name: format!("the same with {objects} objects"), folder: root.join("prod"), root }
}
