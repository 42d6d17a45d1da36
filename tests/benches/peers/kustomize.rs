//! The kustomize plugin beside `kustomize build`.

use std::{fs, path::Path, time::Duration};

use holdfast_test_support::{Case, cases};
use tempfile::TempDir;

use crate::{
    corpus::{RUNS, commands, compare, longest, summarise},
    timing::{Table, interleave, show, time_process},
};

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
    match cases("kustomize") {
        Some(cases) => corpus(table, &cases, cache.path()),
        None => println!("skipped the corpus: HOLDFAST_CORPUS is not set"),
    }
    growth(table, cache.path());
}

fn corpus(table: &mut Table, cases: &[Case], cache: &Path) {
    let mut timed: Vec<_> = cases.iter().map(|case| (compare(case, cache), case)).collect();
    summarise(table, "cases", PEER, &timed, [Some(5.0), Some(1.0)]);
    let long: Vec<_> = timed.iter().filter(|([_, peer], _)| *peer > Duration::from_millis(100)).copied().collect();
    summarise(table, "cases over 100 ms", PEER, &long, [Some(10.0); 2]);
    longest(table, PEER, &mut timed, cache);
}

/// Ten times the input may cost ten times as much, and a quarter more for noise and the processor's caches.
fn growth(table: &mut Table, cache: &Path) {
    let scratch = TempDir::new().unwrap();
    let [small, large, huge] = [500, 5_000, 50_000].map(|objects| overlay(scratch.path(), objects));
    table.faster("500 objects, 200 patches, 300 references", PEER, compare(&small, cache), None);
    for (case, tenth) in [(&large, &small), (&huge, &large)] {
        let time = |case| time_process(&mut commands(case, cache)[0]);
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
    Case { name: format!("the same with {objects} objects"), folder: root.join("prod"), root, ..Case::default() }
}
