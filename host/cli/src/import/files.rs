//! Reads Argo CD's resources from files, folders and standard input.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
use holdfast_manifest::{into_objects, yaml};

use super::Given;

pub fn read(paths: &[PathBuf]) -> anyhow::Result<Given> {
    let mut given = Given::default();
    for path in paths {
        if path == Path::new("-") {
            let text = io::read_to_string(io::stdin()).context("cannot read standard input")?;
            given.add("standard input", text.as_bytes())?;
        } else if path.is_dir() {
            given.add_folder(path)?;
        } else {
            given.add(&path.display().to_string(), &contents(path)?)?;
        }
    }
    Ok(given)
}

fn contents(file: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

impl Given {
    /// Hidden folders, links to folders and charts' templates are not entered.
    fn add_folder(&mut self, folder: &Path) -> anyhow::Result<()> {
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if name == "templates" && folder.join("Chart.yaml").exists() {
                let path = crate::style::safe(&folder.to_string_lossy()).into_owned();
                eprintln!(
                    "holdfast: {path} is a chart; for what it renders, run `holdfast render {path} | holdfast import -`"
                );
            } else if entry.file_type()?.is_dir() && !name.starts_with('.') {
                self.add_folder(&path)?;
            } else if path.is_file() && [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending)) {
                // A repository has much that is not Argo CD's, and need not even be YAML.
                let bytes = contents(&path)?;
                if ["argoproj.io", "argocd-"].iter().any(|mark| String::from_utf8_lossy(&bytes).contains(mark)) {
                    self.add(&path.display().to_string(), &bytes)?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, bytes: &[u8]) -> anyhow::Result<()> {
        let documents = yaml::parse(name, yaml::decode(name, bytes)?).map_err(|fault| {
            // The parser's own message could quote a value.
            match String::from_utf8_lossy(bytes).contains("Secret") {
                true => anyhow!("{}: this is not valid YAML", fault.origin),
                false => anyhow!(fault),
            }
        })?;
        for object in into_objects(documents)? {
            if object.kind() == Some("Application") {
                let name = object.name().unwrap_or_default().to_owned();
                self.origins.entry(name).or_default().push(object.origin.to_string());
            }
            let value = serde_json::to_value(&object);
            self.objects.push(value.map_err(|_| object.error("a value in this object has no JSON form"))?);
        }
        Ok(())
    }
}
