//! Any input must be accepted or refused. Nothing may panic, hang, or take memory without bound.

mod helm;
mod plugins;
mod template;
mod text;

use std::panic::{self, AssertUnwindSafe};

use holdfast_sdk::{Plugin, path, testing::MemoryHost};
use holdfast_test_inputs::{Case, cases};

pub struct Target {
    pub name: &'static str,
    /// Whether the input was accepted.
    pub run: fn(&str) -> bool,
    seeds: Seeds,
}

enum Seeds {
    /// The target's own cases in `seeds/text.txt`.
    Texts,
    /// The text of each case.
    TextsIn(&'static str),
    Lines(&'static [&'static str]),
    /// Each case as an archive of its own.
    Folders(&'static [&'static str]),
}

macro_rules! archives {
    ($folder:literal: $($name:ident)*) => {
        &[$(include_str!(concat!("../../../../plugins/", $folder, "/", stringify!($name), ".txt"))),*]
    };
}

const EXPRESSIONS: &[&str] =
    archives!("helm/tests/agreement/expressions": collections crypto dates encoding language numbers strings);
const CHARTS: &[&str] = archives!("helm/tests/agreement/cases": files output params schemas subcharts);
const KUSTOMIZATIONS: &[&str] = archives!("kustomize/tests/agreement/cases":
    builtins fields generators helm loading names params patches remotes replacements schemas yaml);

pub const TARGETS: &[Target] = &[
    Target { name: "yaml", run: text::yaml, seeds: Seeds::Texts },
    Target { name: "versions", run: text::versions, seeds: Seeds::Texts },
    Target { name: "template", run: template::run, seeds: Seeds::Lines(EXPRESSIONS) },
    Target { name: "functions", run: helm::functions, seeds: Seeds::Lines(EXPRESSIONS) },
    Target { name: "chart", run: helm::chart, seeds: Seeds::Folders(CHARTS) },
    Target { name: "schema", run: helm::schema, seeds: Seeds::Texts },
    Target { name: "set", run: helm::set, seeds: Seeds::Texts },
    Target { name: "glob", run: helm::glob, seeds: Seeds::Texts },
    Target { name: "regex", run: helm::regex, seeds: Seeds::Texts },
    Target { name: "time", run: helm::time, seeds: Seeds::Texts },
    Target { name: "encodings", run: helm::encodings, seeds: Seeds::Texts },
    Target { name: "kustomize", run: plugins::kustomize, seeds: Seeds::Folders(KUSTOMIZATIONS) },
    Target { name: "envsubst", run: plugins::envsubst, seeds: Seeds::Texts },
    Target { name: "vault", run: plugins::vault, seeds: Seeds::Texts },
    Target { name: "sops", run: plugins::sops, seeds: Seeds::TextsIn(include_str!("../../seeds/sops.txt")) },
];

impl Target {
    pub fn seeds(&self) -> Vec<String> {
        match self.seeds {
            Seeds::Texts => {
                let own = cases(include_str!("../../seeds/text.txt")).into_iter().filter(|case| case.name == self.name);
                own.map(|case| case.text).collect()
            }
            Seeds::TextsIn(archive) => cases(archive).into_iter().map(|case| case.text).collect(),
            Seeds::Lines(tables) => tables.iter().flat_map(|table| table.lines()).map(str::to_owned).collect(),
            Seeds::Folders(all) => all.iter().flat_map(|archive| cases(archive)).map(|case| case.to_string()).collect(),
        }
    }
}

/// [`MemoryHost`] panics where the real host would end the render.
pub fn is_hosts_refusal(message: &str) -> bool {
    message.ends_with(" is outside the repository")
        || message.ends_with(" cannot be fetched")
        || message.starts_with("there is no plugin ")
}

/// Renders the folder `app`.
fn renders<P: Plugin>(host: &MemoryHost, params: &str) -> bool {
    match panic::catch_unwind(AssertUnwindSafe(|| host.render::<P>("app", params, None))) {
        Ok(Ok(_)) => true,
        Ok(Err(faults)) => {
            assert!(!faults.is_empty() && faults.iter().all(|fault| !fault.message.is_empty()), "no cause is given");
            false
        }
        Err(panic) if panic.downcast_ref::<String>().is_some_and(|message| is_hosts_refusal(message)) => false,
        Err(panic) => panic::resume_unwind(panic),
    }
}

fn renders_case<P: Plugin>(host: MemoryHost, case: &Case, unnamed: Option<&str>) -> bool {
    let files = case.files(unnamed).into_iter().filter_map(|(name, bytes)| Some((path::join("app", &name)?, bytes)));
    let host =
        files.filter(|(path, _)| path.starts_with("app/")).fold(host, |host, (path, bytes)| host.file(&path, bytes));
    renders::<P>(&host, case.given("params").next().unwrap_or("{}"))
}

/// The first line, and the rest.
fn halves(input: &str) -> (&str, &str) {
    input.split_once('\n').unwrap_or((input, ""))
}
