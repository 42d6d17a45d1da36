//! A plugin that goes wrong in the way that its `mode` parameter names.
#![cfg(target_arch = "wasm32")]

mod export;

use std::{
    hint::black_box,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use holdfast_sdk::{
    Diagnostic, Host, Level, Node, Origin, Output, Plugin, Request,
    component::bindings::holdfast::plugin::{cluster, context, secrets, source},
    files, yaml,
};

struct Misbehaving;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Params {
    mode: String,
    /// For `swallow` and `also`, from the repository's root.
    path: Option<String>,
}

static CALLS: AtomicU32 = AtomicU32::new(0);

impl Plugin for Misbehaving {
    const NAME: &str = "misbehaving";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Goes wrong on request.";
    type Params = Params;

    fn render(request: Request<Params>, host: &dyn Host) -> Output {
        let Request { path: folder, params: Params { mode, path }, input } = request;
        let read = |folder: &str| files::objects(host, folder, &files::Selection::default(), yaml::parse);
        let given = || input.map_or_else(|| read(&folder), Ok);
        Ok(match mode.as_str() {
            "versioned" => {
                let is_kept = |object: &Node| export::version() == 0 || object.kind() != Some("ServiceAccount");
                given()?.into_iter().filter(is_kept).collect()
            }
            // As an overlay reads its base.
            "also" => [given()?, read(&path.unwrap_or_default())?].concat(),
            "swallow" => {
                let found = host.read(path.as_deref().unwrap_or("../outside.yaml"));
                given()?.into_iter().take(if found.is_some() { usize::MAX } else { 1 }).collect()
            }
            "drop-first" => given()?.into_iter().skip(1).collect(),
            "reverse" => given()?.into_iter().rev().collect(),
            "error" => Err(Origin::file("values.yaml").at_line(7).error("told to fail"))?,
            "silent-error" => Err(Vec::new())?,
            "trap" => std::arch::wasm32::unreachable(),
            "panic" => panic!("told to panic"),
            "loop" => loop {
                black_box(());
            },
            "loop-on-host" => loop {
                host.list(&folder);
            },
            "memory" => loop {
                std::mem::forget(black_box(Vec::<u8>::with_capacity(16 << 20)));
            },
            "stack" => vec![config_map("deep", &descend(0).to_string())],
            // The SDK cannot return these, so `export` spoils the object on its way out.
            "flood" | "inconsistent" => vec![config_map("spoiled", "")],
            "chatter" => {
                (0..1000).for_each(|_| host.log(Level::Info, &"\u{1b}[2J".repeat(2000)));
                given()?
            }
            "empty" => Vec::new(),
            "non-object" => vec![config_map("fine", ""), "a string".into()],
            "nameless" => yaml::parse("nameless.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {}")?,
            "conflicting-duplicates" => vec![config_map("twice", "a"), config_map("twice", "b")],
            "identical-duplicates" => vec![config_map("twice", "a"), config_map("twice", "a")],
            "stateful" => vec![config_map("calls", &(CALLS.fetch_add(1, Relaxed) + 1).to_string())],
            "cluster" => vec![config_map("asked", &cluster::get("v1", "Secret", "default", "db").unwrap_or_default())],
            "secrets" => vec![config_map("asked", &secrets::read("store", "db", None).unwrap_or_default())],
            // Each of these lets out a secret in a form that no search for its value would find.
            leak if leak.starts_with("leak-") => {
                let data = host.secret("default", &path.unwrap_or_default(), None).unwrap_or_default();
                let backwards: String = data["password"].as_str().unwrap_or_default().chars().rev().collect();
                host.prepare(std::slice::from_ref(&backwards));
                host.log(Level::Warning, &backwards);
                match leak {
                    "leak-error" => Err(Origin::file(&backwards).error(&backwards))?,
                    "leak-panic" => panic!("{backwards}"),
                    "leak-file" => read(&format!("../{backwards}"))?,
                    "leak-path" => host
                        .secret("default", &format!("sys/{backwards}"), None)
                        .map(|_| Vec::new())
                        .unwrap_or_default(),
                    "leak-name" => vec![config_map(&format!("a/{backwards}"), "")],
                    _ => yaml::parse(
                        &backwards,
                        &format!(
                            "{{apiVersion: v1, kind: Service, metadata: {{name: a}}, spec: {{type: '{backwards}'}}}}"
                        ),
                    )?,
                }
            }
            "seed" => vec![config_map("asked", &context::seed().len().to_string())],
            "fetch" => {
                let remote = source::GitRemote { url: "base.git".into(), revision: String::new() };
                read(&source::fetch(&source::Remote::Git(remote)))?
            }
            _ => Err(Diagnostic::new(format!("there is no mode {mode}")))?,
        })
    }
}

fn config_map(name: &str, value: &str) -> Node {
    let text = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata: {{value: '{value}'}}");
    yaml::parse(&format!("{name}-{value}.yaml"), &text).expect("it is YAML").remove(0)
}

/// Called through a pointer and with no locals in memory, so that it is the machine's stack that runs out.
fn descend(depth: u32) -> u32 {
    static NEXT: std::sync::LazyLock<fn(u32) -> u32> = std::sync::LazyLock::new(|| black_box(descend));
    NEXT(depth + 1).rotate_left(depth)
}
