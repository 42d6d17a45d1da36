//! Sync options, waves and hooks, in Argo CD's, Helm's and Flux's spellings.

use holdfast_manifest::Node;
use serde::{Deserialize, Serialize};

use crate::Keep;

/// Argo CD's annotations are read under both prefixes.
const PREFIXES: [&str; 2] = ["holdfast.dev/", "argocd.argoproj.io/"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Options {
    pub on_prune: Keep,
    pub on_cascade: Keep,
    pub propagation: Propagation,
    pub create_namespace: bool,
    /// Its kind may appear while the sync runs.
    pub skip_dry_run_on_missing: bool,
    /// Delete and create it again if an immutable field changes.
    pub recreate: bool,
    pub ignore_unknown_fields: bool,
    pub fail_on_shared: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Propagation {
    #[default]
    Background,
    Foreground,
    Orphan,
}

/// In the order they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    PreSync,
    Sync,
    PostSync,
    SyncFail,
    PreDelete,
    PostDelete,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hook {
    /// Each phase, and whether it is only for an install (true) or only for an upgrade (false).
    /// Empty for what is rendered and never applied.
    pub phases: Vec<(Phase, Option<bool>)>,
    pub delete_before_creation: bool,
    pub delete_on_success: bool,
    pub delete_on_failure: bool,
}

fn argo<'a>(object: &'a Node, name: &str) -> Option<&'a str> {
    PREFIXES.iter().find_map(|prefix| object.annotation(&format!("{prefix}{name}")))
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Options {
    /// Sets one `Name=value`. An option that changes nothing here is named in `ignored`.
    pub fn set(&mut self, option: &str, ignored: &mut Vec<String>) -> Result<(), String> {
        let lower = option.to_lowercase();
        let (name, value) =
            lower.split_once('=').map_or((lower.as_str(), ""), |(name, value)| (name.trim(), value.trim()));
        let invalid = || format!("the sync option `{option}` has no such value");
        let flag = || value.parse::<bool>().map_err(|_| invalid());
        let keep = || match value {
            "confirm" => Ok(Keep::UntilConfirmed),
            _ => flag().map(|delete| if delete { Keep::No } else { Keep::Always }),
        };
        match name {
            "prune" => self.on_prune = keep()?,
            "delete" => self.on_cascade = keep()?,
            "createnamespace" => self.create_namespace = flag()?,
            "skipdryrunonmissingresource" => self.skip_dry_run_on_missing = flag()?,
            "force" => self.recreate = flag()?,
            "validate" => self.ignore_unknown_fields = !flag()?,
            "failonsharedresource" => self.fail_on_shared = flag()?,
            "prunepropagationpolicy" => {
                self.propagation = match value {
                    "background" => Propagation::Background,
                    "foreground" => Propagation::Foreground,
                    "orphan" => Propagation::Orphan,
                    _ => return Err(invalid()),
                }
            }
            "replace" if !flag()? => {}
            "serversideapply" | "prunelast" | "applyoutofsynconly" | "respectignoredifferences" if flag()? => {}
            _ => ignored.push(format!("the sync option `{option}` has no effect")),
        }
        Ok(())
    }

    /// These options with an object's own on top.
    pub fn for_object(mut self, object: &Node, ignored: &mut Vec<String>) -> Result<Self, String> {
        for prefix in PREFIXES.iter().rev() {
            let list = object.annotation(&format!("{prefix}sync-options")).unwrap_or_default();
            items(list).try_for_each(|option| self.set(option, ignored))?;
        }
        let flux = |name: &str| {
            let key = format!("kustomize.toolkit.fluxcd.io/{name}");
            object
                .annotation(&key)
                .or_else(|| object.at(&["metadata", "labels", &key])?.as_str())
                .map(str::to_lowercase)
        };
        let helm_keeps = object
            .annotation("helm.sh/resource-policy")
            .is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"));
        if helm_keeps || flux("prune").as_deref() == Some("disabled") {
            (self.on_prune, self.on_cascade) = (Keep::Always, Keep::Always);
        }
        self.recreate |= flux("force").as_deref() == Some("enabled");
        Ok(self)
    }
}

pub fn wave(object: &Node) -> Result<i32, String> {
    let text = argo(object, "sync-wave").or_else(|| object.annotation("helm.sh/hook-weight")).unwrap_or("0");
    text.trim().parse().map_err(|_| format!("the sync wave `{text}` is not a whole number"))
}

impl Hook {
    /// Argo CD's annotation comes before Helm's.
    pub fn of(object: &Node) -> Result<Option<Self>, String> {
        let helm = || object.annotation("helm.sh/hook").filter(|hook| *hook != "crd-install");
        let Some(types) = argo(object, "hook").or_else(helm) else { return Ok(None) };
        let mut hook = Self::default();
        for name in items(types) {
            hook.phases.push(match name {
                "PreSync" => (Phase::PreSync, None),
                "Sync" => (Phase::Sync, None),
                "PostSync" => (Phase::PostSync, None),
                "SyncFail" => (Phase::SyncFail, None),
                "PreDelete" | "pre-delete" => (Phase::PreDelete, None),
                "PostDelete" | "post-delete" => (Phase::PostDelete, None),
                "pre-install" => (Phase::PreSync, Some(true)),
                "pre-upgrade" => (Phase::PreSync, Some(false)),
                "post-install" => (Phase::PostSync, Some(true)),
                "post-upgrade" => (Phase::PostSync, Some(false)),
                "Skip" | "test" | "test-success" | "test-failure" | "pre-rollback" | "post-rollback" => continue,
                _ => return Err(format!("`{name}` is not a kind of hook")),
            });
        }
        let policies = argo(object, "hook-delete-policy").or_else(|| object.annotation("helm.sh/hook-delete-policy"));
        for policy in items(policies.unwrap_or("BeforeHookCreation")) {
            match policy {
                "BeforeHookCreation" | "before-hook-creation" => hook.delete_before_creation = true,
                "HookSucceeded" | "hook-succeeded" => hook.delete_on_success = true,
                "HookFailed" | "hook-failed" => hook.delete_on_failure = true,
                _ => return Err(format!("`{policy}` is not a hook delete policy")),
            }
        }
        Ok(Some(hook))
    }

    /// An unknown `is_install` counts as either.
    pub fn runs_in(&self, phase: Phase, is_install: Option<bool>) -> bool {
        self.phases.iter().any(|&(own, only)| own == phase && only.zip(is_install).is_none_or(|(only, is)| only == is))
    }
}
