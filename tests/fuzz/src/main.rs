//! libFuzzer on the target that `HOLDFAST_FUZZ_TARGET` names. Without one, it lists them.

#![no_main]

mod targets;

use std::{env, fs, panic, path::Path, process, sync::LazyLock};

use targets::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let names = TARGETS.iter().map(|target| target.name).collect::<Vec<_>>().join("\n");
    let Ok(name) = env::var("HOLDFAST_FUZZ_TARGET") else {
        println!("{names}");
        process::exit(0)
    };
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        eprintln!("there is no such target, only {}", names.replace('\n', ", "));
        process::exit(2)
    })
});

fn prepare() {
    let seeds = TARGET.seeds();
    if let Some(corpus) = env::var_os("HOLDFAST_FUZZ_CORPUS") {
        fs::create_dir_all(&corpus).unwrap();
        for (at, seed) in seeds.iter().enumerate() {
            fs::write(Path::new(&corpus).join(format!("seed-{at}")), seed).unwrap();
        }
    }
    // libFuzzer's hook aborts.
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !panic.payload_as_str().is_some_and(targets::is_hosts_refusal) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| {
    (TARGET.run)(&String::from_utf8_lossy(input));
});
