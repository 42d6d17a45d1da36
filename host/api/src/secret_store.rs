use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DURATION, is_default};

/// A ServiceAccount with this annotation set to "true" may be used to log in to Vault.
pub const VAULT_LOGIN_ANNOTATION: &str = "holdfast.dev/vault-login";

/// Where the Applications of one namespace get secrets from.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "holdfast.dev",
    version = "v1alpha1",
    kind = "SecretStore",
    namespaced,
    category = "holdfast",
    shortname = "hfstore"
)]
#[kube(doc = "Where the Applications of one namespace get secrets from.")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "[has(self.vault), has(self.kubernetes), has(self.age)].filter(set, set).size() == 1", "message": "set one of vault, kubernetes and age"},
    {"rule": "!has(self.kubernetes) || has(self.paths)", "message": "a kubernetes store must list its Secrets in paths"},
]))]
#[serde(rename_all = "camelCase")]
pub struct SecretStoreSpec {
    #[serde(skip_serializing_if = "is_default")]
    pub vault: Option<VaultStore>,
    /// The Secrets of this namespace. A path is a Secret's name.
    #[serde(skip_serializing_if = "is_default")]
    pub kubernetes: Option<KubernetesStore>,
    /// Keys for the sops plugin.
    #[serde(skip_serializing_if = "is_default")]
    pub age: Option<AgeStore>,
    /// Only these paths, and those below them, may be read. A * stands for one part of a path.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Option<Vec<String>>,
    /// How often Vault is read again. The default is 5m, and the least is 1s.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", regex(pattern = DURATION))]
    pub refresh_interval: Option<kube::core::Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VaultStore {
    #[schemars(regex(pattern = "^https?://[^@?#]+$"))]
    pub server: String,
    /// A Vault Enterprise namespace.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    /// PEM certificates to trust instead of the system's.
    #[serde(skip_serializing_if = "is_default")]
    pub ca_bundle: Option<String>,
    /// How long one request may take. The default is 10s.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", regex(pattern = DURATION))]
    pub timeout: Option<kube::core::Duration>,
    pub auth: VaultAuth,
}

/// One way to log in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
#[serde(rename_all = "camelCase")]
pub struct VaultAuth {
    #[serde(skip_serializing_if = "is_default")]
    pub token: Option<SecretKeyRef>,
    #[serde(skip_serializing_if = "is_default")]
    pub app_role: Option<AppRoleAuth>,
    #[serde(skip_serializing_if = "is_default")]
    pub kubernetes: Option<KubernetesAuth>,
    #[serde(skip_serializing_if = "is_default")]
    pub userpass: Option<UserpassAuth>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AppRoleAuth {
    /// The default is approle.
    #[serde(skip_serializing_if = "is_default")]
    pub mount: Option<String>,
    #[serde(rename = "roleID")]
    pub role_id: String,
    #[serde(rename = "secretID")]
    pub secret_id: SecretKeyRef,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KubernetesAuth {
    /// The default is kubernetes.
    #[serde(skip_serializing_if = "is_default")]
    pub mount: Option<String>,
    pub role: String,
    /// One of this namespace, annotated holdfast.dev/vault-login: "true".
    pub service_account: String,
    /// The token's audience, which the API server must not accept. The default is vault.
    #[serde(skip_serializing_if = "is_default")]
    pub audience: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UserpassAuth {
    /// The default is userpass.
    #[serde(skip_serializing_if = "is_default")]
    pub mount: Option<String>,
    pub username: String,
    pub password: SecretKeyRef,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KubernetesStore {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgeStore {
    /// One or more keys, as age-keygen writes them.
    pub keys: SecretKeyRef,
}

/// A key of a Secret in the store's namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    pub name: String,
    pub key: String,
}

impl SecretStoreSpec {
    /// Where its credential is.
    pub fn credential(&self) -> Option<&SecretKeyRef> {
        let login = self.vault.as_ref().and_then(|VaultStore { auth, .. }| {
            auth.token
                .as_ref()
                .or(auth.app_role.as_ref().map(|it| &it.secret_id))
                .or(auth.userpass.as_ref().map(|it| &it.password))
        });
        login.or(self.age.as_ref().map(|age| &age.keys))
    }
}
