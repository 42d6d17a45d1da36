//! Finds and reads imports through the host, so that each place that was tried is part of the cache key.

use std::any::Any;

use holdfast_sdk::{Diagnostic, EntryKind, Host, Level, path, sandbox_host};
use jrsonnet_evaluator::{ImportResolver, Result, error::ErrorKind::ImportCallbackError};
use jrsonnet_gcmodule::Trace;
use jrsonnet_parser::{SourceFile, SourcePath};

#[derive(Trace)]
pub struct Imports {
    /// Where to look after the importing file's own folder, in order.
    folders: Vec<String>,
}

impl Imports {
    /// Argo CD's order: `libs` from last to first, then the Application's folder.
    pub fn new(host: &dyn Host, folder: &str, libs: &[String]) -> Result<Self, Diagnostic> {
        let mut folders = Vec::new();
        for lib in libs.iter().rev() {
            let found = path::join(path::root_of(folder), lib.trim_start_matches('/'))
                .ok_or_else(|| Diagnostic::new(format!("libs: {lib} is outside the repository")))?;
            if host.stat(&found).is_some_and(|entry| entry.kind == EntryKind::Directory) {
                folders.push(found);
            } else {
                host.log(Level::Warning, &format!("libs: there is no folder {lib}, from the repository's root"));
            }
        }
        folders.push(folder.to_owned());
        Ok(Self { folders })
    }
}

pub fn source_path(file: &str) -> SourcePath {
    SourcePath::new(SourceFile::new(file.into()))
}

/// `None` for code that came from a parameter.
pub fn file_of(source: &SourcePath) -> Option<&str> {
    source.path()?.to_str()
}

impl ImportResolver for Imports {
    fn resolve_from(&self, from: &SourcePath, wanted: &str) -> Result<SourcePath> {
        let beside = file_of(from).map(|file| file.rsplit_once('/').map_or("", |(folder, _)| folder));
        let mut tried = Vec::new();
        for folder in beside.into_iter().chain(self.folders.iter().map(String::as_str)) {
            let Some(file) = path::join(folder, wanted).filter(|file| !tried.contains(file)) else { continue };
            match sandbox_host().stat(&file).map(|entry| entry.kind) {
                Some(EntryKind::Directory) => return Err(cannot_import(wanted, &format!("{file} is a folder"))),
                Some(_) => return Ok(source_path(&file)),
                None => tried.push(file),
            }
        }
        if tried.is_empty() {
            return Err(cannot_import(wanted, "it is outside the repository"));
        }
        Err(cannot_import(wanted, &format!("there is no {}", tried.join(" or "))))
    }

    fn load_file_contents(&self, resolved: &SourcePath) -> Result<Vec<u8>> {
        let file = file_of(resolved).expect("only files are resolved");
        let bytes = sandbox_host().read(file).ok_or_else(|| cannot_import(file, "there is no such file"))?;
        // jrsonnet does not say whether this is for `importstr`, which must get a data file's bytes as they are.
        if !file.ends_with(".jsonnet") && !file.ends_with(".libsonnet") {
            return Ok(bytes);
        }
        let code = str::from_utf8(&bytes).map_err(|_| cannot_import(file, "it is not UTF-8"))?;
        Ok(code.strip_prefix('\u{feff}').unwrap_or(code).replace("\r\n", "\n").into_bytes())
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}

fn cannot_import(wanted: &str, why: &str) -> jrsonnet_evaluator::Error {
    ImportCallbackError(format!("cannot import {wanted:?}: {why}")).into()
}
