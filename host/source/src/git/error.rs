//! Why a repository could not give a snapshot.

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
    #[error("{url} has no tag in the range {revision:?}")]
    EmptyRange { url: String, revision: String },
    #[error("{url} has both a branch and a tag {revision:?}; say refs/heads/{revision} or refs/tags/{revision}")]
    AmbiguousRevision { url: String, revision: String },
    #[error("cannot fetch {commit} from {url}: {cause}")]
    Fetch { url: String, commit: String, cause: String },
}
