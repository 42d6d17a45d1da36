//! What else an installation has that bears on its Applications, and has no counterpart.

use super::{
    App, Importer, Topic,
    instance::{defines_plugin, name_of},
};
use crate::{entries, is_zero, text};

/// The beginnings of keys in `argocd-cm`, each with what to do instead.
const SETTINGS: [(&str, &str); 17] = [
    ("resource.customizations.ignoreDifferences", ": use spec.ignoreDifferences"),
    ("resource.customizations.health", ": use spec.healthChecks"),
    ("resource.customizations", ""),
    ("resource.exclusions", ": every kind that is rendered is applied"),
    ("resource.inclusions", ": every kind that is rendered is applied"),
    ("resource.compareoptions", ""),
    ("kustomize.buildOptions", ": charts are always built; for the load restrictor, set kustomize.loadRestrictor"),
    ("kustomize.", ""),
    ("helm.", ""),
    ("jsonnet.", ""),
    ("configManagementPlugins", ""),
    ("repositor", ": declare them as Secrets"),
    ("globalProjects", ""),
    ("timeout.reconciliation", ": use spec.interval"),
    ("dex.config", ": Kubernetes' own logins and RBAC apply"),
    ("oidc.config", ": Kubernetes' own logins and RBAC apply"),
    ("accounts.", ": Kubernetes' own logins and RBAC apply"),
];

/// It only saves Argo CD work.
const NEEDLESS: &str = "resource.customizations.ignoreResourceUpdates";

const CONFIG_MAPS: [(&str, &str); 4] = [
    ("argocd-notifications-cm", "notifications: alert on Events or metrics"),
    ("argocd-rbac-cm", "its policy: bind Holdfast's roles with Kubernetes' RBAC"),
    ("argocd-gpg-keys-cm", "its keys: signatures are not checked"),
    ("argocd-image-updater-config", "Image Updater's settings"),
];

impl Importer<'_> {
    pub(super) fn note_settings(&mut self) {
        let instance = self.instance;
        let settings = instance.get("ConfigMap", "argocd-cm").into_iter().flat_map(|it| entries(&it["data"]));
        for (key, _) in settings.filter(|(key, value)| !is_zero(value) && !key.starts_with(NEEDLESS)) {
            if let Some((_, advice)) = SETTINGS.iter().find(|(start, _)| key.starts_with(start)) {
                self.note(Topic::LeftOut, "ConfigMap argocd-cm", format!("{key}{advice}"));
            }
        }
        for (name, what) in CONFIG_MAPS {
            if instance.get("ConfigMap", name).is_some_and(|config_map| !is_zero(&config_map["data"])) {
                self.note(Topic::LeftOut, &format!("ConfigMap {name}"), what);
            }
        }
        for config_map in instance.of_kind("ConfigMap").filter(|config_map| defines_plugin(config_map)) {
            for (key, _) in entries(&config_map["data"]).filter(|(_, value)| text(value).contains("discover:")) {
                let text = format!("the plugin in {key} discovers no Application that lacks a `plugin` block");
                self.note(Topic::Assumed, &format!("ConfigMap {}", name_of(config_map)), text);
            }
        }
        for (kind, what) in [
            ("ApplicationSet", "its generators and template: only Applications that exist are imported"),
            ("ImageUpdater", "it updates only Argo CD's Applications"),
        ] {
            for object in instance.of_kind(kind) {
                self.note(Topic::LeftOut, &format!("{kind} {}", instance.short_name(object)), what);
            }
        }
    }

    pub(super) fn note_surroundings(&mut self, app: &App) {
        if app.has_stage("vault") || app.has_stage("sops") {
            let subject = format!("SecretStore {}/default", app.namespace());
            self.note(Topic::ToDo, &subject, "create it, for the vault and sops stages that name no other store");
        }
        // Argo CD overwrites the chart's label with the Application's name, and Holdfast does not.
        let tracks_by_label =
            matches!(self.instance.setting("argocd-cm", "application.resourceTrackingMethod"), "" | "label");
        let stages = app.spec.all_sources().iter().flat_map(|source| source.stages().unwrap_or_default());
        for stage in stages.filter(|_| tracks_by_label) {
            let release = stage.params.0.get("releaseName").map_or("", text);
            if !release.is_empty() && release != name_of(app.given) && self.has_application(release) {
                let text = format!(
                    "if Argo CD tracks by app.kubernetes.io/instance, its Application {release} will take this \
                     release's objects for its own, and may prune them; hand {release} over first"
                );
                self.note(Topic::ToDo, &app.subject, text);
            }
        }
    }
}
