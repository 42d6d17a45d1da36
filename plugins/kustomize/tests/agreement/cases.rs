//! Runs the cases in `cases/*.txt`. Kustomize supplies the expected objects, so a case holds only its input:
//!
//! ```text
//! -- shared.yaml          files above the first case are in every case
//! === a name
//! ! refuses: TEXT         both must refuse, and our message must contain this; otherwise both must build
//! ! warns: TEXT           our log must contain this
//! ! params: JSON          our parameters
//! ! edit: ARGUMENTS       what `kustomize edit` does to match them
//! ! flag: FLAG            a flag for `kustomize build`
//! ! first: COMMANDS       for the shell to run in the case's folder
//! resources: [a.yaml]     kustomization.yaml
//! -- a.yaml               more files; `\xNN` is a byte, and `-- NAME -> TARGET` a link
//! ```
//!
//! In a case, `@ROOT@` is its folder, and `@WEB@` a URL on loopback that serves it.

use std::{fs, os::unix::fs::symlink, path::Path};

use crate::{compare, web};

macro_rules! archives {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            run(include_str!(concat!("cases/", stringify!($name), ".txt")));
        }
    )*};
}

archives!(builtins, fields, generators, helm, loading, names, params, patches, remotes, replacements, schemas, yaml);

fn run(archive: &str) {
    let mut parts = archive.split("\n=== ");
    let shared = format!("\n{}", parts.next().unwrap());
    let cases: Vec<_> = parts.map(|case| case.split_once('\n').unwrap()).collect();
    assert!(!cases.is_empty());
    compare::all(&cases, |(name, case)| check(&shared, case).map_err(|why| format!("{name}: {why}")));
}

fn check(shared: &str, case: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let mut case = case.replace("@ROOT@", root.to_str().unwrap());
    if case.contains("@WEB@") {
        case = case.replace("@WEB@", &web::serve(root));
    }
    let directives: Vec<_> = case.lines().map_while(|line| line.strip_prefix("! ")?.split_once(": ")).collect();
    let given = |name| directives.iter().filter(move |(key, _)| *key == name).map(|(_, value)| *value);
    let body: String = case.split_inclusive('\n').skip(directives.len()).collect();
    unpack(root, shared);
    unpack(root, &format!("\n-- kustomization.yaml\n{body}"));
    given("first").try_for_each(|commands| compare::run("sh", root, &["-ec", commands]).map(drop))?;

    let (ours, log) = compare::ours(root, "", given("params").next().unwrap_or("{}"));
    let edited = given("edit").try_for_each(|edit| {
        compare::kustomize(root, &["edit"].into_iter().chain(edit.split(' ')).collect::<Vec<_>>()).map(drop)
    });
    compare::same(&ours, &edited.and_then(|()| compare::theirs(root, &given("flag").collect::<Vec<_>>())))?;
    match (&ours, given("refuses").next()) {
        (Ok(_), Some(_)) => return Err("both build it".to_owned()),
        (Err(why), None) => return Err(format!("both refuse: {why}")),
        _ => {}
    }
    let said = format!("{log}{}", ours.err().unwrap_or_default());
    match given("refuses").chain(given("warns")).find(|expected| !said.contains(expected)) {
        Some(expected) => Err(format!("expected to be told `{expected}`, and was told: {said}")),
        None => Ok(()),
    }
}

fn unpack(root: &Path, files: &str) {
    for file in files.split("\n-- ").skip(1) {
        let (name, text) = file.split_once('\n').unwrap_or((file, ""));
        if let Some((link, target)) = name.split_once(" -> ") {
            fs::create_dir_all(root.join(link).parent().unwrap()).unwrap();
            symlink(target, root.join(link)).unwrap();
            continue;
        }
        let text = format!("{}\n", text.trim_end_matches('\n'));
        let mut pieces = text.split("\\x");
        let mut bytes = Vec::from(pieces.next().unwrap());
        for piece in pieces {
            bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
            bytes.extend(piece[2..].bytes());
        }
        compare::write(root, name, bytes);
    }
}
