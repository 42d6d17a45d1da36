//! The user's own credentials for registries, as `docker login`, `oras login` and `helm registry login` save them.

use std::{env, fs, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_source::Credentials;
use serde_json::Value;

/// Only for `oci://` URLs, so that a registry's password goes to nothing else on its host.
pub fn credentials_for(url: &str) -> Credentials {
    let Some(host) = url.strip_prefix("oci://").and_then(|rest| rest.split('/').next()) else {
        return Credentials::default();
    };
    let home = env::home_dir().unwrap_or_default();
    let docker = env::var_os("DOCKER_CONFIG").map_or(home.join(".docker"), PathBuf::from).join("config.json");
    let helm =
        env::var_os("HELM_REGISTRY_CONFIG").map_or(home.join(".config/helm/registry/config.json"), PathBuf::from);
    let saved = |file: PathBuf| {
        let config: Value = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
        let login = String::from_utf8(BASE64_STANDARD.decode(config["auths"][host]["auth"].as_str()?).ok()?).ok()?;
        let (username, password) = login.split_once(':')?;
        Some(Credentials {
            username: Some(username.to_owned()),
            password: Some(password.into()),
            ..Credentials::default()
        })
    };
    [docker, helm].into_iter().find_map(saved).unwrap_or_default()
}
