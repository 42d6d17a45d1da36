//! Where an Application goes that must not have the controller's rights, and what it needs there.

use std::collections::BTreeSet;

use holdfast_api::{ApplicationSpec, HOME};
use serde_json::{Value, json};

use super::{App, IMPORTED_FROM_ANNOTATION, Importer, Topic, clusters, projects};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Tenant {
    pub namespace: String,
    project: String,
    /// The Application is in it already, so it is someone else's.
    namespace_exists: bool,
    why: &'static str,
}

impl Tenant {
    /// An account of its own, since one that exists may have rights that the project did not.
    pub fn account(&self) -> String {
        format!("holdfast-{}", self.project)
    }
}

impl Importer<'_> {
    pub(super) fn tenant(&mut self, given: &Value, spec: &ApplicationSpec) -> Result<Option<Tenant>, String> {
        let project = projects::name_for(given);
        let (chosen, is_elsewhere) = (self.settings.tenants.get(project), !self.instance.is_home_of(given));
        let is_confined = self.cluster_of(spec).is_some_and(|cluster| cluster.get("namespaces").is_some());
        let why = self
            .project_restriction(project)
            .or(is_confined.then_some("the cluster's Secret allows only some namespaces"))
            .or(is_elsewhere.then_some("they are outside Argo CD's namespace, which --argocd-namespace names"))
            .or(chosen.map(|_| "--tenant asks for it"));
        let Some(why) = why else { return Ok(None) };
        let namespace = match chosen {
            Some(namespace) => namespace.clone(),
            None if is_elsewhere => self.instance.namespace_of(given).to_owned(),
            None => format!("project-{project}"),
        };
        if !project.split('.').all(is_label) {
            return Err(format!("{project:?} cannot be the name of a project"));
        }
        if namespace == HOME || !is_label(&namespace) {
            return Err(format!("{why}, so it cannot go to {namespace:?}; use --tenant {project}=NAMESPACE"));
        }
        let namespace_exists = namespace == self.instance.namespace_of(given);
        Ok(Some(Tenant { namespace, project: project.to_owned(), namespace_exists, why }))
    }

    pub(super) fn note_rights(&mut self, app: &App) {
        let Some(tenant) = &app.tenant else { return };
        let (home, account, target) = (&tenant.namespace, tenant.account(), &app.spec.destination.namespace);
        let subject = format!("ServiceAccount {home}/{account}");
        let is_allowed = self.allows_destination(app);
        let mut advise = |text: String| self.note(Topic::ToDo, &subject, text);
        advise(format!(
            "Applications of the project {} act as it, since {}. It has no rights yet",
            tenant.project, tenant.why
        ));
        advise("If they render other namespaces, cluster-wide objects or kinds that `edit` lacks, grant those".into());
        if target == HOME {
            return advise(format!("Rights in {HOME}, where {} deploys, are an administrator's", app.subject));
        }
        if !is_allowed {
            let cluster = clusters::remote_name(&app.spec).map(|name| format!(" in {name}")).unwrap_or_default();
            return advise(format!("{} deploys to {target}{cluster}, which its project does not allow", app.subject));
        }
        if !is_label(target) {
            return;
        }
        let bind = |role: &str| {
            let suffix = role.trim_start_matches("holdfast-");
            format!(
                "kubectl create rolebinding {account}-{suffix} -n {target} --clusterrole={role} \
                 --serviceaccount={home}:{account}"
            )
        };
        match clusters::remote_name(&app.spec) {
            Some(cluster) => advise(format!("{}  # in {cluster}", bind("edit"))),
            None => ["edit", "holdfast-viewer"].into_iter().map(bind).for_each(advise),
        }
    }
}

/// The Namespaces, then the ServiceAccounts.
pub fn objects(apps: &[App]) -> Vec<Value> {
    let tenants = || apps.iter().filter_map(|app| app.tenant.as_ref());
    let namespaces: BTreeSet<_> = tenants().filter(|it| !it.namespace_exists).map(|it| &it.namespace).collect();
    let accounts: BTreeSet<_> = tenants().map(|it| (&it.namespace, it.account(), &it.project)).collect();
    let namespaces =
        namespaces.into_iter().map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    let accounts = accounts.into_iter().map(|(namespace, name, project)| {
        let metadata =
            json!({"name": name, "namespace": namespace, "annotations": {IMPORTED_FROM_ANNOTATION: project}});
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    });
    namespaces.chain(accounts).collect()
}

/// It can name a namespace, and is safe in a command.
fn is_label(name: &str) -> bool {
    is_plain(name) && name.len() <= 63
}

pub fn is_plain(name: &str) -> bool {
    let is_allowed = |c: u8| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-';
    name.bytes().all(is_allowed) && !name.is_empty() && name.trim_matches('-') == name
}
