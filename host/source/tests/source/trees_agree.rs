//! A commit and its work tree answer alike, agree with the kernel, and never show what is outside.

use std::fs;

use fastrand::Rng;
use holdfast_source::Tree;

use crate::support::origin::Origin;

const NAMES: [&str; 4] = ["a", "b", "a.b", "é"];

fn random_path(rng: &mut Rng) -> String {
    let steps = [&NAMES[..], &NAMES, &NAMES, &["..", "..", ".", "", "repo", ".git"]].concat();
    (0..rng.usize(1..5)).map(|_| *rng.choice(&steps).unwrap()).collect::<Vec<_>>().join("/")
}

fn fill(origin: &Origin, rng: &mut Rng, folder: &str, depth: usize) {
    // Git keeps no empty folders.
    origin.write(format!("{folder}keep"), "");
    for name in NAMES {
        let path = format!("{folder}{name}");
        match rng.u8(0..10) {
            0..4 if depth > 0 => fill(origin, rng, &format!("{path}/"), depth - 1),
            0..6 => origin.write(&path, format!("inside {}", rng.u8(0..5))),
            6..9 => origin.link(&path, &format!("./{}", random_path(rng))),
            _ => origin.link(&path, origin.parent.path().join(name).to_str().unwrap()),
        }
    }
}

fn answers(tree: &dyn Tree, path: &str) -> String {
    let bytes = tree.read(path).map(|file| file.map(|file| file.bytes));
    format!("{bytes:?} {:?} {:?}", tree.list(path), tree.stat(path))
}

#[test]
fn on_random_files_and_links() {
    let (mut files, mut errors) = (0, 0);
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let origin = Origin::empty();
        for name in NAMES {
            fs::write(origin.parent.path().join(name), "outside").unwrap();
        }
        fill(&origin, rng, "", 3);
        let trees = origin.both_trees();
        let root = origin.path.canonicalize().unwrap();

        for path in (0..150).map(|_| random_path(rng)) {
            let case = format!("seed {seed}, path {path:?}");
            assert_eq!(answers(&*trees[0], &path), answers(&*trees[1], &path), "{case}");
            if let (Ok(Some(stat)), Ok(real)) = (trees[0].stat(&path), root.join(&path).canonicalize()) {
                assert_eq!(root.join(stat.real_path), real, "{case}");
            }
            for tree in &trees {
                match tree.read(&path) {
                    Ok(Some(file)) => {
                        assert!(file.bytes.starts_with(b"inside"), "{case}");
                        assert_eq!(tree.content_id(&path).unwrap(), Some(file.id), "{case}");
                        files += 1;
                    }
                    Ok(None) => assert!(path.contains(".git") || !root.join(&path).is_file(), "{case}"),
                    Err(_) => errors += 1,
                }
            }
        }
    }
    assert!(files > 100 && errors > 100, "the paths were too tame: {files} files, {errors} errors");
}
