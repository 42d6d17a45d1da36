//! How a Vault token is got, and how long it is good for.

use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

pub type FetchJwt = Box<dyn Fn() -> Result<SecretString, String> + Send + Sync>;

pub enum Login {
    Token(SecretString),
    AppRole {
        mount: String,
        role_id: String,
        secret_id: SecretString,
    },
    /// The function makes a new service account token for each login.
    Kubernetes {
        mount: String,
        role: String,
        jwt: FetchJwt,
    },
    Userpass {
        mount: String,
        username: String,
        password: SecretString,
    },
}

pub(crate) enum Way {
    Token(SecretString),
    /// A path and a body.
    Request(String, Value),
}

impl Login {
    pub(crate) fn way(&self) -> Result<Way, String> {
        let (path, body) = match self {
            Self::Token(token) => return Ok(Way::Token(token.clone())),
            Self::AppRole { mount, role_id, secret_id } => {
                (format!("auth/{mount}/login"), json!({"role_id": role_id, "secret_id": secret_id.expose_secret()}))
            }
            Self::Kubernetes { mount, role, jwt } => {
                (format!("auth/{mount}/login"), json!({"role": role, "jwt": jwt()?.expose_secret()}))
            }
            Self::Userpass { mount, username, password } => {
                (format!("auth/{mount}/login/{username}"), json!({"password": password.expose_secret()}))
            }
        };
        Ok(Way::Request(path, body))
    }
}

#[derive(Clone)]
pub(crate) struct Session {
    pub token: SecretString,
    pub began: Instant,
    /// `None` for a token that never expires, or that nothing can be done for.
    pub renew_at: Option<Instant>,
}

impl Session {
    /// Renewing at half-time leaves room for a failed attempt.
    pub fn new(token: SecretString, seconds_to_live: &Value) -> Self {
        let lifetime = seconds_to_live.as_u64().filter(|&seconds| seconds > 0).map(Duration::from_secs);
        Self {
            token,
            began: Instant::now(),
            renew_at: lifetime.and_then(|lifetime| Instant::now().checked_add(lifetime / 2)),
        }
    }

    pub fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|at| at <= Instant::now())
    }
}
