//! The vault plugin, in-process, beside the reads that it cannot do without.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use holdfast_api::ApplicationSpec;
use holdfast_render::{Context, Job, Lifetime, Options, Pipeline, Renderer, Secrets, Stage, UseCache};
use holdfast_secrets::{Connection, Data, Login, Vault};
use holdfast_source::{Remote, Repositories};
use holdfast_test_support::{Repo, VaultServer};
use serde_json::json;

use crate::timing::{Table, interleave, show, time};

const PATHS: usize = 10;
const KEYS: usize = 20;

struct Counted(Vault, AtomicUsize);

impl Secrets for Counted {
    fn read(&self, _: &str, path: &str, version: Option<&str>) -> Result<Option<Data>, String> {
        self.1.fetch_add(1, Relaxed);
        self.0.read(path, version)
    }

    fn beside(&self, _: &str) -> Result<Option<Data>, String> {
        Ok(None)
    }

    fn decrypt(&self, _: &str, _: &[u8]) -> Result<Option<Vec<u8>>, String> {
        Err("this store has no age keys".to_owned())
    }
}

pub fn run(table: &mut Table) {
    let (server, repo) = (VaultServer::start(), Repo::default());
    for path in 0..PATHS {
        server.put(
            &format!("app/{path}"),
            (0..KEYS).map(|key| (format!("key-{key}"), json!(format!("{path}{key:031}")))).collect(),
        );
        let keys: String =
            (0..KEYS).map(|key| format!("  key-{key}: <path:secret/data/app/{path}#key-{key}>\n")).collect();
        repo.write(
            &format!("{path}.yaml"),
            format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s{path}}}\nstringData:\n{keys}"),
        );
    }
    repo.commit();
    let ca_pem = fs::read_to_string(server.ca_file()).ok();
    let connection = Connection {
        address: server.address.clone(),
        namespace: None,
        ca_pem,
        timeout: Duration::from_secs(10),
        guard: None,
    };
    let store = Arc::new(Counted(
        Vault::new(connection, Login::Token(VaultServer::ROOT_TOKEN.into())).unwrap(),
        <_>::default(),
    ));

    let repository =
        Repositories::new(repo.path().join("unused")).get(&Remote { url: repo.url(), credentials: <_>::default() });
    let job = Job {
        tree: repository.unwrap().snapshot("main", Instant::now()).unwrap().tree,
        pipeline: Pipeline { path: String::new(), stages: vec![Stage::named("directory"), Stage::named("vault")] }
            .into(),
        context: Context {
            secrets: Some(store.clone()),
            ..Context::new("app", &ApplicationSpec::default(), &<_>::default())
        }
        .into(),
        allow_empty: false,
    };
    let renderer = Renderer::new(Options::new(holdfast_bundled::PLUGINS, Lifetime::Service { concurrency: 1 }));
    let render = || renderer.render(&job, UseCache::Yes).result.unwrap();

    render();
    let reads = store.1.load(Relaxed);
    table.row(
        "Vault reads for 200 placeholders over 10 paths",
        &reads.to_string(),
        "",
        None,
        Some((format!("= {PATHS}"), reads == PATHS)),
    );
    let read_all = || (0..PATHS).for_each(|path| drop(store.0.read(&format!("secret/data/app/{path}"), None).unwrap()));
    let [whole, alone] = interleave(101, || time(render), || time(read_all));
    let ratio = whole.div_duration_f64(alone);
    table.row(
        "the render, with those reads",
        &show(whole),
        &format!("{} the reads alone", show(alone)),
        Some(ratio),
        Some(("<= 2x".into(), ratio <= 2.0)),
    );
}
