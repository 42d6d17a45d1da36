//! The objects of an installation: the files of `deploy/`, embedded.

use anyhow::anyhow;
use holdfast_manifest::yaml;
use kube::{
    Api, Client, ResourceExt,
    api::DynamicObject,
    core::{ApiResource, GroupVersionKind},
};
use serde_json::Value;

/// Those of deploy/kustomization.yaml, in its order, which puts each object after what it needs.
const FILES: [&str; 6] = [
    include_str!("../../../../deploy/crds/holdfast.yaml"),
    include_str!("../../../../deploy/namespace.yaml"),
    include_str!("../../../../deploy/user-roles.yaml"),
    include_str!("../../../../deploy/controller-rights.yaml"),
    include_str!("../../../../deploy/network.yaml"),
    include_str!("../../../../deploy/controller.yaml"),
];

/// A JSON pointer into the Deployment.
pub const IMAGE: &str = "/spec/template/spec/containers/0/image";

pub struct Manifest {
    pub object: DynamicObject,
    resource: ApiResource,
}

pub fn all() -> anyhow::Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for file in FILES {
        for node in yaml::parse("deploy", file).map_err(|why| anyhow!("{why}"))? {
            let object: DynamicObject = serde_json::from_value(serde_json::to_value(node)?)?;
            let kind = GroupVersionKind::try_from(object.types.clone().unwrap_or_default())?;
            manifests.push(Manifest { object, resource: ApiResource::from_gvk(&kind) });
        }
    }
    Ok(manifests)
}

impl Manifest {
    pub fn name(&self) -> String {
        self.object.name_any()
    }

    pub fn is_crd(&self) -> bool {
        self.resource.kind == "CustomResourceDefinition"
    }

    pub fn image_mut(&mut self) -> Option<&mut Value> {
        self.object.data.pointer_mut(IMAGE)
    }

    pub fn api(&self, client: &Client) -> Api<DynamicObject> {
        match self.object.namespace() {
            Some(namespace) => Api::namespaced_with(client.clone(), &namespace, &self.resource),
            None => Api::all_with(client.clone(), &self.resource),
        }
    }
}

impl std::fmt::Display for Manifest {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}", self.resource.kind, self.name())
    }
}
