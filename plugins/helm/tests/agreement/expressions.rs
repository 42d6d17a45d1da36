//! Runs each line of `expressions/*.txt` as a template. Helm supplies the expected text, in one run for a file.
//! A line that starts with `! ` must fail in both. Lines that start with `#` are comments.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::compare::{self, Files, Outcome};

const VALUES: &str = include_str!("expressions/values.yaml");

macro_rules! tables {
    ($($name:ident),*) => {
        const TABLES: &[&str] = &[$(include_str!(concat!("expressions/", stringify!($name), ".txt"))),*];
        $(
            #[test]
            fn $name() {
                run(include_str!(concat!("expressions/", stringify!($name), ".txt")));
            }
        )*
    };
}

tables!(collections, crypto, dates, encoding, language, numbers, strings);

#[test]
fn every_function_has_a_case() {
    let lines = TABLES.iter().flat_map(|table| table.lines()).filter(|line| !line.starts_with('#'));
    let words: Vec<_> = lines.flat_map(|line| line.split([' ', '(', ')'])).collect();
    let untested: Vec<_> = holdfast_plugin_helm::function_names().filter(|name| !words.contains(name)).collect();
    assert_eq!(untested, [""; 0]);
}

fn run(table: &str) {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (failing, working): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("! "));
    let mut faults = differences(&working);
    for line in failing {
        let files = chart(&[&line[2..]]);
        match (compare::ours(&compare::host(&files), "{}"), compare::theirs(&files, &[])) {
            (Err(_), Err(_)) => {}
            (ours, theirs) => {
                faults.push(format!("{line}\n  ours:   {:?}\n  helm's: {:?}", texts(ours), texts(theirs)))
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The templates whose text is not Helm's.
pub fn differences(templates: &[impl AsRef<str>]) -> Vec<String> {
    let files = chart(templates);
    let theirs = texts(compare::theirs(&files, &[])).unwrap_or_else(|why| panic!("{why}"));
    let ours = texts(compare::ours(&compare::host(&files), "{}")).unwrap_or_else(|why| panic!("{why}"));
    assert_eq!((ours.len(), theirs.len()), (templates.len(), templates.len()));
    let differing = templates.iter().zip(ours.iter().zip(&theirs)).filter(|(_, (ours, theirs))| ours != theirs);
    differing
        .map(|(template, (ours, theirs))| format!("{}\n  ours:   {ours}\n  helm's: {theirs}", template.as_ref()))
        .collect()
}

/// Each template is on the line of its number, so that an error tells which it is.
fn chart(templates: &[impl AsRef<str>]) -> Files {
    let define = |(template, number): (&_, _)| {
        format!("{{{{ define \"{number}\" }}}}{}{{{{ end }}}}\n", AsRef::<str>::as_ref(template))
    };
    let definitions: String = templates.iter().zip(1..).map(define).collect();
    let texts: String =
        (1..=templates.len()).map(|number| format!("- \"{{{{ include \"{number}\" . | b64enc }}}}\"\n")).collect();
    compare::chart(&[
        ("values.yaml", VALUES),
        ("templates/_cases.tpl", &definitions),
        ("templates/_helpers.tpl", r#"{{ define "greet" }}hi {{ . }}{{ end }}{{ define "field" }}{{ .a.b }}{{ end }}"#),
        ("templates/all.yaml", &format!("kind: Texts\ntexts:\n{texts}")),
    ])
}

fn texts(outcome: Outcome) -> Result<Vec<String>, String> {
    let decode =
        |text: &serde_json::Value| BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap().escape_ascii().to_string();
    Ok(outcome?[0]["texts"].as_array().unwrap().iter().map(decode).collect())
}
