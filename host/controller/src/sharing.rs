//! What the operator lets tenants use of what is in the controller's namespace.

use holdfast_api::SHARED_WITH_ANNOTATION;
use kube::ResourceExt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SharedWith(String);

impl SharedWith {
    pub fn of(object: &impl ResourceExt) -> Self {
        Self(object.annotations().get(SHARED_WITH_ANNOTATION).cloned().unwrap_or_default())
    }

    pub fn includes(&self, tenant: &str) -> bool {
        self.0.split(',').map(str::trim).any(|name| name == tenant || name == "*")
    }
}
