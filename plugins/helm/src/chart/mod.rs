//! A chart and its subcharts, sorted out of a flat list of files as Helm does.

mod archive;
mod fetch;
mod folder;
mod ignore;
mod metadata;

use std::{cell::OnceCell, collections::BTreeMap, rc::Rc};

use holdfast_gotemplate::Map;
use holdfast_sdk::{Host, Origin, path};
pub use metadata::{Dependency, Metadata};

use crate::{Result, values};

/// Subcharts within subcharts.
const MAX_DEPTH: usize = 32;

#[derive(Clone)]
pub struct Chart {
    pub metadata: Metadata,
    /// The path of its `Chart.yaml`.
    pub origin: String,
    /// Clones share these, so they are replaced and never changed.
    pub values: Map,
    pub schema: Option<Rc<File>>,
    pub templates: Vec<Rc<File>>,
    /// What `.Files` holds.
    pub files: Vec<Rc<File>>,
    pub subcharts: Vec<Chart>,
    lock: Option<Rc<File>>,
}

#[derive(Debug)]
pub struct File {
    /// From its chart's folder.
    pub name: String,
    /// From the repository's root. An archive counts as a folder.
    pub origin: String,
    content: OnceCell<Rc<[u8]>>,
}

impl File {
    /// For a file that is read once. Helm drops a byte-order mark from every file.
    pub fn to_vec(&self, host: &dyn Host) -> Result<Vec<u8>> {
        let content = self.content.get().map(|content| content.to_vec()).or_else(|| host.read(&self.origin));
        let mut content = content.ok_or_else(|| Origin::file(&self.origin).error("the file cannot be read"))?;
        if content.starts_with("\u{feff}".as_bytes()) {
            content.drain(.."\u{feff}".len());
        }
        Ok(content)
    }

    pub fn read(&self, host: &dyn Host) -> Result<Rc<[u8]>> {
        if let Some(content) = self.loaded() {
            return Ok(content);
        }
        let content = self.to_vec(host)?;
        Ok(self.content.get_or_init(|| content.into()).clone())
    }

    pub fn loaded(&self) -> Option<Rc<[u8]>> {
        self.content.get().cloned()
    }
}

/// The chart in a folder, with every dependency that its `Chart.yaml` names.
pub fn load(folder: &str, host: &dyn Host) -> Result<Chart> {
    let mut loader = Loader { host, unpacked: 0 };
    let mut chart = loader.folder(folder, true)?;
    if chart.metadata.is_library() {
        return Err(Origin::file(&chart.origin).error("a library chart cannot be installed"));
    }
    fetch::missing(&mut chart, folder, &mut loader)?;
    Ok(chart)
}

struct Loader<'a> {
    host: &'a dyn Host,
    /// Bytes that all archives have given so far.
    unpacked: u64,
}

impl Loader<'_> {
    fn folder(&mut self, folder: &str, obeys_ignore_file: bool) -> Result<Chart> {
        self.chart(folder, folder::files(folder, obeys_ignore_file, self.host)?, 0)
    }

    fn chart(&mut self, folder: &str, mut files: Vec<File>, depth: usize) -> Result<Chart> {
        let origin = path::child(folder, "Chart.yaml");
        if depth > MAX_DEPTH {
            return Err(Origin::file(&origin).error(format!("subcharts nest more than {MAX_DEPTH} deep")));
        }
        let at = files.iter().position(|file| file.name == "Chart.yaml");
        let description = files.remove(at.ok_or_else(|| Origin::file(&origin).error("the file is missing"))?);
        let metadata =
            Metadata::read(&description, files.iter().find(|file| file.name == "requirements.yaml"), self.host)?;
        let is_old = metadata.api_version == "v1";
        let (templates, subcharts) = (Vec::new(), Vec::new());
        let mut chart = Chart {
            metadata,
            origin,
            values: Map::default(),
            schema: None,
            templates,
            files: Vec::new(),
            subcharts,
            lock: None,
        };
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            match (&*file.name, file.name.split_once('/')) {
                ("values.yaml", _) => chart.values = values::parse(&file.origin, &file.to_vec(self.host)?)?,
                ("values.schema.json", _) => chart.schema = Some(file.into()),
                ("Chart.lock" | "requirements.lock", _) => {
                    let file = Rc::new(file);
                    chart.files.extend((is_old && file.name != "Chart.lock").then(|| file.clone()));
                    chart.lock = Some(file);
                }
                ("requirements.yaml", _) if !is_old => {}
                (_, Some(("templates", _))) => chart.templates.push(file.into()),
                (_, Some(("charts", inside))) if !inside.ends_with(".prov") => match inside.split_once('/') {
                    _ if inside.starts_with(['_', '.']) => {}
                    Some((subchart, name)) => {
                        folders.entry(subchart.to_owned()).or_default().push(File { name: name.to_owned(), ..file })
                    }
                    None if inside.ends_with(".tgz") => {
                        let files = archive::files(&file.origin, &file.to_vec(self.host)?, &mut self.unpacked)?;
                        chart.subcharts.push(self.chart(&file.origin, files, depth + 1)?);
                    }
                    None => {
                        return Err(Origin::file(&file.origin).error("charts/ may hold only folders and .tgz archives"));
                    }
                },
                _ => chart.files.push(file.into()),
            }
        }
        for (name, files) in folders {
            chart.subcharts.push(self.chart(&path::child(folder, &format!("charts/{name}")), files, depth + 1)?);
        }
        Ok(chart)
    }
}
