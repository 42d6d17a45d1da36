//! An installation of Argo CD, or a part of one, as the objects that make Holdfast ready to take it over.

mod allowed;
mod clusters;
mod instance;
mod leftovers;
mod metadata;
mod projects;
mod repositories;
mod secrets;
mod tenants;

use std::collections::{BTreeMap, BTreeSet};

use holdfast_api::{ApplicationSpec, HOME, Variable};
use serde_json::{Value, json};

use self::{
    instance::{Instance, name_of},
    secrets::Lent,
    tenants::Tenant,
};
use crate::{PluginMap, convert_with};

/// On each object that an import makes: the one of Argo CD's that it stands for.
pub const IMPORTED_FROM_ANNOTATION: &str = "holdfast.dev/imported-from";

#[derive(Default)]
pub struct Settings {
    /// Projects, Secrets and settings count only there, as they do for Argo CD.
    pub argocd_namespace: String,
    /// The objects are all that there are, so a `default` project that is missing is not an untouched one.
    pub is_complete: bool,
    /// The Applications to import, as `NAME` or `NAMESPACE/NAME`. All of them if this and `projects` are empty.
    pub applications: Vec<String>,
    pub projects: Vec<String>,
    /// Secrets to import although no Application names their repository.
    pub secrets: Vec<String>,
    /// The namespace for a project's Applications.
    pub tenants: BTreeMap<String, String>,
    pub plugins: PluginMap,
}

#[derive(Default)]
pub struct Import {
    /// Each comes after those that it needs.
    pub objects: Vec<Value>,
    /// None holds a value of a Secret, other than a name.
    pub notes: BTreeSet<Note>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub topic: Topic,
    /// Such as `Application web`.
    pub subject: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    LeftOut,
    Assumed,
    ToDo,
    /// The subject is not among the objects.
    Failed,
}

/// An Application that is converted and has a place.
struct App<'a> {
    given: &'a Value,
    subject: String,
    spec: ApplicationSpec,
    /// None for one that keeps the rights of the controller, as it had Argo CD's.
    tenant: Option<Tenant>,
}

struct Importer<'a> {
    instance: &'a Instance<'a>,
    settings: &'a Settings,
    notes: BTreeSet<Note>,
    /// By name.
    secrets: BTreeMap<String, Lent>,
}

/// Objects that are not Argo CD's are passed over.
pub fn import(objects: &[Value], settings: &Settings) -> Result<Import, String> {
    let instance = Instance::of(objects, &settings.argocd_namespace)?;
    // It would be taken for the one that allows everything.
    let is_default_project = |object: &&Value| object["kind"] == "AppProject" && name_of(object) == "default";
    if let Some(project) =
        objects.iter().find(is_default_project).filter(|_| instance.get("AppProject", "default").is_none())
    {
        let (there, here) = (crate::text(&project["metadata"]["namespace"]), &settings.argocd_namespace);
        return Err(format!(
            "the AppProject default is in {there}, not {here}; if Argo CD is there, pass --argocd-namespace {there}"
        ));
    }
    let mut importer = Importer { instance: &instance, settings, notes: <_>::default(), secrets: <_>::default() };
    let mut places = BTreeMap::<_, Vec<App>>::new();
    for given in importer.chosen()? {
        let subject = format!("Application {}", instance.short_name(given));
        match importer.app(given, &subject) {
            Ok(app) => places.entry((app.namespace().to_owned(), name_of(given))).or_default().push(app),
            Err(why) => importer.note(Topic::Failed, &subject, why),
        }
    }
    let mut apps = Vec::new();
    for ((namespace, name), rivals) in places {
        if rivals.len() == 1 {
            apps.extend(rivals);
            continue;
        }
        for app in &rivals {
            let why = format!("{} different Applications would be {namespace}/{name}; import one", rivals.len());
            importer.note(Topic::Failed, &app.subject, why);
        }
    }

    let mut applications = Vec::new();
    for app in &apps {
        importer.lend_repositories(app);
        importer.lend_cluster(app);
        importer.note_rights(app);
        importer.note_surroundings(app);
        let metadata = importer.metadata(app);
        applications.push(
            json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "Application", "metadata": metadata, "spec": app.spec}),
        );
    }
    importer.note_settings();
    let objects = [tenants::objects(&apps), importer.secret_objects()?, applications].concat();
    Ok(Import { objects, notes: importer.notes })
}

impl App<'_> {
    fn namespace(&self) -> &str {
        self.tenant.as_ref().map_or(HOME, |tenant| &tenant.namespace)
    }

    fn has_stage(&self, name: &str) -> bool {
        self.spec.all_sources().iter().flat_map(|source| &source.plugins).any(|stage| stage.name == name)
    }
}

impl<'a> Importer<'a> {
    fn note(&mut self, topic: Topic, subject: &str, text: impl Into<String>) {
        self.notes.insert(Note { topic, subject: subject.to_owned(), text: text.into() });
    }

    fn chosen(&self) -> Result<Vec<&'a Value>, String> {
        let (Settings { applications, projects, .. }, instance) = (self.settings, self.instance);
        let is_called = |app: &Value, name: &str| name == name_of(app) || name == instance.full_name(app);
        let all = &instance.applications;
        if let Some(name) = applications.iter().find(|name| !all.iter().any(|app| is_called(app, name))) {
            return Err(format!("there is no Application {name} of Argo CD's"));
        }
        if let Some(name) = projects.iter().find(|name| !all.iter().any(|app| projects::name_for(app) == *name)) {
            return Err(format!("no Application is in the project {name}"));
        }
        if all.is_empty() {
            let hint = match instance.of_kind("ApplicationSet").next() {
                Some(_) => "; those of an ApplicationSet exist only in the cluster, so import from there",
                None => "",
            };
            return Err(format!("found no Application of argoproj.io{hint}"));
        }
        let is_chosen = |app: &&Value| {
            (applications.is_empty() && projects.is_empty())
                || applications.iter().any(|name| is_called(app, name))
                || projects.iter().any(|name| name == projects::name_for(app))
        };
        Ok(all.iter().copied().filter(is_chosen).collect())
    }

    fn app(&mut self, given: &'a Value, subject: &str) -> Result<App<'a>, String> {
        if name_of(given).is_empty() {
            return Err("it has no metadata.name".to_owned());
        }
        if name_of(given).len() > 253 || !name_of(given).split('.').all(tenants::is_plain) {
            return Err("its name is not made of lower-case letters, digits, - and .".to_owned());
        }
        self.check_source_namespace(given)?;
        let converted = convert_with(given, &self.settings.plugins)?;
        let mut spec = converted.spec;
        if !self.instance.is_home_of(given) {
            keep_instance_name(&mut spec, &self.instance.full_name(given).replace('/', "_"))?;
        }
        let tenant = self.tenant(given, &spec)?;
        spec.service_account_name = tenant.as_ref().map(Tenant::account).unwrap_or_default();
        if self.cluster_of(&spec).is_some_and(clusters::is_local) {
            (spec.destination.name, spec.destination.server) = <_>::default();
        }
        if let Some(automated) = &mut spec.sync_policy.automated {
            automated.enabled = Some(false);
        }
        converted.left_out.into_iter().for_each(|text| self.note(Topic::LeftOut, subject, text));
        converted.assumed.into_iter().for_each(|text| self.note(Topic::Assumed, subject, text));
        Ok(App { given, subject: subject.to_owned(), spec, tenant })
    }
}

/// Outside Argo CD's own namespace, an Application's `ARGOCD_APP_NAME` is `NAMESPACE_NAME`.
fn keep_instance_name(spec: &mut ApplicationSpec, name: &str) -> Result<(), String> {
    const VARIABLE: &str = "ARGOCD_APP_NAME";
    if json!(spec.all_sources()).to_string().replace("ARGOCD_APP_NAMESPACE", "").contains(VARIABLE) {
        return Err(format!("${VARIABLE} is {name} in Argo CD, and would lose its namespace here; write it out"));
    }
    let stages = spec.source.iter_mut().chain(&mut spec.sources).flat_map(|source| &mut source.plugins);
    for stage in stages.filter(|stage| stage.name == "envsubst") {
        stage.env.push(Variable { name: VARIABLE.to_owned(), value: Some(name.to_owned()), value_from: None });
    }
    Ok(())
}
