//! Whatever happens to the cache's files changes speed and nothing else.

use std::{fs, path::PathBuf};

use holdfast_render::Lifetime;

use super::project::{Project, config_map, files_in};

/// Spoils a file's bytes, given another file's.
type Damage = fn(&mut Vec<u8>, &[u8]);

const TRUNCATE: Damage = |bytes, _| bytes.truncate(bytes.len() / 2);
const EMPTY: Damage = |bytes, _| bytes.clear();
const SWAP: Damage = |bytes, other| *bytes = other.to_vec();
const FLIP: Damage = |bytes, _| {
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
};

#[test]
fn damaged_entries_give_the_same_output_and_are_replaced() {
    let mut project = Project::with_two_objects();
    let sources = ["directory: {include: a.yaml}", "directory: {include: b.yaml}"];
    let expected = sources.map(|source| project.objects(source));
    let files = project.cached_files();
    let originals: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    assert_eq!(files.len(), 4, "an output and a list of questions for each");
    for (file, original) in files.iter().zip(&originals) {
        let others: Vec<_> = originals.iter().filter(|other| *other != original).collect();
        for (damage, other) in [(TRUNCATE, 0), (EMPTY, 0), (FLIP, 0), (SWAP, 0), (SWAP, 1), (SWAP, 2)] {
            let mut bytes = original.clone();
            damage(&mut bytes, others[other]);
            fs::write(file, bytes).unwrap();
            project.restart(|_| {});
            assert_eq!(sources.map(|source| project.objects(source)), expected);
            assert_eq!(project.renderer.counts().stages_run, 1);
            assert_eq!(&fs::read(file).unwrap(), original);
        }
    }
}

/// The shared files that hold a bundled plugin's machine code.
fn compiled(project: &Project, plugin: &str) -> Vec<PathBuf> {
    let (_, digest, _) = holdfast_bundled::PLUGINS.iter().find(|(name, ..)| *name == plugin).unwrap();
    let prefix: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    let mut files = files_in(&project.cache_dir().join("compiled"));
    files.retain(|file| file.file_name().unwrap().to_str().unwrap().starts_with(&prefix));
    files
}

#[test]
fn damaged_machine_code_is_never_run() {
    let mut project = Project::new();
    // Were envsubst's code to run in the place of directory's, this would change.
    project.repo.write("app/a.yaml", config_map("a", "${UNSET:-substituted}"));
    let expected = project.objects("");
    project.objects("plugins: [{name: envsubst}]");
    let originals: Vec<_> =
        compiled(&project, "directory").into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect();
    let others = compiled(&project, "envsubst");

    // The damage must not reach the other tests.
    let others: Vec<_> =
        others.iter().map(|file| (file.file_name().unwrap().to_owned(), fs::read(file).unwrap())).collect();
    fs::remove_file(project.cache_dir().join("compiled")).unwrap();
    fs::create_dir(project.cache_dir().join("compiled")).unwrap();
    let service = Lifetime::Service { concurrency: 1 };
    for (damage, lifetime) in [(FLIP, Lifetime::Command), (TRUNCATE, Lifetime::Command), (SWAP, service)] {
        let mut damaged = Vec::new();
        for (original, file) in &originals {
            // After the plugin's digest, a name says which engine settings the code is for.
            let settings = &file.to_str().unwrap().rsplit_once('-').unwrap().1;
            let other = others.iter().find(|(name, _)| name.to_str().unwrap().ends_with(settings));
            let mut bytes = original.clone();
            damage(&mut bytes, other.map_or(&[], |(_, code)| code));
            let _ = fs::remove_file(file);
            fs::write(file, &bytes).unwrap();
            damaged.push((file, bytes));
        }
        fs::remove_dir_all(project.cache_dir().join("renders")).unwrap();
        project.restart(|options| options.lifetime = lifetime);
        assert_eq!(project.objects(""), expected);
        assert!(damaged.iter().any(|(file, bytes)| fs::read(file).unwrap() != *bytes), "it was compiled again");
    }
}

#[test]
fn a_cache_that_cannot_be_written_gives_the_same_output() {
    let expected = Project::with_two_objects().objects("");
    let project = Project::with_two_objects();
    // Unlike permissions, this stops root too.
    fs::write(project.cache_dir().join("renders"), "not a folder").unwrap();
    assert_eq!([project.objects(""), project.objects("")], [expected.clone(), expected]);
    assert_eq!(project.renderer.counts().stages_run, 1, "memory still serves");
}

#[test]
fn the_disk_holds_about_as_much_as_it_is_allowed() {
    const LIMIT: u64 = 256 << 10;
    let mut project = Project::new();
    project.restart(|options| options.max_cache_bytes = LIMIT);
    let used =
        |project: &Project| project.cached_files().iter().map(|file| fs::metadata(file).unwrap().len()).sum::<u64>();
    for edit in 0..100 {
        project.repo.write("app/a.yaml", config_map("a", &format!("{edit:020000}")));
        project.objects("");
        // The folder is measured now and then, not on each write.
        assert!(used(&project) <= 2 * LIMIT, "{} bytes after {edit} edits", used(&project));
    }

    project.repo.write("huge/a.yaml", config_map("a", &"x".repeat(LIMIT as usize)));
    project.objects("path: huge");
    project.restart(|_| {});
    project.objects("");
    assert_eq!(project.renderer.counts().stages_run, 0, "the latest entry outlives trimming and one too large to keep");
}
