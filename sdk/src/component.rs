//! Joins a [`Plugin`] to the WIT contract.

use std::marker::PhantomData;

use self::bindings::holdfast::plugin::{cluster, context, log, secrets, source, types as wit};
use crate::{
    Capability, Diagnostic, DirEntry, EntryKind, Host, Level, Metadata, Node, Plugin, Remote, SecretData, SeedAge,
    packed::{Kind, Packed, PackedNode},
    plugin,
};

#[allow(unsafe_code, reason = "generated")]
pub mod bindings {
    wit_bindgen::generate!({ path: "../wit", world: "plugin", pub_export_macro: true });
}

pub struct Component<P>(PhantomData<P>);

impl<P: Plugin> bindings::Guest for Component<P> {
    fn describe() -> wit::Description {
        let needs = P::NEEDS.iter().map(|capability| match capability {
            Capability::Cluster => wit::Capability::Cluster,
            Capability::Secrets => wit::Capability::Secrets,
        });
        wit::Description {
            name: P::NAME.to_owned(),
            version: P::VERSION.to_owned(),
            summary: P::SUMMARY.to_owned(),
            params_schema: schemars::schema_for!(P::Params).to_value().to_string(),
            needs: needs.collect(),
            keeps_objects: P::KEEPS_OBJECTS,
        }
    }

    fn render(request: wit::Request) -> Result<Vec<wit::Object>, Vec<wit::Diagnostic>> {
        // A panic ends in a trap, which carries no text of its own.
        std::panic::set_hook(Box::new(|panic| Imports.log(Level::Error, &panic.to_string())));
        let run = || {
            let input = request.input.map(|objects| objects.into_iter().map(unpack).collect()).transpose()?;
            plugin::run::<P>(request.path, &request.params, input, &Imports)
        };
        match run() {
            Ok(objects) => Ok(objects.into_iter().map(pack).collect()),
            Err(faults) => Err(faults.into_iter().map(diagnostic).collect()),
        }
    }
}

fn unpack(wit::Object { nodes, text, files }: wit::Object) -> Result<Node, Diagnostic> {
    let nodes = nodes.into_iter().map(|wit::Node { kind, size, file, line }| {
        let kind = match kind {
            wit::NodeKind::Plain => Kind::Plain,
            wit::NodeKind::Quoted => Kind::Quoted,
            wit::NodeKind::List => Kind::List,
            wit::NodeKind::Map => Kind::Map,
        };
        PackedNode { kind, size, file, line }
    });
    Packed { nodes: nodes.collect(), text, files }.unpack()
}

fn pack(object: Node) -> wit::Object {
    let Packed { nodes, text, files } = Packed::new(&object);
    let nodes = nodes.into_iter().map(|PackedNode { kind, size, file, line }| {
        let kind = match kind {
            Kind::Plain => wit::NodeKind::Plain,
            Kind::Quoted => wit::NodeKind::Quoted,
            Kind::List => wit::NodeKind::List,
            Kind::Map => wit::NodeKind::Map,
        };
        wit::Node { kind, size, file, line }
    });
    wit::Object { nodes: nodes.collect(), text, files }
}

fn diagnostic(Diagnostic { message, origin }: Diagnostic) -> wit::Diagnostic {
    wit::Diagnostic { message, file: origin.file.as_deref().cloned(), line: (origin.line > 0).then_some(origin.line) }
}

fn entry_kind(kind: source::EntryKind) -> EntryKind {
    match kind {
        source::EntryKind::File => EntryKind::File,
        source::EntryKind::Directory => EntryKind::Directory,
        source::EntryKind::Symlink => EntryKind::Symlink,
    }
}

fn from_json<T: serde::de::DeserializeOwned>(json: String) -> T {
    serde_json::from_str(&json).expect("the host gives a JSON object")
}

struct Imports;

impl Host for Imports {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        source::read(path)
    }

    fn list(&self, path: &str) -> Option<Vec<DirEntry>> {
        let entries = source::list(path)?.into_iter();
        Some(entries.map(|entry| DirEntry { name: entry.name, kind: entry_kind(entry.kind) }).collect())
    }

    fn stat(&self, path: &str) -> Option<Metadata> {
        source::stat(path).map(|found| Metadata { kind: entry_kind(found.kind), real_path: found.real_path })
    }

    fn fetch(&self, remote: Remote<'_>) -> String {
        source::fetch(&match remote {
            Remote::Git { url, revision } => {
                source::Remote::Git(source::GitRemote { url: url.into(), revision: revision.into() })
            }
            Remote::Chart { repository, name, version } => source::Remote::Chart(source::ChartRemote {
                repository: repository.into(),
                name: name.into(),
                version: version.into(),
            }),
            Remote::File { url } => source::Remote::File(url.into()),
        })
    }

    fn render_with(&self, plugin: &str, path: &str, params: &serde_json::Value) -> Vec<Node> {
        let objects = source::render(plugin, path, &params.to_string()).into_iter();
        objects.map(|object| unpack(object).expect("the host gives whole objects")).collect()
    }

    fn variable(&self, name: &str) -> Option<String> {
        context::variable(name)
    }

    fn variable_names(&self) -> Vec<String> {
        context::variable_names()
    }

    fn app_name(&self) -> String {
        context::app_name()
    }

    fn namespace(&self) -> Option<String> {
        context::namespace()
    }

    fn revision(&self) -> Option<String> {
        context::revision()
    }

    fn kube_version(&self) -> Option<String> {
        context::kube_version()
    }

    fn api_versions(&self) -> Option<Vec<String>> {
        context::api_versions()
    }

    fn seed(&self) -> [u8; 32] {
        context::seed().try_into().expect("the host gives 32 bytes")
    }

    fn seed_age(&self) -> SeedAge {
        let context::SeedAge { made_at, is_renewing } = context::age_of_seed();
        SeedAge { made_at, is_renewing }
    }

    fn expires(&self, at: u64) {
        log::expires(at);
    }

    fn live_object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<serde_json::Value> {
        cluster::get(api_version, kind, namespace, name).map(from_json)
    }

    fn live_objects(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<serde_json::Value> {
        cluster::list(api_version, kind, namespace).into_iter().map(from_json).collect()
    }

    fn log(&self, level: Level, message: &str) {
        let level = match level {
            Level::Info => log::Level::Info,
            Level::Warning => log::Level::Warning,
            Level::Error => log::Level::Error,
        };
        log::write(level, message);
    }

    fn prepare(&self, phrases: &[String]) {
        log::prepare(phrases);
    }

    fn secret(&self, store: &str, path: &str, version: Option<&str>) -> Option<SecretData> {
        secrets::read(store, path, version).map(from_json)
    }

    fn decrypt(&self, store: &str, ciphertext: &[u8]) -> Option<Vec<u8>> {
        secrets::decrypt(store, ciphertext)
    }
}
