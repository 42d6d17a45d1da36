//! The annotations of `buildMetadata`, which say where each object came from and what ran over it.

use holdfast_sdk::{Node, Origin};

use crate::{
    Result,
    overlay::Site,
    remote::RemoteFolder,
    resource::Resource,
    resources::Resources,
    scalars::{self, text_at},
};

pub const ORIGIN: &str = "config.kubernetes.io/origin";
pub const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

/// The way from the top kustomization to the current one, if the build keeps track.
pub struct Provenance(Option<Way>);

#[derive(Default)]
struct Way {
    path: String,
    /// The lines that name the last remote on the way, from whose root `path` then starts.
    repository: String,
}

/// A generator or transformer, described in YAML, if the build keeps track.
pub struct Author(Option<String>);

impl Provenance {
    pub fn new(wanted: bool) -> Self {
        Self(wanted.then(Way::default))
    }

    pub fn below(&self, entry: &str) -> Self {
        Self(self.0.as_ref().map(|way| match RemoteFolder::parse(entry) {
            Some(remote) => Way::to(&remote),
            None => Way { path: join(&way.path, entry), repository: way.repository.clone() },
        }))
    }

    pub fn note_file(&self, name: &str, objects: &mut [Node]) -> Result<()> {
        let Some(Way { path, repository }) = self.below(name).0 else { return Ok(()) };
        objects.iter_mut().try_for_each(|object| annotate(object, ORIGIN, format!("path: {path}\n{repository}")))
    }
}

impl Way {
    fn to(remote: &RemoteFolder) -> Self {
        // For a repository's root, kustomize's placeholder for the clone's folder shows.
        let path = join("", remote.path);
        let path = if path.is_empty() { "notCloned".to_owned() } else { path };
        let revision = match remote.revision.as_str() {
            "" => String::new(),
            revision if scalars::needs_quotes(revision) => format!("ref: \"{revision}\"\n"),
            revision => format!("ref: {revision}\n"),
        };
        Self { path, repository: format!("repo: {}\n{revision}", remote.url) }
    }
}

impl Author {
    /// What a field of the kustomization stands for.
    pub fn field(site: Site, kind: &str) -> Self {
        Self(
            site.provenance
                .0
                .as_ref()
                .map(|way| describe(&way.repository, &join(&way.path, site.kustomization.file_name), kind)),
        )
    }

    pub fn config(site: Site, config: &Resource) -> Self {
        let origin = text_at(&config.node, &["metadata", "annotations", ORIGIN]);
        Self(site.provenance.0.as_ref().map(|_| {
            let (file, repository) =
                origin.strip_prefix("path: ").and_then(|rest| rest.split_once('\n')).unwrap_or_default();
            let mut text = describe(repository, file, &config.id.gvk.kind) + &format!("  name: {}\n", config.id.name);
            if !config.id.namespace.is_empty() {
                text += &format!("  namespace: {}\n", config.id.namespace);
            }
            text
        }))
    }

    pub fn generated(&self, object: &mut Node) -> Result<()> {
        self.0.clone().map_or(Ok(()), |text| annotate(object, ORIGIN, text))
    }

    /// Kustomize notes a transformer on every object, changed or not.
    pub fn transformed(&self, resources: &mut Resources) -> Result<()> {
        let Some(text) = &self.0 else { return Ok(()) };
        let item = format!("- {}\n", text.trim_end().replace('\n', "\n  "));
        resources.edit_all(|resource| {
            let annotations = resource.rewrite_annotations()?;
            let (key, value) = match annotations.get(ORIGIN) {
                None => (ORIGIN, text.clone()),
                Some(_) => {
                    (TRANSFORMATIONS, annotations.get(TRANSFORMATIONS).map_or("", scalars::raw).to_owned() + &item)
                }
            };
            annotate(&mut resource.node, key, value)
        })
    }
}

fn describe(repository: &str, file: &str, kind: &str) -> String {
    format!("{repository}configuredIn: {file}\nconfiguredBy:\n  apiVersion: builtin\n  kind: {kind}\n")
}

fn annotate(object: &mut Node, key: &str, text: String) -> Result<()> {
    let value = scalars::string_at(text, &Origin::default());
    object.map_at(&["metadata", "annotations"])?.insert(key, value);
    Ok(())
}

/// Unlike a path in the repository, this one may start with `..`.
fn join(path: &str, entry: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').chain(entry.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
