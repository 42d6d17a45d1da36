//! Runs the charts in `cases/*.txt`. Helm supplies the expected objects, so a case holds only its input:
//!
//! ```text
//! -- values.yaml          files above the first case are in every case
//! === a name
//! ! refuses: TEXT         both must refuse, and our message must contain this; otherwise both must render
//! ! params: JSON          our parameters
//! ! flags: FLAGS          what matches them for `helm template`
//! -- templates/a.yaml     files; `\xNN` is a byte. There is a `Chart.yaml` unless the case has one
//! ```

use crate::compare::{self, Files};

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
    let mut parts = archive.split("\n=== ");
    let shared = format!("\n{}", parts.next().unwrap());
    let cases: Vec<_> = parts.map(|case| case.split_once('\n').unwrap_or((case, ""))).collect();
    assert!(!cases.is_empty());
    let faults: Vec<_> =
        cases.iter().filter_map(|(name, case)| Some(format!("{name}: {}", check(&shared, case).err()?))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn check(shared: &str, case: &str) -> Result<(), String> {
    let given = |name| {
        case.lines()
            .map_while(|line| line.strip_prefix("! ")?.split_once(": "))
            .find(|(key, _)| *key == name)
            .map(|(_, value)| value)
    };
    let mut files = compare::chart(&[]);
    unpack(&format!("{shared}\n{case}").replace("\n! ", "\n-- \n"), &mut files);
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

fn unpack(text: &str, files: &mut Files) {
    for (name, text) in text
        .split("\n-- ")
        .skip(1)
        .map(|file| file.split_once('\n').unwrap_or((file, "")))
        .filter(|(name, _)| !name.is_empty())
    {
        let text = format!("{}\n", text.trim_end_matches('\n'));
        let mut pieces = text.split("\\x");
        let mut bytes = Vec::from(pieces.next().unwrap());
        for piece in pieces {
            bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
            bytes.extend(piece[2..].bytes());
        }
        files.insert(name.to_owned(), bytes);
    }
}
