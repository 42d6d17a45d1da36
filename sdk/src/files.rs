//! Finds and reads the manifests in a folder.

use glob::Pattern;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Diagnostic, EntryKind, Host, Level, Links, Node, Origin, Output, into_objects, path, yaml};

/// A file that holds this is not a manifest.
const SKIP_MARK: &str = "+argocd:skip-file-rendering";

/// Keeps `{a,b}{c,d}…` from multiplying without end.
const MAX_ALTERNATIVES: usize = 1024;

/// Which of a folder's files to read. With `#[serde(flatten)]` it adds its three to a plugin's parameters.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
pub struct Selection {
    /// Read the folders below too.
    pub recurse: bool,
    /// Read only files whose path in the folder matches this glob. `*` also matches `/`; `{a,b}` is either.
    pub include: String,
    /// Leave out files whose path in the folder matches this glob.
    pub exclude: String,
}

/// A file that must exist, as text.
///
/// ```
/// use holdfast_sdk::{files, testing::MemoryHost};
///
/// let host = MemoryHost::default().file("web/motd", "hello");
/// assert_eq!(files::text(&host, "web/motd").unwrap(), "hello");
/// assert_eq!(files::text(&host, "web/other").unwrap_err().to_string(), "web/other: there is no such file");
/// ```
pub fn text(host: &dyn Host, path: &str) -> Result<String, Diagnostic> {
    let bytes = host.read(path).ok_or_else(|| Origin::file(path).error("there is no such file"))?;
    yaml::decode(path, &bytes).map(str::to_owned)
}

/// The objects in the selected files, in the order of their paths, or the faults of every file that has one.
/// `parse` turns a file's path and text into documents; [`yaml::parse`] does that plainly.
pub fn objects(
    host: &dyn Host,
    folder: &str,
    selection: &Selection,
    parse: impl FnMut(&str, &str) -> Result<Vec<Node>, Diagnostic>,
) -> Output {
    let files = find(host, folder, selection, &["yaml", "yml", "json", "jsonnet"])?;
    // Argo CD would render it, so passing over it would lose its objects.
    if let Some(file) = files.iter().find(|file| file.ends_with(".jsonnet")) {
        let advice = "this plugin does not evaluate Jsonnet; put a `directory` stage first, or `exclude` the file";
        return Err(Origin::file(file).error(advice).into());
    }
    if files.is_empty() {
        warn_of_none(host, folder, selection, ".yaml, .yml or .json");
    }
    objects_in(host, &files, parse)
}

/// The paths of a folder's selected files that have one of these extensions, in order.
///
/// ```
/// use holdfast_sdk::{files, testing::MemoryHost};
///
/// let host = MemoryHost::default().file("web/app.cue", "").file("web/notes.md", "");
/// assert_eq!(files::find(&host, "web", &Default::default(), &["cue"]).unwrap(), ["web/app.cue"]);
/// ```
pub fn find(
    host: &dyn Host,
    folder: &str,
    selection: &Selection,
    extensions: &[&str],
) -> Result<Vec<String>, Diagnostic> {
    let mut walk = Walk {
        host,
        folder,
        extensions,
        recurse: selection.recurse,
        include: patterns("include", &selection.include)?,
        exclude: patterns("exclude", &selection.exclude)?,
        links: Links::default(),
        files: Vec::new(),
    };
    walk.visit("")?;
    Ok(walk.files)
}

/// Tells the user that [`find`] found nothing. `kinds` names what it looked for, such as `.cue`.
pub fn warn_of_none(host: &dyn Host, folder: &str, selection: &Selection, kinds: &str) {
    let place = if folder.is_empty() { "the repository's root" } else { folder };
    let scope = if selection.recurse { "" } else { " (folders in it are read only with `recurse`)" };
    host.log(Level::Warning, &format!("{place} has no {kinds} file to read{scope}"));
}

/// As [`objects`], for files that [`find`] gave. It unwraps each `List`, and honours `+argocd:skip-file-rendering`.
pub fn objects_in(
    host: &dyn Host,
    files: &[String],
    mut parse: impl FnMut(&str, &str) -> Result<Vec<Node>, Diagnostic>,
) -> Output {
    let (mut objects, mut faults) = (Vec::new(), Vec::new());
    for file in files {
        let mut read = || {
            let bytes = host.read(file).ok_or_else(|| Origin::file(file).error("the link leads nowhere"))?;
            let text = yaml::decode(file, &bytes)?;
            if text.contains(SKIP_MARK) { Ok(Vec::new()) } else { into_objects(parse(file, text)?) }
        };
        match read() {
            Ok(found) => objects.extend(found),
            Err(fault) => faults.push(fault),
        }
    }
    if faults.is_empty() { Ok(objects) } else { Err(faults) }
}

/// What a plugin that edits objects works on: the previous stage's, or as a first stage the folder's [`objects`].
///
/// ```
/// use holdfast_sdk::{files, testing::MemoryHost, yaml};
///
/// let host = MemoryHost::default().file("web/app.yaml", "kind: Service\nspec: {ports: [{name: http}]}");
/// let mut objects = files::input_or_objects(&host, "web", None, &Default::default(), yaml::parse).unwrap();
///
/// let mut places = Vec::new();
/// objects[0].walk_mut(&mut |node| places.extend(node.as_str().map(|text| format!("{}: {text}", node.origin))));
/// assert_eq!(places, ["web/app.yaml:1: Service", "web/app.yaml:2: http"]);
/// ```
pub fn input_or_objects(
    host: &dyn Host,
    folder: &str,
    input: Option<Vec<Node>>,
    selection: &Selection,
    parse: impl FnMut(&str, &str) -> Result<Vec<Node>, Diagnostic>,
) -> Output {
    match input {
        None => objects(host, folder, selection, parse),
        Some(objects) if *selection == Selection::default() => Ok(objects),
        Some(_) => Err(Diagnostic::new("`recurse`, `include` and `exclude` apply only to a first stage").into()),
    }
}

struct Walk<'a> {
    host: &'a dyn Host,
    folder: &'a str,
    extensions: &'a [&'a str],
    recurse: bool,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
    links: Links,
    files: Vec<String>,
}

impl Walk<'_> {
    fn visit(&mut self, below: &str) -> Result<(), Diagnostic> {
        let here = if below.is_empty() { self.folder.to_owned() } else { path::child(self.folder, below) };
        let entries = self.host.list(&here).ok_or_else(|| Origin::file(&here).error("there is no such folder"))?;
        for entry in entries {
            let (relative, full) = (path::child(below, &entry.name), path::child(&here, &entry.name));
            let extension = entry.name.rsplit_once('.').map_or("", |(_, extension)| extension);
            match entry.kind {
                EntryKind::Directory if self.recurse => self.visit(&relative)?,
                EntryKind::Directory => {}
                _ if self.extensions.contains(&extension) => {
                    if self.selects(&relative) {
                        self.files.push(full);
                    }
                }
                // kubectl and Argo CD pass over it too, but its author cannot have meant that.
                EntryKind::File if self.extensions.contains(&&*extension.to_lowercase()) && self.selects(&relative) => {
                    self.host.log(Level::Warning, &format!("{full} is not read: its extension is not in lower case"));
                }
                EntryKind::Symlink if self.recurse && !self.excludes(&format!("{relative}/")) => {
                    self.follow(&relative, &full)?;
                }
                EntryKind::Symlink | EntryKind::File => {}
            }
        }
        Ok(())
    }

    fn follow(&mut self, relative: &str, full: &str) -> Result<(), Diagnostic> {
        // It may have led to a folder of manifests, which must not vanish in silence.
        let target = self.host.stat(full).ok_or_else(|| Origin::file(full).error("the link leads nowhere"))?;
        if target.kind != EntryKind::Directory {
            return Ok(());
        }
        self.links.enter(full, target.real_path)?;
        self.visit(relative)?;
        self.links.leave();
        Ok(())
    }

    fn selects(&self, path: &str) -> bool {
        (self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches(path))) && !self.excludes(path)
    }

    fn excludes(&self, path: &str) -> bool {
        self.exclude.iter().any(|pattern| pattern.matches(path))
    }
}

/// One pattern for each alternative of a glob.
fn patterns(name: &str, glob: &str) -> Result<Vec<Pattern>, Diagnostic> {
    let invalid = |why: &str| Diagnostic::new(format!("`{name}` is not a valid glob: {why}: {glob}"));
    let mut pending = Vec::from_iter((!glob.is_empty()).then(|| glob.to_owned()));
    let mut patterns = Vec::new();
    while let Some(mut glob) = pending.pop() {
        if pending.len() + patterns.len() > MAX_ALTERNATIVES {
            return Err(invalid("it has too many alternatives"));
        }
        if let Some((before, rest)) = glob.rsplit_once('{') {
            let (choices, after) = rest.split_once('}').ok_or_else(|| invalid("a `{` is not closed"))?;
            pending.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
            continue;
        }
        // In Argo CD `**` is no different from `*`.
        while glob.contains("**") {
            glob = glob.replace("**", "*");
        }
        patterns.push(Pattern::new(&glob).map_err(|why| invalid(why.msg))?);
    }
    Ok(patterns)
}
