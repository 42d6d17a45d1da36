//! Lists the files of a chart's folder.

use std::cell::OnceCell;

use holdfast_sdk::{EntryKind, Host, Links, Origin, path};

use super::{File, ignore::Rules};
use crate::Result;

pub fn files(folder: &str, obeys_ignore_file: bool, host: &dyn Host) -> Result<Vec<File>> {
    let ignore_file = path::child(folder, ".helmignore");
    let text = obeys_ignore_file.then(|| host.read(&ignore_file)).flatten().unwrap_or_default();
    let rules = Rules::parse(&ignore_file, &text)?;
    let mut walk = Walk { host, rules, links: Links::default(), files: Vec::new() };
    walk.visit(folder, "")?;
    Ok(walk.files)
}

struct Walk<'a> {
    host: &'a dyn Host,
    rules: Rules,
    links: Links,
    files: Vec<File>,
}

impl Walk<'_> {
    fn visit(&mut self, folder: &str, below: &str) -> Result<()> {
        for entry in self.host.list(folder).ok_or_else(|| Origin::file(folder).error("there is no such folder"))? {
            let (origin, name) = (path::child(folder, &entry.name), path::child(below, &entry.name));
            let link = match entry.kind {
                EntryKind::Symlink if self.rules.ignore(&name, false) && self.rules.ignore(&name, true) => continue,
                EntryKind::Symlink => {
                    Some(self.host.stat(&origin).ok_or_else(|| Origin::file(&origin).error("the link leads nowhere"))?)
                }
                _ => None,
            };
            let is_folder = link.as_ref().map_or(entry.kind, |target| target.kind) == EntryKind::Directory;
            match link {
                _ if self.rules.ignore(&name, is_folder) => {}
                _ if !is_folder => self.files.push(File { name, origin, content: OnceCell::new() }),
                None => self.visit(&origin, &name)?,
                Some(target) => {
                    self.links.enter(&origin, target.real_path)?;
                    self.visit(&origin, &name)?;
                    self.links.leave();
                }
            }
        }
        Ok(())
    }
}
