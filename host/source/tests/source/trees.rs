use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use holdfast_source::{Credentials, Entry, Folder, Kind, MAX_FILE_BYTES, Stat, Tree};

use crate::support::origin::Origin;
use crate::support::{Client, assert_fails, latest, run, text, tool};

#[test]
fn a_listing_is_sorted_by_name_and_shows_links_as_links() {
    let origin = Origin::empty();
    origin.write("a/file", "");
    origin.write("a.yaml", "");
    origin.link("Z", "a");
    let expected = [("Z", Kind::Symlink), ("a", Kind::Directory), ("a.yaml", Kind::File)];
    for tree in origin.both_trees() {
        assert_eq!(tree.list("").unwrap().unwrap(), expected.map(|(name, kind)| Entry { name: name.into(), kind }));
    }
}

#[test]
fn a_link_to_a_sibling_resolves_and_one_that_leaves_fails_only_its_own_path() {
    let origin = Origin::empty();
    fs::write(origin.parent.path().join("secret"), "outside").unwrap();
    origin.write("base/app.yaml", "shared");
    origin.link("good/base", "../base");
    origin.link("bad/up", "../../secret");
    origin.link("bad/absolute", origin.parent.path().join("secret").to_str().unwrap());
    origin.link("bad/loop", "loop");
    for tree in origin.both_trees() {
        assert_eq!(tree.read("good/base/app.yaml").unwrap().unwrap().bytes, b"shared");
        assert_eq!(tree.stat("good/./base/").unwrap(), Some(Stat { kind: Kind::Directory, real_path: "base".into() }));
        assert_eq!(tree.stat("good/base/..").unwrap().unwrap().real_path, "");
        assert_fails(tree.read("bad/up"), "the link bad/up leads out of the root");
        assert_fails(tree.read("bad/absolute"), "the link bad/absolute leads out of the root");
        assert_fails(tree.read("bad/loop"), "bad/loop: symbolic links form a loop");
        for path in ["../secret", "/base", "absent/../../secret", "../repo/base"] {
            assert_fails(tree.stat(path), &format!("{path}: the path leaves the root"));
        }
    }
}

#[test]
fn what_is_absent_or_of_another_kind_is_not_an_error() {
    let origin = Origin::new();
    origin.link("dangling", "nowhere");
    origin.link("config", ".git/config");
    for tree in origin.both_trees() {
        for path in ["absent", "app.yaml/inner", "dangling", ".git/config", "config", "nul\0", &"n".repeat(300)] {
            assert_eq!(tree.stat(path).unwrap(), None, "{path}");
        }
        assert!(tree.read(".").unwrap().is_none());
        assert_eq!(tree.list("app.yaml").unwrap(), None);
    }
}

#[test]
fn a_submodule_is_never_an_empty_folder() {
    let origin = Origin::new();
    origin.write(".gitmodules", "[submodule \"lib\"]\n\tpath = vendor/lib\n\turl = ../lib\n");
    fs::create_dir_all(origin.path.join("vendor/lib")).unwrap();
    origin.git(&format!("update-index --add --cacheinfo 160000,{},vendor/lib", "1".repeat(40)));
    for tree in origin.both_trees() {
        assert_eq!(tree.list("vendor").unwrap().unwrap(), [Entry { name: "lib".into(), kind: Kind::Directory }]);
        assert_fails(tree.list("vendor/lib"), "vendor/lib: is a git submodule");
        assert_fails(tree.read("vendor/lib/app.yaml"), "vendor/lib: is a git submodule");
    }
}

#[test]
fn pointers_huge_files_and_odd_names_are_errors_that_spare_their_neighbours() {
    let origin = Origin::new();
    origin.write("chart.tgz", format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 9\n", 0));
    origin.write(OsStr::from_bytes(b"odd/caf\xe9"), "");
    origin.write("odd/fine", "fine");
    fs::File::create(origin.path.join("huge")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    for tree in origin.both_trees() {
        assert_fails(tree.read("chart.tgz"), "chart.tgz: is a Git LFS pointer");
        assert_fails(tree.read("huge"), "huge: has 67108865 bytes, which is over the limit of 64 MiB");
        assert_fails(tree.list("odd"), "odd: the name \"caf\u{fffd}\" is not UTF-8");
        assert_eq!(tree.read("odd/fine").unwrap().unwrap().bytes, b"fine");
    }
}

#[test]
fn a_pipe_is_refused_without_waiting_for_a_writer() {
    let dir = tempfile::tempdir().unwrap();
    run(tool("mkfifo", dir.path()).arg("pipe.yaml"), b"");
    assert_fails(Folder::open(dir.path()).unwrap().read("pipe.yaml"), "pipe.yaml: is a pipe");
    assert_fails(Folder::open(&dir.path().join("absent")), "absent: No such file");
}

#[test]
fn a_missing_or_swapped_object_is_an_error_and_not_an_absence() {
    let origin = Origin::new();
    origin.write("lost/app.yaml", "lost");
    origin.write("other.yaml", "other");
    origin.commit();
    fs::remove_file(origin.object_file("HEAD:lost")).unwrap();
    fs::rename(origin.object_file("HEAD:other.yaml"), origin.object_file("HEAD:app.yaml")).unwrap();
    let tree = origin.head_tree();
    assert_fails(tree.stat("lost/app.yaml"), "is missing");
    assert_fails(tree.read("other.yaml"), "other.yaml: git object");
    assert_fails(tree.read("app.yaml"), "its bytes do not match its id");
}

#[test]
fn a_new_commit_confirms_unchanged_folders_and_files_without_reading_them() {
    let origin = Origin::new();
    origin.write("apps/web/app.yaml", "web");
    origin.commit();
    let repository = Client::new().get(origin.url(), &Credentials::default());
    let before = latest(&repository, "main").tree.read("apps/web/app.yaml").unwrap().unwrap().id;

    origin.change("two");
    for unchanged in ["HEAD:apps/web/app.yaml", "HEAD:apps/web", "HEAD:apps"] {
        fs::remove_file(origin.object_file(unchanged)).unwrap();
    }
    let after = latest(&repository, "main");
    assert_eq!(text(&after, "app.yaml"), "two");
    assert_eq!(after.tree.content_id("apps/web/app.yaml").unwrap(), Some(before));
}

#[test]
fn every_entry_of_a_folder_of_100_000_can_be_looked_up() {
    let origin = Origin::new();
    let blob = origin.git("rev-parse HEAD:app.yaml");
    let entries: String = (0..100_000).map(|n| format!("100644 blob {blob}\t{n}\n")).collect();
    let tree = origin.git_with_input("mktree", entries.as_bytes());
    origin.git(&format!("update-ref HEAD {}", origin.git(&format!("commit-tree -m wide {tree}"))));
    let tree = origin.head_tree();
    assert!((0..100_000).all(|n| tree.stat(&n.to_string()).unwrap().is_some()));
    assert_eq!(tree.stat("100000").unwrap(), None);
}
