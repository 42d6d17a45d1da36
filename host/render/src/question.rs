//! Everything a stage can ask the host. The cache's correctness rests on this list being whole.

use std::{collections::BTreeSet, sync::Arc};

use blake3::Hash;
use holdfast_objects::digest;
use holdfast_source::{SharedTree, Tree, TreeError};
use serde::{Deserialize, Serialize};

use crate::{Context, Stage, sandbox::Capability, secrecy::Fetched};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Question {
    Source(SourceQuestion),
    Context(ContextQuestion),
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

/// What one stage's questions are put to.
#[derive(Clone)]
pub(crate) struct World {
    pub tree: SharedTree,
    pub context: Arc<Context>,
    pub stage: Arc<Stage>,
    pub grants: &'static [Capability],
    pub fetched: Arc<Fetched>,
    /// The stage's input may hold a secret.
    pub is_tainted: bool,
    pub shows_secrets: bool,
}

impl World {
    /// The hash that asking would record, or `None` if the host could not answer.
    pub fn fingerprint(&self, question: &Question) -> Option<Hash> {
        match question {
            Question::Source(question) => question.fingerprint(&*self.tree).ok(),
            Question::Context(question) => self.answer(question).ok().as_ref().map(digest),
        }
    }

    /// Every answer about the context is some strings, or "not found".
    pub fn answer(&self, question: &ContextQuestion) -> Result<Option<Vec<String>>, String> {
        let (context, one) = (&self.context, |text| vec![text]);
        Ok(match question {
            ContextQuestion::Variable(name) => context.variable(&self.stage, name)?.map(one),
            ContextQuestion::VariableNames => Some(self.stage.variables.keys().cloned().collect()),
            ContextQuestion::AppName => Some(one(context.app_name.clone())),
            ContextQuestion::Namespace => context.namespace.clone().map(one),
            ContextQuestion::Revision => context.revision.clone().map(one),
            ContextQuestion::KubeVersion => context.cluster.version.clone().map(one),
            ContextQuestion::ApiVersions => context.cluster.api_versions.clone()?.map(|versions| versions.to_vec()),
        })
    }
}

impl SourceQuestion {
    fn fingerprint(&self, tree: &dyn Tree) -> Result<Hash, TreeError> {
        Ok(match self {
            Self::Read(path) => digest(&tree.content_id(path)?),
            Self::List(path) => digest(&tree.list(path)?),
            Self::Stat(path) => digest(&tree.stat(path)?),
        })
    }
}

/// What a render asked of its repository, absences and listings included.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    pub(crate) stages: Vec<Arc<[Question]>>,
}

impl Reads {
    /// Adds another render's reads to these.
    pub fn extend(&mut self, other: &Self) {
        self.stages.extend(other.stages.iter().cloned());
    }

    /// One hash of the answers that a tree gives. A commit touched these reads if it changed the hash.
    pub fn fingerprint(&self, tree: &dyn Tree) -> Hash {
        let questions = self.stages.iter().flat_map(|stage| stage.iter());
        let source: BTreeSet<_> = questions
            .filter_map(|question| if let Question::Source(source) = question { Some(source) } else { None })
            .collect();
        digest(&source.into_iter().map(|question| (question, question.fingerprint(tree).ok())).collect::<Vec<_>>())
    }
}
