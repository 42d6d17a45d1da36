//! `--explain`, on standard error.

use holdfast_render::StageReport;

use crate::style::safe;

pub fn print(stages: &[StageReport]) {
    for stage in stages {
        let (how, millis) =
            (if stage.why_it_ran.is_empty() { "cached" } else { "ran" }, stage.took.as_secs_f64() * 1e3);
        let caller = if stage.is_inner { " (for the next stage)" } else { "" };
        eprintln!("{}{caller}: {how}, {millis:.1} ms", stage.plugin);
        stage.why_it_ran.iter().for_each(|why| eprintln!("  because {}", safe(why)));
        match &stage.reads {
            Some(reads) => reads.iter().for_each(|read| eprintln!("  read {}", safe(read))),
            None => eprintln!("  what it read could show a secret; --show-secrets lists it"),
        }
    }
}
