//! Seeded random values through the encoders and the formatter, compared with Helm.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::expressions::differences;

fn text(rng: &mut Rng) -> String {
    const PIECES: [&str; 28] = [
        "a",
        "word",
        "Zz",
        "0",
        "1",
        "10",
        " ",
        " ",
        " ",
        "  ",
        "\n",
        "\t",
        ":",
        "#",
        "-",
        ".",
        "_",
        "'",
        "\"",
        "\\",
        "é",
        "{",
        "e",
        "x",
        "true",
        "a rather long run of ordinary words",
        "https://example.com/a/long/path/without/any/spaces",
        "\n\n",
    ];
    let most = [2, 4, 16][rng.usize(..3)];
    (0..rng.usize(..=most)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn value(rng: &mut Rng, depth: usize) -> Json {
    match rng.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => json!(f64::from(rng.i32(-999..999)) * 2f64.powi(rng.i32(-8..40))),
        1 => [json!(null), json!(true), json!(0)][rng.usize(..3)].clone(),
        2..6 => text(rng).into(),
        6 | 7 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (text(rng), value(rng, depth - 1))).collect(),
    }
}

fn assert_agreement(count: usize, mut template: impl FnMut(&mut Rng) -> String) {
    let mut rng = Rng::with_seed(1);
    let faults = differences(&(0..count).map(|_| template(&mut rng)).collect::<Vec<_>>());
    assert!(faults.is_empty(), "{} differ:\n{}", faults.len(), faults[..faults.len().min(8)].join("\n"));
}

#[test]
fn values_are_encoded_as_helm_encodes_them() {
    assert_agreement(1500, |rng| {
        let json = Json::from(json!({"k": value(rng, 3)}).to_string());
        let encoder = ["toYaml", "toYaml", "toYaml | fromYaml | toJson", "toYamlPretty", "toPrettyJson", "toString"]
            [rng.usize(..6)];
        format!("{{{{ fromJson {json} | {encoder} }}}}")
    });
}

#[test]
fn printf_agrees() {
    assert_agreement(1000, |rng| {
        let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
        let spec = [
            pick(&["", "", "-", "+", "0", " "]),
            pick(&["", "", "3", "12"]),
            pick(&["", "", ".0", ".2"]),
            pick(&["v", "s", "d", "f", "g", "e"]),
        ];
        let operand = pick(&[
            "0",
            "-42",
            "1234567",
            "0.5",
            "-2.675",
            "1e6",
            "123456789.0",
            "1e-5",
            "\"héllo\"",
            "true",
            "nil",
            "(list 1 \"a\")",
        ]);
        format!("{{{{ printf \"%{}\" {operand} }}}}", spec.concat())
    });
}

#[test]
fn names_change_style_as_in_sprig() {
    assert_agreement(500, |rng| {
        let name: String = (0..rng.usize(..8)).map(|_| char::from(*rng.choice(b"abABC12_- .").unwrap())).collect();
        format!("{{{{ $n := {name:?} }}}}{{{{ snakecase $n }}}}|{{{{ camelcase $n }}}}|{{{{ title $n }}}}")
    });
}
