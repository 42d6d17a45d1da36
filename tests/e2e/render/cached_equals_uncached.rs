//! After any edits, a render through the cache equals one that runs every stage.

use std::fs;

use fastrand::Rng;
use holdfast_render::{Job, UseCache};
use holdfast_test_support::misbehaving_variant;
use serde_json::{Value as Json, json};

use super::project::{Project, config_map};

const SEEDS: u64 = 4;
const STEPS: u64 = 200;

// Few choices, so that earlier states come round again and are hits.
const FILES: [&str; 7] =
    ["app/a.yaml", "app/b.yaml", "app/sub/c.yaml", "app/notes.txt", "base/d.yaml", "base/e.yml", "other/f.yaml"];
const LINKS: [&str; 2] = ["app/link.yaml", "app/linked"];
const TARGETS: [&str; 6] = ["../base/d.yaml", "../other/f.yaml", "../base", "../other", "a.yaml", "../.."];
const VALUES: [&str; 6] = ["1", "2", "${V}", "${W:-unset}", "$W", "$ARGOCD_APP_REVISION"];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn content(rng: &mut Rng, file: &str) -> String {
    let name = file.replace(['/', '.'], "-");
    match rng.u8(..24) {
        0 => "broken: [".to_owned(),
        1 => String::new(),
        2 => config_map("shared", pick(rng, &VALUES)),
        // Valid only after envsubst.
        3 => format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\n  namespace: ${{W:-shop}}"),
        _ => config_map(&name, pick(rng, &VALUES)),
    }
}

fn pipeline(rng: &mut Rng) -> Json {
    let selection = json!({"recurse": rng.bool(), "exclude": pick(rng, &["", "", "b.*"])});
    let directory = json!({"name": "directory", "params": selection});
    let also = json!({"name": "misbehaving", "params": {"mode": "also", "path": pick(rng, &["base", "other"])}});
    let optional = json!({"name": "misbehaving", "params": {"mode": "swallow", "path": "app/notes.txt"}});
    let versioned = json!({"name": "misbehaving", "params": {"mode": "versioned"}});
    let envsubst = json!({"name": "envsubst"});
    match rng.u8(..8) {
        0 => json!([]),
        1 => json!([directory]),
        2 => json!([{"name": "envsubst", "params": selection}]),
        3 | 4 => json!([directory, envsubst]),
        5 => json!([also, envsubst]),
        6 => json!([directory, optional]),
        _ => json!([envsubst, versioned]),
    }
}

fn variables(rng: &mut Rng) -> Json {
    let mut variables = vec![json!({"name": "V", "value": pick(rng, &["x", "y", "$ARGOCD_APP_SOURCE_PATH"])})];
    variables.extend(rng.bool().then(|| json!({"name": "W", "value": pick(rng, &["", "z"])})));
    variables.into()
}

#[test]
fn after_random_edits() {
    let (mut hits, mut refused) = (0, 0);
    for seed in 0..SEEDS {
        let (rng, mut project) = (&mut Rng::with_seed(seed), Project::new());
        for file in FILES {
            project.repo.write(file, content(rng, file));
        }
        project.repo.write("app/robot.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}");
        let (mut stages, mut env, mut path) = (pipeline(rng), variables(rng), "app");
        for step in 0..STEPS {
            let (file, link) = (pick(rng, &FILES), pick(rng, &LINKS));
            let remove = |path| drop(fs::remove_file(project.repo.path().join(path)));
            match rng.u8(..20) {
                0..5 => _ = project.repo.write(file, content(rng, file)),
                5 => remove(file),
                6 => {
                    remove(link);
                    project.link(link, pick(rng, &TARGETS));
                }
                7 | 8 => remove(link),
                9..12 => env = variables(rng),
                12..16 => stages = pipeline(rng),
                16 => path = pick(rng, &["app", "app", "base"]),
                17 => drop(project.install("misbehaving", &misbehaving_variant(rng.u8(..2)))),
                _ => project.restart(|_| {}),
            }
            stages.as_array_mut().unwrap().iter_mut().for_each(|stage| stage["env"] = env.clone());
            let source = json!({"path": path, "plugins": stages}).to_string();
            let job =
                if rng.u8(..4) == 0 { project.job_at_new_commit(&source) } else { project.job_in_folder(&source) };
            let job = Job { allow_empty: rng.bool(), ..job };

            let before = project.renderer.counts().cache_hits;
            let [cached, uncached] = [UseCache::Yes, UseCache::No].map(|cache| project.renderer.render(&job, cache));
            let case = format!("seed {seed}, step {step}: {source}");
            match (&cached.result, &uncached.result) {
                (Ok(cached), Ok(uncached)) => assert!(cached.same_as(uncached), "the objects differ at {case}"),
                (cached, uncached) => assert_eq!(cached.as_ref().err(), uncached.as_ref().err(), "{case}"),
            }
            assert_eq!((&cached.messages, &cached.plugins), (&uncached.messages, &uncached.plugins), "{case}");
            assert_eq!(
                cached.reads.fingerprint(std::slice::from_ref(&job.tree)),
                uncached.reads.fingerprint(std::slice::from_ref(&job.tree)),
                "{case}"
            );
            hits += u64::from(project.renderer.counts().cache_hits > before);
            refused += u64::from(cached.result.is_err());
        }
    }
    let renders = SEEDS * STEPS;
    assert!(hits > renders / 5, "only {hits} of {renders} used the cache, so this shows little");
    assert!((renders / 20..renders / 2).contains(&refused), "{refused} of {renders} were refused");
}
