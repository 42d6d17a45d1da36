//! The service account token for Vault's Kubernetes login.

use holdfast_api::{KubernetesAuth, VAULT_LOGIN_ANNOTATION};
use holdfast_secrets::SecretString;
use k8s_openapi::api::{
    authentication::v1::{TokenRequest, TokenReview},
    core::v1::ServiceAccount,
};
use kube::{Api, Client, ResourceExt};
use serde_json::{from_value, json};

/// The shortest life that the API server gives a token.
const SECONDS: u32 = 600;

/// Whoever writes a SecretStore chooses where this token goes, so it must be good for nothing but Vault.
pub async fn token(client: Client, namespace: &str, auth: &KubernetesAuth) -> Result<SecretString, String> {
    let (name, audience) = (&auth.service_account, auth.audience.as_deref().unwrap_or("vault"));
    let failed = |why: &dyn std::fmt::Display| format!("cannot get a token for the ServiceAccount {name}: {why}");
    let accounts = Api::<ServiceAccount>::namespaced(client.clone(), namespace);
    let account =
        accounts.get_opt(name).await.map_err(|why| failed(&why))?.ok_or_else(|| failed(&"it does not exist"))?;
    if account.annotations().get(VAULT_LOGIN_ANNOTATION).is_none_or(|value| value != "true") {
        return Err(failed(&format!("it lacks the annotation {VAULT_LOGIN_ANNOTATION}: \"true\"")));
    }

    let request: TokenRequest = from_value(json!({"spec": {"audiences": [audience], "expirationSeconds": SECONDS}}))
        .map_err(|why| failed(&why))?;
    let issued = accounts.create_token_request(name, &<_>::default(), &request).await.map_err(|why| failed(&why))?;
    let token = json!(issued)["status"]["token"].as_str().unwrap_or_default().to_owned();
    let review: TokenReview = from_value(json!({"spec": {"token": token}})).map_err(|why| failed(&why))?;
    let review = Api::all(client).create(&<_>::default(), &review).await.map_err(|why| failed(&why))?;
    if review.status.and_then(|status| status.authenticated) == Some(true) {
        return Err(failed(&format!(
            "the API server accepts the audience {audience}; choose one that only Vault does"
        )));
    }
    Ok(token.into())
}
