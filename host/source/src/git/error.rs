//! Why a repository could not give a snapshot.

use std::error::Error;

/// Every `url` is redacted. Cloneable, because all who shared a poll or a fetch share its failure.
#[derive(Clone, Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot use the repository {url}: {cause}")]
    InvalidRemote { url: String, cause: String },
    #[error("cannot list the branches and tags of {url}: {cause}")]
    Poll { url: String, cause: String },
    #[error("{url} has no branch, tag or ref {revision:?}")]
    UnknownRevision { url: String, revision: String },
    #[error("{url} has no branch or tag {revision:?}; if that is a commit, give all 40 digits of its id")]
    AbbreviatedCommit { url: String, revision: String },
    #[error("{url} has both a branch and a tag {revision:?}; say refs/heads/{revision} or refs/tags/{revision}")]
    AmbiguousRevision { url: String, revision: String },
    #[error("cannot fetch {commit} from {url}: {cause}")]
    Fetch { url: String, commit: String, cause: String },
}

/// A failure below the layer that knows the repository's name and the step.
pub(super) type Cause = Box<dyn Error + Send + Sync>;

/// The innermost error. The ones around it only say which layer of a library passed it on.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
