//! The Secret of an Application's destination.

use holdfast_api::{ApplicationSpec, Destination, server_name};
use serde_json::Value;

use super::{
    App, Importer, Topic,
    secrets::{Lent, Secret},
};

pub fn is_local(secret: &Secret) -> bool {
    secret.get("server").is_some_and(|server| server_name(server).is_empty())
}

/// What the Application calls its cluster, unless that is the controller's own.
pub fn remote_name(spec: &ApplicationSpec) -> Option<&str> {
    let Destination { name, server, .. } = &spec.destination;
    (!spec.destination.is_local()).then_some(if name.is_empty() { server } else { name })
}

impl<'a> Importer<'a> {
    pub(super) fn cluster_of(&self, spec: &ApplicationSpec) -> Option<&'a Secret<'a>> {
        let mut clusters = self.instance.secrets.iter().filter(|secret| secret.kind == "cluster");
        let Some(named) = remote_name(spec) else { return clusters.find(|secret| is_local(secret)) };
        clusters
            .find(|it| it.get("name") == Some(named) || it.get("server").map(server_name) == Some(server_name(named)))
    }

    pub(super) fn lend_cluster(&mut self, app: &App) {
        let Some(named) = remote_name(&app.spec) else { return };
        let Some(secret) = self.cluster_of(&app.spec) else {
            return self.note(
                Topic::ToDo,
                &app.subject,
                format!("no Secret was found for the cluster {named}; make one"),
            );
        };
        let subject = secret.subject();
        if app.tenant.is_some() && !self.allows_destination(app) {
            let text = format!("its project does not allow its destination, so it is not lent {subject}");
            return self.note(Topic::LeftOut, &app.subject, text);
        }
        let data = self.carry(secret, &["name", "server", "config"], &["shard"]);
        let config: Value = secret.get("config").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        if !config["awsAuthConfig"].is_null() {
            self.note(
                Topic::ToDo,
                &subject,
                "config.awsAuthConfig is refused; replace it with execProviderConfig or a token",
            );
        }
        if !config["execProviderConfig"].is_null() {
            self.note(Topic::ToDo, &subject, "add the program of config.execProviderConfig to the controller's image");
        }
        if app.tenant.is_some() {
            self.note(Topic::ToDo, &subject, "let its credential impersonate the tenants' ServiceAccounts there");
        }
        let lent = Lent { kind: "cluster", origin: secret.name.to_owned(), data, shared_with: <_>::default() };
        self.lend(secret.name.to_owned(), lent, Some(app));
    }
}
