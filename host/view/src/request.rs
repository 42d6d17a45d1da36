//! Asks the controller for something, by an edit of the Application.

use holdfast_api::{Action, REQUEST_ANNOTATION, Request};
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use serde::Deserialize;
use serde_json::json;

use crate::{
    Error, ErrorKind, Row,
    error::{EDITOR, Needs},
    row::Listed,
};

/// In JSON, such as `{"action": "sync", "prune": true}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Ask {
    Refresh,
    Sync {
        #[serde(default)]
        prune: bool,
    },
    /// To an id in the history, or else to the sync before the latest.
    Rollback {
        to: Option<u32>,
        #[serde(default)]
        prune: bool,
    },
    Renew,
    Suspend,
    Resume,
}

/// Returns the row as the edit left it. It is `requested` until the controller takes the request up.
pub async fn ask(client: &Client, row: &Row, ask: Ask) -> Result<Row, Error> {
    let app = row.command_name();
    if row.suspended && !matches!(ask, Ask::Suspend | Ask::Resume) {
        return Err(Error::new(ErrorKind::Conflict, format!("{} is suspended; run `holdfast resume {app}`", row.name)));
    }
    let request = |action, prune, to| {
        let request = json!(Request { id: holdfast_sync::nonce(), action, prune, to }).to_string();
        json!({"metadata": {"annotations": {REQUEST_ANNOTATION: request}}})
    };
    let patch = match ask {
        Ask::Refresh => request(Action::Refresh, false, None),
        Ask::Sync { prune } => request(Action::Sync, prune, None),
        Ask::Renew => request(Action::Renew, false, None),
        Ask::Rollback { to, prune } => {
            let mut ids = row.history.iter().map(|(id, _)| *id);
            let id = if to.is_some() { ids.find(|id| Some(*id) == to) } else { ids.nth_back(1) };
            let missing = format!("there is no such sync to go back to; see `holdfast history {app}`");
            request(Action::Rollback, prune, Some(id.ok_or(Error::new(ErrorKind::Conflict, missing))?))
        }
        Ask::Suspend => json!({"spec": {"suspend": true}}),
        Ask::Resume => {
            let mut patch = request(Action::Resume, false, None);
            patch["spec"] = json!({"suspend": null});
            patch
        }
    };
    // Not one of kubectl's names, or a parent Application would take the change for drift.
    let params = PatchParams { field_manager: Some("holdfast-cli".to_owned()), ..<_>::default() };
    let api = Api::<Listed>::namespaced(client.clone(), &row.namespace);
    let edited = api.patch(&row.name, &params, &Patch::Merge(patch)).await;
    edited.map(|listed| listed.row).map_err(|error| Needs(EDITOR, Some(&row.namespace)).explain(error))
}
