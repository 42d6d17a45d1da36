//! Runs the charts in `cases/*.txt`. Helm supplies the expected objects, so a case holds only its input:
//!
//! ```text
//! ! refuses: TEXT         both must refuse, and our message must contain this; otherwise both must render
//! ! params: JSON          our parameters
//! ! flags: FLAGS          what matches them for `helm template`
//! -- templates/a.yaml     files. There is a `Chart.yaml` unless the case has one
//! ```

use holdfast_test_inputs::{Case, cases};

use crate::compare;

macro_rules! archives {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            run(include_str!(concat!("cases/", stringify!($name), ".txt")));
        }
    )*};
}

archives!(files, output, params, schemas, subcharts);

fn run(archive: &str) {
    let cases = cases(archive);
    assert!(!cases.is_empty());
    let faults: Vec<_> =
        cases.iter().filter_map(|case| Some(format!("{}: {}", case.name, check(case).err()?))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn check(case: &Case) -> Result<(), String> {
    let given = |key| case.given(key).next();
    let mut files = compare::chart(&[]);
    files.extend(case.files(None));
    let ours = compare::ours(&compare::host(&files), given("params").unwrap_or("{}"));
    let theirs = compare::theirs(&files, &given("flags").unwrap_or("").split_whitespace().collect::<Vec<_>>());
    match (ours, theirs, given("refuses")) {
        (Ok(ours), Ok(theirs), None) if ours == theirs && !ours.is_empty() => Ok(()),
        (Err(ours), Err(_), Some(expected)) if ours.contains(expected) => Ok(()),
        (ours, theirs, _) => {
            let show = |outcome: compare::Outcome| {
                outcome.map_or_else(|why| why, |objects| serde_json::Value::from(objects).to_string())
            };
            Err(format!("\n  ours:   {}\n  helm's: {}", show(ours), show(theirs)))
        }
    }
}
