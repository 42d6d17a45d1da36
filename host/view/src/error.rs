//! Errors that say what to do next.

use kube::{core::Status, runtime::watcher};
use serde::Serialize;

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ErrorKind {
    /// The API server does not accept the credentials.
    Unauthenticated,
    Forbidden,
    NotInstalled,
    NotFound,
    /// What was asked does not fit the Application as it is now.
    Conflict,
    /// The request, or the Application, makes no sense.
    Invalid,
    /// The API server gave no answer, or failed. It may pass.
    Unavailable,
}

/// The role that allows a request, and the namespace that it was made in, if in one.
#[derive(Clone, Copy)]
pub(crate) struct Needs<'a>(pub &'static str, pub Option<&'a str>);

pub(crate) const VIEWER: &str = "holdfast-viewer";
pub(crate) const EDITOR: &str = "holdfast-editor";
pub(crate) const APPROVER: &str = "holdfast-approver";

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    fn answered(status: &Status) -> Self {
        let message = &status.message;
        match status.code {
            401 => Self::new(
                ErrorKind::Unauthenticated,
                "the API server does not accept your credentials. Log in again, or choose another --context",
            ),
            403 => Self::new(ErrorKind::Forbidden, message),
            404 => Self::new(ErrorKind::NotFound, message),
            409 => Self::new(ErrorKind::Conflict, message),
            400 if message.contains("unable to parse requirement") => {
                Self::new(ErrorKind::Invalid, format!("{message}. Write a selector like team=shop,env!=dev"))
            }
            400 | 422 => Self::new(ErrorKind::Invalid, message),
            _ => Self::new(ErrorKind::Unavailable, message),
        }
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        let cause = holdfast_objects::root_cause(&error);
        match error {
            kube::Error::Api(status) => Self::answered(&status),
            kube::Error::BuildRequest(_) | kube::Error::HttpError(_) => {
                Self::new(ErrorKind::Invalid, format!("cannot make the request: {cause}. Check the names in it"))
            }
            kube::Error::Auth(_) => {
                Self::new(ErrorKind::Unauthenticated, format!("cannot get your credentials: {cause}. Log in again"))
            }
            _ => Self::new(
                ErrorKind::Unavailable,
                format!(
                    "cannot reach the API server: {cause}. Check it with `kubectl cluster-info`, or choose another --context"
                ),
            ),
        }
    }
}

impl Needs<'_> {
    /// For a request about one of Holdfast's own resources.
    pub fn explain(self, error: kube::Error) -> Error {
        // A missing object is named in the answer. A missing resource is not.
        let names_object = |status: &Status| status.details.as_ref().is_some_and(|details| !details.name.is_empty());
        if matches!(&error, kube::Error::Api(status) if status.code == 404 && !names_object(status)) {
            let message =
                "Holdfast is not installed in this cluster. Run `holdfast install`, or choose another --context";
            return Error::new(ErrorKind::NotInstalled, message);
        }
        let (Self(role, namespace), mut error) = (self, Error::from(error));
        if error.kind == ErrorKind::Forbidden {
            error.message += &match namespace {
                Some(namespace) => format!(
                    "\nAsk for the role {role} in {namespace}, or choose another namespace with -n. An administrator grants it with:\n  \
                     kubectl create rolebinding NAME -n {namespace} --clusterrole={role} --user=USER"
                ),
                None => format!("\nChoose one namespace with -n, or ask for the role {role} in all of them"),
            };
        }
        error
    }

    pub fn explain_watch(self, error: watcher::Error) -> Error {
        match error {
            watcher::Error::InitialListFailed(error)
            | watcher::Error::WatchStartFailed(error)
            | watcher::Error::WatchFailed(error) => self.explain(error),
            watcher::Error::WatchError(status) => self.explain(kube::Error::Api(status)),
            other => Error::new(ErrorKind::Unavailable, other.to_string()),
        }
    }
}
