//! Whoever can make an Application can name anything in it, and only its project keeps Argo CD from obeying. What the
//! project refuses must not come true by way of an import.

use glob::{MatchOptions, Pattern};
use holdfast_api::Destination;
use serde_json::Value;

use super::{App, Importer, projects, repositories::comparable};
use crate::{items, text};

impl<'a> Importer<'a> {
    fn project_of(&self, application: &Value) -> Option<&'a Value> {
        self.instance.get("AppProject", projects::name_for(application)).map(|project| &project["spec"])
    }

    pub(super) fn check_source_namespace(&self, application: &Value) -> Result<(), String> {
        let Some(project) = self.project_of(application) else { return Ok(()) };
        let namespace = self.instance.namespace_of(application);
        // One between slashes is a regular expression, and is given the benefit of the doubt.
        let fits = |pattern: &str| pattern.starts_with('/') || matches(pattern, namespace);
        if self.instance.is_home_of(application) || items(&project["sourceNamespaces"]).iter().map(text).any(fits) {
            return Ok(());
        }
        Err(format!("{namespace} is not among its project's sourceNamespaces, so this Argo CD does not act on it"))
    }

    pub(super) fn allows_repository(&self, application: &Value, url: &str) -> bool {
        let Some(project) = self.project_of(application) else {
            return !self.settings.is_complete && self.instance.is_home_of(application);
        };
        let patterns = items(&project["sourceRepos"]).iter().map(text);
        allows(patterns, |pattern| matches(&comparable(pattern), &comparable(url)))
    }

    pub(super) fn allows_destination(&self, app: &App) -> bool {
        let Some(project) = self.project_of(app.given) else { return !self.settings.is_complete };
        let of_secret = |key| self.cluster_of(&app.spec).and_then(|secret| secret.get(key));
        let is_its_own = of_secret("project") == Some(projects::name_for(app.given));
        if project["permitOnlyProjectScopedClusters"] == true && !is_its_own {
            return false;
        }
        let Destination { name, server, namespace } = &app.spec.destination;
        let (name, server) = match app.spec.destination.is_local() {
            true => ("in-cluster", "https://kubernetes.default.svc"),
            false => (name.as_str(), server.as_str()),
        };
        let cluster = [("name", of_secret("name").unwrap_or(name)), ("server", of_secret("server").unwrap_or(server))];
        let mut is_allowed = is_its_own;
        for rule in items(&project["destinations"]) {
            let known = cluster.iter().filter(|(_, value)| !value.is_empty());
            let for_cluster = known.map(|(key, value)| Verdict::of(text(&rule[key]), value)).max();
            match (for_cluster.unwrap_or(Verdict::Silent), Verdict::of(text(&rule["namespace"]), namespace)) {
                (Verdict::Silent, _) | (_, Verdict::Silent) => {}
                (Verdict::Allows, Verdict::Allows) => is_allowed = true,
                _ => return false,
            }
        }
        is_allowed
    }
}

/// What one pattern of a project's destination says of a value.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Silent,
    Allows,
    Denies,
}

impl Verdict {
    fn of(pattern: &str, value: &str) -> Self {
        let denied = pattern.strip_prefix('!');
        // Here `*` matches slashes too.
        let glob = denied.unwrap_or(pattern).replace("**", "*").replace('*', "**");
        match (matches(&glob, value), denied) {
            (true, Some(_)) => Self::Denies,
            (false, None) => Self::Silent,
            _ => Self::Allows,
        }
    }
}

/// As in Argo CD, `!PATTERN` denies what it matches and allows all else.
fn allows<'a>(mut patterns: impl Iterator<Item = &'a str> + Clone, fits: impl Fn(&str) -> bool) -> bool {
    !patterns.clone().filter_map(|pattern| pattern.strip_prefix('!')).any(&fits)
        && patterns.any(|pattern| pattern.starts_with('!') || fits(pattern))
}

fn matches(pattern: &str, text: &str) -> bool {
    let options = MatchOptions { require_literal_separator: !pattern.contains("**"), ..MatchOptions::new() };
    pattern == "*" || Pattern::new(&pattern.replace("**", "*")).is_ok_and(|glob| glob.matches_with(text, options))
}
