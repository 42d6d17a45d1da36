//! Runs the cases in `cases/*.txt`. Kustomize supplies the expected objects, so a case holds only its input:
//!
//! ```text
//! ! refuses: TEXT         both must refuse, and our message must contain this; otherwise both must build
//! ! warns: TEXT           our log must contain this
//! ! params: JSON          our parameters
//! ! edit: ARGUMENTS       what `kustomize edit` does to match them
//! ! flag: FLAG            a flag for `kustomize build`
//! ! first: COMMANDS       for the shell to run in the case's folder
//! resources: [a.yaml]     kustomization.yaml
//! -- a.yaml               more files; `-- NAME -> TARGET` is a link
//! ```
//!
//! In a case, `@ROOT@` is its folder, and `@WEB@` a URL on loopback that serves it.

use std::{fs, os::unix::fs::symlink, path::Path};

use holdfast_test_inputs::{Case, cases};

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
    let cases = cases(archive);
    assert!(!cases.is_empty());
    compare::all(&cases, |case| check(case.clone()).map_err(|why| format!("{}: {why}", case.name)));
}

fn check(mut case: Case) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    case.text = case.text.replace("@ROOT@", root.to_str().unwrap());
    if case.text.contains("@WEB@") {
        case.text = case.text.replace("@WEB@", &web::serve(root));
    }
    let given = |key| case.given(key);
    unpack(root, &case);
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

fn unpack(root: &Path, case: &Case) {
    for (name, content) in case.files(Some("kustomization.yaml")) {
        match name.split_once(" -> ") {
            Some((link, target)) => {
                fs::create_dir_all(root.join(link).parent().unwrap()).unwrap();
                symlink(target, root.join(link)).unwrap();
            }
            None => compare::write(root, &name, content),
        }
    }
}
