//! The helm plugin beside `helm template`.

use std::{fs, path::Path};

use holdfast_test_support::{Case, cases};
use tempfile::TempDir;

use crate::{
    corpus::{compare, longest, summarise},
    timing::Table,
};

const PEER: &str = "helm template";

const HELPERS: &str =
    r#"{{ define "labels" }}{{ dict "chart" .Chart.Name "release" .Release.Name | toYaml }}{{ end }}"#;
const TEMPLATE: &str = r#"{{ range $name, $app := .Values.apps }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "labels" $ | nindent 4 }}
data:
  url: {{ tpl $app.url $ | quote }}
  sum: {{ toJson $app | sha256sum | quote }}
{{ end }}"#;

pub fn run(table: &mut Table) {
    let scratch = TempDir::new().unwrap();
    let cache = &scratch.path().join("cache");
    if let Some(cases) = cases("helm") {
        let timed = cases.iter().map(|case| (compare(case, cache), case));
        let (unstable, mut stable): (Vec<_>, Vec<_>) = timed.partition(|(_, case)| case.is_unstable);
        summarise(table, "stable cases", PEER, &stable, [Some(5.0), Some(2.0)]);
        summarise(table, "cases with generated values", PEER, &unstable, [None; 2]);
        longest(table, PEER, &mut stable, cache);
    } else {
        println!("skipped the corpus: HOLDFAST_CORPUS is not set");
    }
    for objects in [1_000, 10_000] {
        table.faster(
            &format!("{objects} objects from one loop"),
            PEER,
            compare(&chart(scratch.path(), objects), cache),
            None,
        );
    }
}

fn chart(scratch: &Path, objects: usize) -> Case {
    let root = scratch.join(objects.to_string());
    let apps: String =
        (0..objects).map(|app| format!("  app-{app}: {{url: 'https://{app}.{{{{ .Release.Name }}}}'}}\n")).collect();
    fs::create_dir_all(root.join("templates")).unwrap();
    let files = [
        ("Chart.yaml", "{apiVersion: v2, name: many, version: 1.0.0}"),
        ("values.yaml", &format!("apps:\n{apps}")),
        ("templates/_helpers.tpl", HELPERS),
        ("templates/all.yaml", TEMPLATE),
    ];
    files.iter().for_each(|(path, text)| fs::write(root.join(path), text).unwrap());
    Case { folder: root.clone(), root, is_chart: true, ..Case::default() }
}
