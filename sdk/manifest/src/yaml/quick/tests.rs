use std::{env, fs, path::PathBuf};

use crate::{
    Origin,
    packed::Packed,
    yaml::{Dialect, read},
};

const SAMPLE: &str = r#"# A comment.
---
kind: Pod # Another.
"quoted key": 'it''s'
empty:
list:
- a
- - b
  - c: d
    e: [f, "g", {h: i, 'j': [k:1]}, ]
-
  l: {}
map:
  plain: one
    two

    three
  "double": "a\n\"b\" \u00e9 \
    \ c
    é"
  literal: |
    one
      two

    # three
  folded: >-
    one
    two

    three
      four
  kept: |+
    one

  url: http://a.test/#b
---
- -1
"#;

/// Whether the quick reader took the text. If it did, it must agree on every value, quote and line.
fn check(text: &str) -> bool {
    let (dialect, start) = (&Dialect::KUBECTL, &Origin::file("f.yaml"));
    let Some(quick) = super::parse(dialect, start, text) else { return false };
    let full = read::parse_fully(dialect, start, text).unwrap_or_else(|fault| panic!("{fault} in {text:?}"));
    assert_eq!(quick.len(), full.len(), "{text:?}");
    for (quick, full) in quick.iter().zip(&full).map(|(quick, full)| (Packed::new(quick), Packed::new(full))) {
        assert_eq!(quick.text, full.text, "{text:?}");
        assert_eq!(quick.nodes.iter().zip(&full.nodes).find(|(a, b)| a != b), None, "{text:?}");
    }
    true
}

#[test]
fn agrees_with_the_full_parser_on_damaged_text() {
    assert!(check(SAMPLE));
    let pieces = " ¦  ¦\n¦\n\n¦\n  ¦\t¦\r¦:¦: ¦-¦- ¦#¦ #¦'¦\"¦\\¦[¦]¦{¦}¦,¦|¦>¦+¦?¦&a ¦*a¦!¦%¦---¦...¦<<¦~¦é¦\u{85}¦\u{feff}¦\0¦a¦1";
    let copies = holdfast_test_inputs::damaged(SAMPLE.as_bytes(), pieces, 20_000);
    let all = copies.len();
    let taken = copies.filter(|copy| check(&String::from_utf8_lossy(copy))).count();
    assert!(taken > all / 5, "only {taken} were taken");
}

#[test]
fn agrees_with_the_full_parser_on_the_corpus() {
    let Some(corpus) = env::var_os("HOLDFAST_CORPUS") else { return println!("skipped: HOLDFAST_CORPUS is not set") };
    let (mut pending, mut outcomes) = (vec![PathBuf::from(corpus).join("kustomize")], Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "yaml") {
            outcomes.push(check(&fs::read_to_string(path).unwrap()));
        }
    }
    let taken = outcomes.iter().filter(|taken| **taken).count();
    assert!(taken * 10 > outcomes.len() * 9, "only {taken} of {} were taken", outcomes.len());
}
