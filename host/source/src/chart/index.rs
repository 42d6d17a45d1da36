//! A chart repository's `index.yaml`. Large ones are nearly all descriptions, so they are read as a stream of
//! events, and only what finds an archive is kept.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{Event, Parser, StrInput};
use holdfast_versions::Range;
use serde::{Deserialize, Serialize};

use crate::error::Cause;
use crate::net::Document;

/// Charts, versions, URLs and anchors together. Each takes a few bytes to write, and many times that to keep.
const MAX_KEPT: usize = 1_000_000;

#[derive(Deserialize, Serialize)]
pub(super) struct Index {
    entries: HashMap<String, Vec<Entry>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Entry {
    pub version: String,
    /// Empty in some indexes.
    pub digest: String,
    pub urls: Vec<String>,
}

impl Index {
    /// The version with exactly this name, or else the highest in range.
    pub fn find(&self, name: &str, version: &str) -> Result<&Entry, Cause> {
        let entries = self.entries.get(name).ok_or("the repository has no chart of that name")?;
        let entries = entries.iter().filter(|entry| !entry.urls.is_empty() && !entry.version.is_empty());
        if let Some(entry) = entries.clone().find(|entry| entry.version == version) {
            return Ok(entry);
        }
        let range = Range::parse(version)?;
        Ok(range.highest(entries.rev().map(|entry| (&entry.version, entry))).ok_or("no version of the chart fits")?)
    }
}

impl Document for Index {
    const KIND: &str = "index";
    const MAX_BYTES: u64 = 256 << 20;

    fn parse(body: Vec<u8>) -> Result<Self, Cause> {
        // JSON's reader is quicker but counts nothing, so it gets only what has too few values to matter.
        let is_small = || body.iter().filter(|&&byte| byte == b',').count() < MAX_KEPT;
        let from_json =
            (body.trim_ascii_start().starts_with(b"{") && is_small()).then(|| serde_json::from_slice(&body));
        let parse = || match from_json {
            Some(Ok(index)) => Ok(index),
            _ => from_yaml(str::from_utf8(&body)?),
        };
        Ok(parse().map_err(|cause| format!("its index.yaml is not a chart index: {cause}"))?)
    }

    fn save(&self, to: &mut Vec<u8>) -> Result<(), Cause> {
        Ok(serde_json::to_writer(to, self)?)
    }
}

fn from_yaml(text: &str) -> Result<Index, Cause> {
    let mut events = Events { parser: Parser::new_from_str(text), anchored: HashMap::new(), kept: 0 };
    let mut entries = None;
    let root = events.next()?;
    events.fields(root, |events, key, value| match key {
        "entries" => {
            let charts = entries.insert(HashMap::new());
            events.fields(value, |events, name, versions| {
                events.keep()?;
                charts.insert(name.to_owned(), events.items(versions, read_entry)?);
                Ok(())
            })
        }
        _ => events.skip(value),
    })?;
    Ok(Index { entries: entries.ok_or("it has no entries")? })
}

fn read_entry<'a>(events: &mut Events<'a>, start: Step<'a>) -> Result<Entry, Cause> {
    let mut entry = Entry::default();
    events.fields(start, |events, key, value| {
        match key {
            "version" => entry.version = events.text(value)?,
            "digest" => entry.digest = events.text(value)?,
            "urls" => entry.urls = events.items(value, Events::text)?,
            _ => events.skip(value)?,
        }
        Ok(())
    })?;
    Ok(entry)
}

enum Step<'a> {
    Text(Cow<'a, str>),
    Map,
    List,
    End,
}

/// A value of the wrong type reads as empty, so that one odd entry does not spoil the others.
struct Events<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchored: HashMap<usize, Cow<'a, str>>,
    kept: usize,
}

impl<'a> Events<'a> {
    fn keep(&mut self) -> Result<(), Cause> {
        self.kept += 1;
        if self.kept > MAX_KEPT {
            return Err(format!("it has over {MAX_KEPT} charts, versions, URLs and anchors").into());
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Step<'a>, Cause> {
        while let Some(event) = self.parser.next_event() {
            let event = event?.0;
            // The parser remembers each anchor's name.
            if let Event::Scalar { anchor_id: 1.., .. }
            | Event::MappingStart { anchor_id: 1.., .. }
            | Event::SequenceStart { anchor_id: 1.., .. } = event
            {
                self.keep()?;
            }
            return Ok(match event {
                Event::Scalar { value, anchor_id, .. } => {
                    // Each alias is a copy, so only what is short enough for a URL can have one.
                    if anchor_id != 0 && value.len() <= 256 {
                        self.anchored.insert(anchor_id, value.clone());
                    }
                    Step::Text(value)
                }
                Event::Alias { anchor_id, .. } => {
                    Step::Text(self.anchored.get(&anchor_id).cloned().unwrap_or_default())
                }
                Event::MappingStart { .. } => Step::Map,
                Event::SequenceStart { .. } => Step::List,
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => Step::End,
                _ => continue,
            });
        }
        Err("it is empty".into())
    }

    fn skip(&mut self, start: Step<'a>) -> Result<(), Cause> {
        let mut depth = usize::from(matches!(start, Step::Map | Step::List));
        while depth > 0 {
            match self.next()? {
                Step::Map | Step::List => depth += 1,
                Step::End => depth -= 1,
                Step::Text(_) => {}
            }
        }
        Ok(())
    }

    fn text(&mut self, start: Step<'a>) -> Result<String, Cause> {
        match start {
            Step::Text(text) if !matches!(&*text, "null" | "~") => Ok(text.into_owned()),
            other => self.skip(other).map(|()| String::new()),
        }
    }

    fn fields(
        &mut self,
        start: Step<'a>,
        mut read: impl FnMut(&mut Self, &str, Step<'a>) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let Step::Map = start else { return self.skip(start) };
        loop {
            let key = match self.next()? {
                Step::End => return Ok(()),
                Step::Text(key) => key,
                other => self.text(other)?.into(),
            };
            let value = self.next()?;
            read(self, &key, value)?;
        }
    }

    fn items<T>(
        &mut self,
        start: Step<'a>,
        read: fn(&mut Self, Step<'a>) -> Result<T, Cause>,
    ) -> Result<Vec<T>, Cause> {
        let Step::List = start else { return self.skip(start).map(|()| Vec::new()) };
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Step::End => break,
                item => items.push(read(self, item)?),
            }
            self.keep()?;
        }
        items.shrink_to_fit();
        Ok(items)
    }
}

#[cfg(test)]
mod tests {
    use holdfast_test_inputs::damaged;

    use super::*;

    #[test]
    fn what_is_read_from_a_damaged_index_is_found_again_once_saved() {
        let yaml = "apiVersion: v1\nentries:\n  web:\n  - {version: &v 1.0.0, digest: ab, urls: [a.tgz], x: [{y: *v}]}\n  \
            - version: 1.1.0-rc\n    urls:\n    - b.tgz\n  db: ~\n";
        let json = r#"{"entries": {"web": [{"version": "1.0.0", "urls": ["a.tgz"], "x": [1]}], "db": []}}"#;
        let url = |index: &Index| index.find("web", ">0.1").ok().map(|entry| entry.urls[0].clone());
        for sample in [yaml, json] {
            let copies = damaged(sample.as_bytes(), "[¦]¦{¦}¦,¦: ¦- ¦? ¦\n¦ ¦\"¦*v¦&v ¦---\n¦null¦é¦\0", 2000);
            let found = copies.filter_map(|copy| Index::parse(copy).ok()).filter(|index| {
                let mut saved = Vec::new();
                index.save(&mut saved).unwrap();
                assert_eq!(url(&Index::parse(saved).unwrap()), url(index));
                url(index).is_some()
            });
            assert!(found.count() > 50);
        }
    }

    #[test]
    fn a_flood_of_tiny_entries_is_refused() {
        let flood = format!(r#"{{"entries": {{"web": [{}{{}}]}}}}"#, "{},".repeat(MAX_KEPT));
        let error = Index::parse(flood.into()).err().unwrap().to_string();
        assert!(error.contains("over 1000000 charts, versions"), "{error}");
    }
}
