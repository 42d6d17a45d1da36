//! Finds and reads imports through the host, so that each place that was tried is part of the cache key.

use holdfast_sdk::{Diagnostic, EntryKind, Host, Level, path};

use crate::fault::Fault;

pub struct Imports<'a> {
    host: &'a dyn Host,
    /// Where to look after the importing file's own folder, in order.
    folders: Vec<String>,
}

impl<'a> Imports<'a> {
    /// Argo CD's order: `libs` from last to first, then the Application's folder.
    pub fn new(host: &'a dyn Host, folder: &str, libs: &[String]) -> Result<Self, Diagnostic> {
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
        Ok(Self { host, folders })
    }

    /// `from` is the importing file, which code from a parameter has not.
    pub fn resolve(&self, from: Option<&str>, wanted: &str) -> Result<String, Fault> {
        let beside = from.map(|file| file.rsplit_once('/').map_or("", |(folder, _)| folder));
        let mut tried = Vec::new();
        for folder in beside.into_iter().chain(self.folders.iter().map(String::as_str)) {
            let Some(file) = path::join(folder, wanted).filter(|file| !tried.contains(file)) else { continue };
            match self.host.stat(&file).map(|entry| entry.kind) {
                Some(EntryKind::Directory) => return Err(cannot_import(wanted, &format!("{file} is a folder"))),
                Some(_) => return Ok(file),
                None => tried.push(file),
            }
        }
        if tried.is_empty() {
            return Err(cannot_import(wanted, "it is outside the repository"));
        }
        Err(cannot_import(wanted, &format!("there is no {}", tried.join(" or "))))
    }

    pub fn bytes(&self, file: &str) -> Result<Vec<u8>, Fault> {
        let bytes = self.host.read(file).ok_or_else(|| cannot_import(file, "there is no such file"))?;
        if !file.ends_with(".jsonnet") && !file.ends_with(".libsonnet") {
            return Ok(bytes);
        }
        let code = utf8(file, bytes)?;
        Ok(code.strip_prefix('\u{feff}').unwrap_or(&code).replace("\r\n", "\n").into_bytes())
    }

    pub fn text(&self, file: &str) -> Result<String, Fault> {
        utf8(file, self.bytes(file)?)
    }
}

fn utf8(file: &str, bytes: Vec<u8>) -> Result<String, Fault> {
    String::from_utf8(bytes).map_err(|_| cannot_import(file, "it is not UTF-8"))
}

fn cannot_import(wanted: &str, why: &str) -> Fault {
    Fault { span: None, cause: format!("cannot import {wanted:?}: {why}") }
}
