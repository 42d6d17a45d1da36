//! What holds for any text. The helm plugin's tests compare the language with Go's.

use crate::{Library, Result, Run, Signature, Templates, Tree, Value, bytes};

/// Has one function, `place`.
struct Places;

impl Library for Places {
    fn find(&self, name: &str) -> Option<u16> {
        (name == "place").then_some(0)
    }

    fn signature(&self, _: u16) -> Signature {
        "a*"
    }

    fn call(&self, _: u16, _: &[Value], run: &mut Run<'_>) -> Result<Value> {
        run.place().map(Value::from)
    }
}

fn run(source: &str, steps: usize) -> Result<String> {
    let mut templates = Templates::default();
    templates.add("main", &Tree::parse("main.tpl", source.to_owned(), &Places)?, true);
    Run::new(&templates, &Places).with_steps(steps).include("main", Value::int(2))
}

#[test]
fn any_text_gives_output_or_an_error_on_one_of_its_lines() {
    let pieces: Vec<_> =
        "{{|{{ |{{- |}}| }}| -}}| |\n|(|)|.|.a|$|$x := |1|-|\"a\"|\"|`|'|é|\\|,|/*|*/|print |place |{{if .}}|{{else}}|\
        {{end}}|{{range .}}|{{break}}|{{define \"a\"}}|{{template \"a\" .}}|{{.}}|{{place}}"
            .split('|')
            .chain(["|"])
            .collect();
    let (mut rng, mut outputs) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let source: String = (0..rng.usize(..10)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        match run(&source, 50) {
            Ok(_) => outputs += 1,
            Err(error) => {
                assert!((1..=source.split('\n').count()).contains(&(error.chain()[0].line as usize)), "{source}")
            }
        }
    }
    assert!(outputs > 1000);
}

#[test]
fn any_bytes_survive_as_text() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let original: Vec<_> =
            (0..rng.usize(..8)).map(|_| *rng.choice(b"a\xf4\x8f\xbf\xbc\xc3\xa9\xff").unwrap()).collect();
        assert_eq!(bytes::of(&bytes::to_text(&original)), original);
        assert_eq!(bytes::into_text(original.clone()), bytes::to_text(&original));
    }
}

#[test]
fn nested_loops_share_one_budget() {
    let source = "{{ range 100 }}{{ range 100 }}{{ end }}{{ end }}";
    assert_eq!(run(source, 11_000).unwrap(), "");
    assert!(run(source, 9000).unwrap_err().message().contains("too many steps"));
}
