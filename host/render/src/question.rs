//! Everything a stage can ask the host. The cache's correctness rests on this list being whole.

use std::{collections::BTreeSet, sync::Arc};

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

    /// One hash of the answers that the sources' trees give. A commit touched these reads if it changed the hash.
    pub fn fingerprint(&self, trees: &[SharedTree]) -> Hash {
        let questions =
            self.stages.iter().flat_map(|(source, stage)| stage.iter().map(move |question| (*source, question)));
        let about_files: BTreeSet<_> = questions
            .filter_map(
                |(source, question)| if let Question::Source(asked) = question { Some((source, asked)) } else { None },
            )
            .collect();
        let answer = |(source, question): (usize, &SourceQuestion)| question.fingerprint(&**trees.get(source)?).ok();
        digest(&about_files.into_iter().map(|asked| (asked, answer(asked))).collect::<Vec<_>>())
    }
}
