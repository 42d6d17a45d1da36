//! Random documents decrypt as they do with sops, and no single change to one gets through.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::{kustomized::assert_agrees, tools::Keys};

const PIECES: [&str; 26] = [
    "a",
    "word",
    "yes",
    "null",
    "1",
    "0x",
    ".5",
    "e3",
    " ",
    ": ",
    ":",
    " #",
    "-",
    "'",
    "\"",
    "\\",
    "\n",
    "\t",
    "é",
    "😀",
    "[",
    "*",
    "2001-01-01",
    "12:30",
    "\u{1}",
    "<&>",
];

fn value(rng: &mut Rng, depth: usize) -> Json {
    match rng.usize(..if depth < 3 { 9 } else { 7 }) {
        0 => json!(rng.i64(..) >> rng.u32(..64)),
        1 => json!(f64::from(rng.i32(..)) / 64.0),
        2 => json!([Some(true), Some(false), None][rng.usize(..3)]),
        // Sops itself garbles some strings that start with white space and span lines.
        3..7 => json!((0..rng.usize(..4)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect::<String>().trim_start()),
        7 => (0..rng.usize(..5)).map(|_| value(rng, depth + 1)).collect(),
        _ => map(rng, depth + 1, 4),
    }
}

fn map(rng: &mut Rng, depth: usize, size: usize) -> Json {
    let key = |rng: &mut Rng, at| format!("k{at}{}", ["", "", "", "_unencrypted"][rng.usize(..4)]);
    (0..size).map(|at| (key(rng, at), value(rng, depth))).collect()
}

#[test]
fn documents_decrypt_as_objects_and_as_files() {
    let keys = Keys::new();
    for seed in 0..6 {
        let name = ["a.yaml", "a.yaml", "a.json"][seed % 3];
        let encrypted = keys.encrypt(name, map(&mut Rng::with_seed(seed as u64), 0, 60).to_string(), &[]);
        assert_eq!(keys.render(name, &encrypted), Ok(keys.expected(name, &encrypted)), "seed {seed}");
        if name == "a.yaml" {
            assert_agrees(&keys, "configMapGenerator: [{name: a, files: [a.yaml]}]", &[(name, encrypted)]);
        }
    }
}

#[test]
fn a_change_to_any_value_is_refused() {
    let (keys, mut rng) = (Keys::new(), Rng::with_seed(1));
    let good = keys.encrypt("a.yaml", map(&mut rng, 0, 20).to_string(), &[]);
    assert_eq!(keys.render("a.yaml", &good), Ok(keys.expected("a.yaml", &good)));
    let lines: Vec<_> = good.lines().map(str::to_owned).collect();
    let encrypted: Vec<_> = (0..lines.len()).filter(|&at| lines[at].contains("ENC[")).collect();
    for _ in 0..60 {
        let (mut bad, pick) = (lines.clone(), rng.usize(..encrypted.len()));
        let (at, other) = (encrypted[pick], encrypted[(pick + rng.usize(1..encrypted.len())) % encrypted.len()]);
        let start = |line: usize| lines[line].find("ENC[").unwrap();
        let column = rng.usize(start(at)..lines[at].find(",type:").unwrap());
        match rng.usize(..4) {
            0 => bad[at].replace_range(column..=column, if &lines[at][column..=column] == "A" { "B" } else { "A" }),
            1 => bad[at].truncate(column),
            2 => bad[at].replace_range(start(at).., &lines[other][start(other)..]),
            _ => drop(bad.remove(at)),
        }
        let fault = keys.render("a.yaml", &bad.join("\n")).expect_err(&lines[at]);
        assert!(fault.starts_with("app/a.yaml:"), "{fault}");
    }
}
