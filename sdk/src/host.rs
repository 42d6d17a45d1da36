use crate::Node;

/// All that a plugin can learn about the world.
///
/// `None` means "not found". Nothing here returns an error: when the host cannot answer, the render ends.
/// Paths start at the repository's root and use `/`; links are followed.
pub trait Host {
    fn read(&self, path: &str) -> Option<Vec<u8>>;

    /// A folder's entries, sorted by name.
    fn list(&self, path: &str) -> Option<Vec<DirEntry>>;

    fn stat(&self, path: &str) -> Option<Metadata>;

    /// Pins a remote, and gives the folder in which the methods above find its files. That path starts with `/`.
    fn fetch(&self, remote: Remote<'_>) -> String;

    /// Renders a folder with another plugin. If that fails, this render ends too.
    /// That plugin sees Argo CD's variables, but not those that this stage declares.
    fn render_with(&self, plugin: &str, path: &str, params: &serde_json::Value) -> Vec<Node>;

    /// A variable that the stage declares, or one of Argo CD's.
    fn variable(&self, name: &str) -> Option<String>;

    /// The names that the stage declares, sorted.
    fn variable_names(&self) -> Vec<String>;

    fn app_name(&self) -> String;

    /// The destination namespace.
    fn namespace(&self) -> Option<String>;

    /// The commit being rendered. A plugin that asks runs again on every commit.
    fn revision(&self) -> Option<String>;

    /// The destination's version, such as `1.34.3`.
    fn kube_version(&self) -> Option<String>;

    /// What the destination serves, as `group/version` and `group/version/Kind`.
    fn api_versions(&self) -> Option<Vec<String>>;

    /// Secret bytes that stay the same for this Application and plugin until the user renews them.
    fn seed(&self) -> [u8; 32];

    fn seed_age(&self) -> SeedAge;

    /// Says until when, in seconds since 1970, something made from the seed is valid. The host warns the user in time.
    fn expires(&self, at: u64);

    /// A live object. The namespace is empty for a cluster-scoped kind. Needs [`Capability::Cluster`](crate::Capability).
    fn live_object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<serde_json::Value>;

    /// Live objects, sorted by namespace and name. An empty namespace means all of them. Needs the same capability.
    fn live_objects(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<serde_json::Value>;

    /// Shows the user a message.
    fn log(&self, level: Level, message: &str);

    /// Call this before reading a secret. From then on the host shows only messages and diagnostics that are one of
    /// these phrases, or two joined by `: `. It drops their file and line, so put those into the phrase.
    /// A store's failure names the path only if that is a phrase too.
    fn prepare(&self, phrases: &[String]);

    /// The keys and values at a path of a SecretStore. Needs [`Capability::Secrets`](crate::Capability).
    fn secret(&self, store: &str, path: &str, version: Option<&str>) -> Option<SecretData>;

    /// Decrypts an age file with a SecretStore's keys; `None` if no key fits. Needs the same capability.
    fn decrypt(&self, store: &str, ciphertext: &[u8]) -> Option<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remote<'a> {
    /// `revision` is a branch, tag or commit; empty for the default branch.
    Git { url: &'a str, revision: &'a str },
    /// `repository` is `https://` or `oci://`, and `version` may be a range. The folder holds `Chart.yaml`.
    Chart { repository: &'a str, name: &'a str, version: &'a str },
    /// One file on the web. For this, [`Host::fetch`] gives the path of the file itself.
    File { url: &'a str },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SeedAge {
    /// When the seed was made, in seconds since 1970: a "now" that does not change between renders.
    pub made_at: u64,
    /// The user has asked for new values, and no sync has applied them yet.
    pub is_renewing: bool,
}

pub type SecretData = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Directory,
    Symlink,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirEntry {
    pub name: String,
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// Never [`EntryKind::Symlink`].
    pub kind: EntryKind,
    /// The same place with no links, `.` or `..` in its path.
    pub real_path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Info,
    Warning,
    Error,
}
