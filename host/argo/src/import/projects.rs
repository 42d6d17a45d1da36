//! What an AppProject keeps its Applications from doing.

use serde_json::Value;

use super::{Importer, Topic};
use crate::{entries, is_zero, items, text};

/// They say nothing about what an Application may read or write.
const NO_RESTRICTION: [&str; 5] = ["description", "roles", "syncWindows", "orphanedResources", "sourceNamespaces"];

pub fn name_for(application: &Value) -> &str {
    Some(text(&application["spec"]["project"])).filter(|name| !name.is_empty()).unwrap_or("default")
}

impl Importer<'_> {
    /// Why the project's Applications must not have the controller's rights, if they must not.
    pub(super) fn project_restriction(&mut self, name: &str) -> Option<&'static str> {
        let subject = format!("AppProject {name}");
        let restriction = match self.instance.get("AppProject", name) {
            Some(project) => {
                let spec = &project["spec"];
                let restrictions = restrictions(spec);
                let others = ["roles", "syncWindows", "orphanedResources"].into_iter().filter(|it| !is_zero(&spec[it]));
                for field in restrictions.iter().copied().chain(others) {
                    self.note(Topic::LeftOut, &subject, format!("spec.{field}"));
                }
                (!restrictions.is_empty()).then_some("the project is restricted")
            }
            None if name == "default" && !self.settings.is_complete => {
                let text = "it is not among the files, and is taken to allow everything, as it does when installed";
                self.note(Topic::Assumed, &subject, text);
                None
            }
            None => Some("the project was not found, and may be restricted"),
        };
        let may_inherit = !self.instance.setting("argocd-cm", "globalProjects").is_empty();
        restriction.or(may_inherit.then_some("the project may inherit restrictions from globalProjects"))
    }
}

/// The fields that restrict. One that is not known here is taken to.
fn restrictions(spec: &Value) -> Vec<&str> {
    let is_denial = |value: &Value| text(value).starts_with('!');
    let has_any_kind = |list: &Value| {
        let is_any = |it: &Value| it["group"] == "*" && it["kind"] == "*" && matches!(text(&it["name"]), "" | "*");
        items(list).iter().any(is_any)
    };
    let (repositories, destinations) = (items(&spec["sourceRepos"]), items(&spec["destinations"]));
    let is_anywhere = |it: &Value| it["namespace"] == "*" && (it["server"] == "*" || it["name"] == "*");
    let denies_place = |it: &Value| entries(it).any(|(_, pattern)| is_denial(pattern));
    let namespaced = &spec["namespaceResourceWhitelist"];
    let allow_lists = [
        ("sourceRepos", repositories.iter().any(|it| it == "*") && !repositories.iter().any(is_denial)),
        ("destinations", destinations.iter().any(is_anywhere) && !destinations.iter().any(denies_place)),
        ("clusterResourceWhitelist", has_any_kind(&spec["clusterResourceWhitelist"])),
        ("namespaceResourceWhitelist", namespaced.is_null() || has_any_kind(namespaced)),
    ];
    let is_other = |name: &str| !NO_RESTRICTION.contains(&name) && allow_lists.iter().all(|(list, _)| *list != name);
    let others = entries(spec).filter(|(name, value)| is_other(name) && !is_zero(value)).map(|(name, _)| name.as_str());
    allow_lists.iter().filter(|(_, allows_all)| !allows_all).map(|(name, _)| *name).chain(others).collect()
}
