//! kubectl reads the same values as Holdfast, from the source and from Holdfast's YAML.

use std::process::Command;

use holdfast_test_support::stdout_of;
use serde_json::{Value as Json, json};

use super::project::Project;

const HEAD: &str = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n";

/// Spellings on which readers of YAML disagree.
const PLAIN: &str = "y n yes No ON off ~ null true 0 -0 007 0644 0o17 08 0x1F 0b11 1_000 +1 1.0 1.10 .5 1. 1e3 1E-3 1e+3 \
    12:30 1:2:3 2027-01-02 2027-01-02T03:04:05Z 1.2.3 100m 1Gi 0x 1e -a --flag = 9007199254740993 0.1 1e-7 123456789.125";

const PIECES: [&str; 30] = [
    "",
    " ",
    "\n",
    "\t",
    "\r",
    "a",
    "1",
    "-",
    ":",
    "#",
    "'",
    "\"",
    "\\",
    "---",
    "...",
    "|",
    ">",
    "*",
    "&",
    "!",
    "%",
    "@",
    "<<",
    "?",
    "é",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{1f600}",
    "\u{7f}",
];

fn read_by_kubectl(project: &Project, file: &str) -> Json {
    let mut kubectl = Command::new("kubectl");
    kubectl.current_dir(project.repo.path()).env("HOME", project.repo.path()).env("KUBECONFIG", "/dev/null");
    let text = stdout_of(kubectl.args(["label", "--local", "-f", file, "a=b", "-o", "json"]));
    serde_json::from_str::<Json>(&text).unwrap()["spec"].take()
}

fn read_by_holdfast(project: &Project) -> Json {
    serde_json::from_str::<Json>(&stdout_of(&mut project.command("app -o json"))).unwrap()[0]["spec"].take()
}

#[track_caller]
fn assert_same_items(ours: &Json, theirs: &Json) {
    let (ours, theirs) = (ours.as_array().unwrap(), theirs.as_array().unwrap());
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
}

#[test]
fn on_unquoted_scalars_anchors_and_merges() {
    let project = Project::new();
    let items: String = PLAIN.split_whitespace().map(|text| format!("- {text}\n- '{text}'\n")).collect();
    let maps = "- &base {a: 1, on: 2}\n- {<<: *base, a: 3}\n- {1: [], 2.5: {}, x: }\n- >\n  folded\n  text\n";
    let long_key = "k".repeat(2000);
    project.repo.write("app/a.yaml", format!("{HEAD}spec:\n{items}{maps}- ? {long_key}\n  : {{a: 1}}\n"));
    project.repo.write("printed.yaml", stdout_of(&mut project.command("app")));
    let ours = read_by_holdfast(&project);
    assert_same_items(&ours, &read_by_kubectl(&project, "app/a.yaml"));
    assert_same_items(&ours, &read_by_kubectl(&project, "printed.yaml"));
}

#[test]
fn on_awkward_strings_as_keys_and_values() {
    let (project, mut rng) = (Project::new(), fastrand::Rng::with_seed(1));
    let mut text = || (0..rng.usize(1..6)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect::<String>();
    let items: Json = (0..2000).map(|_| json!({text(): [text(), {"a": text()}]})).collect();
    let object = json!({"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {"name": "a"}, "spec": items});
    // JSON allows a raw DEL and YAML does not. Python and others write a pair of surrogates for an emoji.
    let text = object.to_string().replace('\u{7f}', "\\u007f").replace('\u{1f600}', "\\ud83d\\ude00");
    project.repo.write("app/a.json", text);
    project.repo.write("printed.yaml", stdout_of(&mut project.command("app")));
    assert_same_items(&read_by_holdfast(&project), &items);
    assert_same_items(&read_by_kubectl(&project, "printed.yaml"), &items);
}
