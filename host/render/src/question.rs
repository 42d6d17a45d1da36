//! Everything a stage can ask the host. The cache's correctness rests on this list being whole.

use std::{collections::BTreeSet, fmt, sync::Arc};

use blake3::Hash;
use holdfast_objects::digest;
use holdfast_source::{SharedTree, Tree, TreeError};
use serde::{Deserialize, Serialize};

use crate::{Lookup, Remote};

/// The cache asks them again in this order, so a remote is in place before its files are asked for.
/// Questions to a SecretStore are missing: a stage that asks one is never cached.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Question {
    Fetch(Box<Remote>),
    Source(SourceQuestion),
    Context(ContextQuestion),
    Seed,
    SeedAge,
    Live(Box<Lookup>),
    Inner(Box<InnerStage>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum SourceQuestion {
    Read(String),
    List(String),
    Stat(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum ContextQuestion {
    Variable(String),
    VariableNames,
    AppName,
    Namespace,
    Revision,
    KubeVersion,
    ApiVersions,
}

/// A stage that another plugin asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct InnerStage {
    pub plugin: String,
    pub folder: String,
    pub params: String,
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fetch(remote) => write!(f, "remote {}", remote.mount_point()),
            Self::Source(SourceQuestion::Read(path)) => write!(f, "file {path}"),
            Self::Source(SourceQuestion::List(path)) => write!(f, "listing of {path}/"),
            Self::Source(SourceQuestion::Stat(path)) => write!(f, "existence of {path}"),
            Self::Context(ContextQuestion::Variable(name)) => write!(f, "variable {name}"),
            Self::Context(ContextQuestion::VariableNames) => f.write_str("names of the variables"),
            Self::Context(ContextQuestion::AppName) => f.write_str("Application's name"),
            Self::Context(ContextQuestion::Namespace) => f.write_str("destination namespace"),
            Self::Context(ContextQuestion::Revision) => f.write_str("commit id"),
            Self::Context(ContextQuestion::KubeVersion) => f.write_str("cluster's version"),
            Self::Context(ContextQuestion::ApiVersions) => f.write_str("cluster's APIs"),
            Self::Seed => f.write_str("seed"),
            Self::SeedAge => f.write_str("seed's age"),
            Self::Live(lookup) => write!(f, "live {}", lookup.id()),
            Self::Inner(stage) => write!(f, "output of {} on {}", stage.plugin, stage.folder),
        }
    }
}

impl SourceQuestion {
    pub fn fingerprint(&self, tree: &dyn Tree) -> Result<Hash, TreeError> {
        Ok(match self {
            Self::Read(path) => digest(&tree.content_id(path)?),
            Self::List(path) => digest(&tree.list(path)?),
            Self::Stat(path) => digest(&tree.stat(path)?),
        })
    }
}

/// What a render asked of its repositories, absences and listings included.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// Each stage's questions, with the number of its source.
    pub(crate) stages: Vec<(usize, Arc<[Question]>)>,
}

impl Reads {
    /// Adds another render's reads to these.
    pub fn extend(&mut self, other: &Self) {
        self.stages.extend(other.stages.iter().cloned());
    }

    /// The paths of the files that were read, or looked for, in the sources' own trees.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.about_files().into_iter().filter_map(|(_, question)| match question {
            SourceQuestion::Read(path) if !path.starts_with('/') => Some(path.as_str()),
            _ => None,
        })
    }

    /// One hash of the answers that the sources' trees give. A commit touched these reads if it changed the hash.
    pub fn fingerprint(&self, trees: &[SharedTree]) -> Hash {
        let answer = |(source, question): (usize, &SourceQuestion)| question.fingerprint(&**trees.get(source)?).ok();
        digest(&self.about_files().into_iter().map(|asked| (asked, answer(asked))).collect::<Vec<_>>())
    }

    /// Each with the number of its source.
    pub(crate) fn about_files(&self) -> BTreeSet<(usize, &SourceQuestion)> {
        let questions = self.stages.iter().flat_map(|(source, stage)| stage.iter().map(move |it| (*source, it)));
        questions
            .filter_map(|(source, it)| if let Question::Source(asked) = it { Some((source, asked)) } else { None })
            .collect()
    }
}
