//! ConfigMaps and Secrets from literals and files.

mod hash;
pub mod helm;
mod sources;

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_sdk::{Entry, Map, Node, Origin, Text};

pub use self::hash::add_hashes;
use self::sources::Sources;
use crate::{
    Result,
    fields::{Fields, Located, Pairs},
    folder::Folder,
    overlay::Site,
    provenance::{Author, ORIGIN},
    resource::Resource,
    resources::Resources,
    scalars, warn,
};

/// Kustomize breaks base64 into lines, and the breaks count in the hash.
const BASE64_WIDTH: usize = 70;

pub struct Generator {
    origin: Origin,
    pub name: Text,
    pub namespace: Text,
    behavior: Located,
    /// Set for a Secret only.
    secret_type: Option<Text>,
    sources: Sources,
    options: Options,
}

#[derive(Default)]
pub struct Options {
    labels: Pairs,
    annotations: Pairs,
    no_hash: bool,
    immutable: bool,
}

impl Options {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        Ok(Self {
            labels: fields.pairs("labels")?,
            annotations: fields.pairs("annotations")?,
            no_hash: fields.flag("disableNameSuffixHash")?,
            immutable: fields.flag("immutable")?,
        })
    }
}

pub fn run_own(site: Site, resources: &mut Resources) -> Result<()> {
    for generator in &site.kustomization.own_generators {
        let author = Author::field(site, &format!("{}Generator", generator.kind()));
        generator.run(site.folder, &site.kustomization.generator_options, &author, resources)?;
    }
    for chart in &site.kustomization.charts {
        chart.run(site.folder, site.namespace, &Author::field(site, "HelmChartInflationGenerator"), resources)?;
    }
    Ok(())
}

impl Generator {
    pub fn read_config_map(fields: &mut Fields) -> Result<Self> {
        Ok(Self {
            origin: fields.origin.clone(),
            name: fields.text("name")?,
            namespace: fields.text("namespace")?,
            behavior: fields.located("behavior")?,
            secret_type: None,
            sources: Sources::read(fields)?,
            options: fields.record("options", Options::read)?.unwrap_or_default(),
        })
    }

    pub fn read_secret(fields: &mut Fields) -> Result<Self> {
        let secret_type = Some(crate::id::or(&fields.text("type")?, "Opaque").into());
        Ok(Self { secret_type, ..Self::read_config_map(fields)? })
    }

    fn kind(&self) -> &'static str {
        if self.secret_type.is_some() { "Secret" } else { "ConfigMap" }
    }

    pub fn run(&self, folder: &Folder, shared: &Options, author: &Author, resources: &mut Resources) -> Result<()> {
        let mut object = self.object(folder, shared)?;
        author.generated(&mut object)?;
        let mut new = Resource::new(object, resources.schema);
        new.history.generated = true;
        new.history.needs_hash = !self.options.no_hash && !shared.no_hash;
        new.annotations()?;

        let behavior = &*self.behavior;
        if !["", "create", "merge", "replace"].contains(&behavior) {
            let message = format!("`behavior` is create, merge or replace; `{behavior}` counts as create");
            warn(folder.host, &self.behavior.origin, message);
        }
        match (resources.find(&new.id).map_err(|fault| fault.or_at(&self.origin))?, behavior) {
            (Some(slot), "merge" | "replace") => resources.edit(slot, |old| supersede(old, new, behavior == "merge")),
            (None, "merge" | "replace") => {
                let nearest = resources.nearest(self.kind(), &self.name);
                Err(self.origin.error(format!("there is no {} to {behavior}; {nearest}", new.id)))
            }
            (Some(slot), _) => {
                let other = &resources[slot].node.origin;
                Err(self
                    .origin
                    .error(format!("{} is also defined at {other}; set `behavior` to merge or replace", new.id)))
            }
            (None, _) => resources.add(new),
        }
    }

    fn object(&self, folder: &Folder, shared: &Options) -> Result<Node> {
        if self.name.is_empty() {
            return Err(self.origin.error("the generator has no `name`"));
        }
        let string = |text: &str| scalars::string_at(text, &self.origin);
        let placed = |map: Map| Node::from(map).with_origin(self.origin.clone());

        let mut metadata = Map::from_iter([("name", string(&self.name))]);
        if !self.namespace.is_empty() {
            metadata.insert("namespace", string(&self.namespace));
        }
        let own = &self.options;
        for (key, lists) in
            [("labels", [&shared.labels, &own.labels]), ("annotations", [&shared.annotations, &own.annotations])]
        {
            let pairs: BTreeMap<_, _> =
                lists.into_iter().flatten().map(|(key, value)| (key.clone(), value.to_node())).collect();
            if !pairs.is_empty() {
                metadata.insert(key, placed(pairs.into_iter().collect()));
            }
        }

        let (mut data, mut binary) = (Map::default(), Map::default());
        for (key, (bytes, origin)) in self.sources.load(folder)? {
            let (map, text) = match String::from_utf8(bytes) {
                Ok(text) if self.secret_type.is_none() => (&mut data, text),
                Ok(text) => (&mut data, base64(text.as_bytes())),
                Err(not_text) if self.secret_type.is_some() => (&mut data, base64(not_text.as_bytes())),
                Err(not_text) => (&mut binary, base64(not_text.as_bytes())),
            };
            map.entries.push(Entry::new(key, scalars::string_at(text, &origin)));
        }

        let fields = [
            ("apiVersion", Some(string("v1"))),
            ("kind", Some(string(self.kind()))),
            ("metadata", Some(placed(metadata))),
            ("type", self.secret_type.as_deref().map(string)),
            ("immutable", (own.immutable || shared.immutable).then(|| true.into())),
            ("data", (!data.is_empty() || self.secret_type.is_some()).then(|| placed(data))),
            ("binaryData", (!binary.is_empty()).then(|| placed(binary))),
        ];
        Ok(placed(fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()))
    }
}

/// Puts a generated object in the place of an earlier one. It takes over that one's name, labels and annotations,
/// and when merging its data; nothing else.
fn supersede(old: &mut Resource, mut new: Resource, merge: bool) -> Result<()> {
    for key in ["name", "namespace"] {
        match old.node.at(&["metadata", key]).filter(|value| !scalars::raw(value).is_empty()) {
            Some(value) => new.node.map_at(&["metadata"])?.insert(key, value.clone()),
            None => drop(new.node.map_at(&["metadata"])?.remove(key)),
        }
    }
    if merge && old.node.annotation(ORIGIN).is_some() {
        new.annotations()?.remove(ORIGIN);
    }
    let (old_metadata, new_metadata) = (old.node.map_at(&["metadata"])?, new.node.map_at(&["metadata"])?);
    inherit(old_metadata, new_metadata, "labels");
    inherit(old_metadata, new_metadata, "annotations");
    if merge {
        for key in ["data", "binaryData"] {
            let values = old.node.get_mut(key).and_then(Node::as_map_mut).into_iter().flat_map(|map| &mut map.entries);
            values.filter(|entry| entry.value.is_null()).for_each(|entry| entry.value = "".into());
            inherit(old.node.map_at(&[])?, new.node.map_at(&[])?, key);
        }
    }
    old.node = new.node;
    old.linked.clear();
    old.history.needs_hash &= new.history.needs_hash;
    old.annotations().map(drop)
}

/// Joins the maps of strings that two parents have under a key. The new one's values win.
fn inherit(old: &mut Map, new: &mut Map, key: &str) {
    let mut joined = BTreeMap::new();
    for mut node in [old.remove(key), new.remove(key)].into_iter().flatten() {
        if let Some(map) = node.as_map_mut() {
            scalars::stringify(map);
            joined.extend(map.entries.drain(..).map(|entry| (entry.key, entry.value)));
        }
    }
    if !joined.is_empty() {
        new.insert(key, Map::from_iter(joined));
    }
}

fn base64(bytes: &[u8]) -> String {
    let encoded = BASE64_STANDARD.encode(bytes);
    if encoded.len() < BASE64_WIDTH {
        return encoded;
    }
    let lines = (0..encoded.len()).step_by(BASE64_WIDTH).map(|at| &encoded[at..encoded.len().min(at + BASE64_WIDTH)]);
    lines.flat_map(|line| [line, "\n"]).collect()
}
