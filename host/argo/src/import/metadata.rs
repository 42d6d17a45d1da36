//! An imported Application's labels and annotations. It has no owner and no finalizer, so nothing can cascade.

use serde_json::{Map, Value, json};

use super::{App, IMPORTED_FROM_ANNOTATION, Importer, Topic, instance::name_of};
use crate::{IMAGE_UPDATER, entries, items, text};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const TRACKING_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "argocd.argoproj.io/instance"];

/// A parent Application reads these.
const HONOURED: [&str; 2] = ["argocd.argoproj.io/sync-wave", "argocd.argoproj.io/sync-options"];

/// The beginnings of annotations that would mean nothing on the new object.
const NEEDLESS: [&str; 9] = [
    "kubectl.kubernetes.io/",
    "meta.helm.sh/",
    "holdfast.dev/",
    TRACKING_ID,
    "argocd.argoproj.io/installation-id",
    "argocd.argoproj.io/manifest-generate-paths",
    "argocd.argoproj.io/refresh",
    "argocd.argoproj.io/skip-reconcile",
    "notified.notifications.argoproj.io",
];

impl Importer<'_> {
    pub(super) fn metadata(&mut self, app: &App) -> Value {
        let (given, subject) = (&app.given["metadata"], &app.subject);
        let mut annotations = Map::new();
        for (key, value) in entries(&given["annotations"]) {
            if NEEDLESS.iter().any(|start| key.starts_with(start)) {
                continue;
            }
            if key.contains("argoproj.io/") && !HONOURED.contains(&key.as_str()) {
                let also = if key.starts_with(IMAGE_UPDATER) { ": Image Updater will not see it" } else { "" };
                self.note(Topic::LeftOut, subject, format!("the annotation {key}{also}"));
            } else {
                annotations.insert(key.clone(), value.clone());
            }
        }
        annotations.insert(IMPORTED_FROM_ANNOTATION.to_owned(), self.instance.full_name(app.given).into());
        for finalizer in items(&given["finalizers"]) {
            self.note(Topic::LeftOut, subject, format!("the finalizer {}", text(finalizer)));
        }
        for owner in items(&given["ownerReferences"]) {
            self.note(Topic::LeftOut, subject, format!("its owner, {} {}", text(&owner["kind"]), text(&owner["name"])));
        }

        // With a parent's label on it, Argo CD would take the new object for the parent's, and prune it.
        let custom = self.instance.setting("argocd-cm", "application.instanceLabelKey");
        let is_mark = |key: &str| TRACKING_LABELS.contains(&key) || key == custom || key.starts_with("holdfast.dev/");
        let (marks, labels): (Map<_, _>, Map<_, _>) = entries(&given["labels"])
            .map(|(key, value)| (key.clone(), value.clone()))
            .partition(|(key, _)| is_mark(key));
        let tracked_by = text(&given["annotations"][TRACKING_ID]).split(':').next().filter(|name| !name.is_empty());
        let is_another = |name: &&str| *name != name_of(app.given) && self.has_application(name);
        if let Some(parent) = tracked_by.or_else(|| marks.values().map(text).find(is_another)) {
            self.note(Topic::ToDo, subject, format!("Application {parent} renders it, so hand that one over first"));
        }

        let mut metadata =
            json!({"name": name_of(app.given), "namespace": app.namespace(), "annotations": annotations});
        if !labels.is_empty() {
            metadata["labels"] = labels.into();
        }
        metadata
    }

    pub(super) fn has_application(&self, name: &str) -> bool {
        self.instance.applications.iter().any(|application| name_of(application) == name)
    }
}
