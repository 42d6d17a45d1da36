//! The kinds that a cluster serves, by any of their names.

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};

use crate::Error;

/// Each kind's preferred version comes before its others.
pub struct Kinds(Vec<(ApiResource, Vec<String>)>);

impl Kinds {
    pub async fn discover(client: &Client) -> Result<Self, Error> {
        let (core, groups) =
            futures::try_join!(client.list_core_api_versions_aggregated(), client.list_api_groups_aggregated())?;
        let mut kinds = Vec::new();
        for group in core.items.into_iter().chain(groups.items) {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            for served in group.versions {
                let version = served.version.unwrap_or_default();
                kinds.extend(served.resources.into_iter().filter_map(|resource| {
                    let kind = GroupVersionKind::gvk(&name, &version, &resource.response_kind?.kind?);
                    Some((ApiResource::from_gvk_with_plural(&kind, &resource.resource?), resource.short_names))
                }));
            }
        }
        Ok(Self(kinds))
    }

    /// Whether kubectl would take `word` for this kind.
    pub fn is_called(&self, kind: &str, word: &str) -> bool {
        let mut names =
            self.0.iter().filter(|(it, _)| it.kind == kind).flat_map(|(it, short)| short.iter().chain([&it.plural]));
        kind.eq_ignore_ascii_case(word) || names.any(|name| name.eq_ignore_ascii_case(word))
    }

    pub(crate) fn resource(&self, group: &str, kind: &str) -> Option<&ApiResource> {
        self.0.iter().map(|(resource, _)| resource).find(|it| it.group == group && it.kind == kind)
    }
}

/// An empty namespace stands for all of them, or for none.
pub(crate) fn api(client: &Client, resource: &ApiResource, namespace: &str) -> Api<DynamicObject> {
    match namespace {
        "" => Api::all_with(client.clone(), resource),
        _ => Api::namespaced_with(client.clone(), namespace, resource),
    }
}
