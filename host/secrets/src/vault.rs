//! Reads KV secrets, of version 1 or 2, as one identity.

use std::{
    io::Read,
    sync::Arc,
    time::{Duration, Instant},
};

use holdfast_objects::root_cause;
use parking_lot::Mutex;
use reqwest::{Certificate, Method, blocking::Client, header::HeaderValue, redirect::Policy};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::{
    Data, Guard, Login,
    guard::Resolver,
    login::{Session, Way},
    paths,
};

/// Vault itself refuses to store more.
const MAX_ANSWER_BYTES: u64 = 32 << 20;

/// After a time-out or a refused login, others get the same error at once for this long. A hung server would
/// otherwise tie up every render, and a wrong password would get its account locked.
const BACK_OFF: Duration = Duration::from_secs(5);

/// A refusal is blamed on the token only if that is older than this. Otherwise the policy is at fault.
const FRESH: Duration = Duration::from_secs(1);

pub struct Connection {
    pub address: String,
    /// A Vault Enterprise namespace.
    pub namespace: Option<String>,
    /// Trusted instead of the system's authorities.
    pub ca_pem: Option<String>,
    pub timeout: Duration,
    /// For an address that the operator did not choose.
    pub guard: Option<Guard>,
}

pub struct Vault {
    connection: Connection,
    client: Client,
    login: Login,
    /// Held during a login, so that there is one.
    session: Mutex<Option<Session>>,
    trouble: Mutex<Option<(Instant, String)>>,
}

impl Vault {
    pub fn new(connection: Connection, login: Login) -> Result<Self, String> {
        // This fails only if the process has a provider already, which serves as well.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is the one provider we build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would take the token along.
        let mut builder = Client::builder().timeout(connection.timeout).redirect(Policy::none());
        if let Some(pem) = &connection.ca_pem {
            let authorities = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|all| !all.is_empty());
            builder = builder.tls_certs_only(authorities.ok_or("the CA bundle is not PEM certificates")?);
        }
        if let Some(guard) = &connection.guard {
            builder = builder.no_proxy().dns_resolver(Arc::new(Resolver::new(guard.clone(), &connection.address)?));
        }
        let client = builder.build().map_err(|error| format!("cannot set up TLS: {}", root_cause(&error)))?;
        Ok(Self { connection, client, login, session: Mutex::default(), trouble: Mutex::default() })
    }

    /// `None` if the path, or that version of it, holds nothing.
    pub fn read(&self, path: &str, version: Option<&str>) -> Result<Option<Data>, String> {
        if paths::is_vaults_own(path) {
            return Err("the path is one of Vault's own, not a KV secret".to_owned());
        }
        let mut url = paths::encode(path)?;
        if let Some(version) = version {
            url += &format!("?version={}", version.parse::<u64>().map_err(|_| "the version is not a number")?);
        }
        let session = self.session(None)?;
        let (mut status, mut answer) = self.call(Method::GET, &url, Some(&session.token), None)?;
        if status == 403 && session.began.elapsed() > FRESH && !matches!(self.login, Login::Token(_)) {
            (status, answer) = self.call(Method::GET, &url, Some(&self.session(Some(&session))?.token), None)?;
        }
        let has = |key: &str| answer[key].as_array().is_some_and(|items| !items.is_empty());
        match status {
            200 => kv_data(answer, version.is_some()).map(Some),
            404 if has("errors") => Err("Vault has no secrets engine there".to_owned()),
            404 if has("warnings") => {
                Err("it is a KV version 2 engine, whose paths have `/data/` after the mount".to_owned())
            }
            404 => Ok(None),
            403 => Err("Vault denied permission: the token has expired, or its policy lacks the path".to_owned()),
            _ => Err(failure(status, &answer)),
        }
    }

    /// Does not block.
    pub fn is_renewal_due(&self) -> bool {
        self.session.try_lock().is_some_and(|session| session.as_ref().is_some_and(Session::is_due))
    }

    /// Renews the token, or logs in again if it cannot be.
    pub fn renew(&self) -> Result<(), String> {
        let mut slot = self.session.lock();
        let Some(session) = slot.clone() else { return Ok(()) };
        let (status, answer) = self.call(Method::POST, "auth/token/renew-self", Some(&session.token), None)?;
        // A warning says that the token has reached its maximum age.
        let is_renewed = status == 200 && answer["warnings"].is_null();
        *slot = Some(match self.login {
            _ if status >= 429 => return Err(failure(status, &answer)),
            _ if is_renewed => {
                Session { began: session.began, ..Session::new(session.token, &answer["auth"]["lease_duration"]) }
            }
            Login::Token(_) => Session { renew_at: None, ..session },
            _ => self.log_in()?,
        });
        Ok(())
    }

    /// A token, other than the one that was `refused`.
    fn session(&self, refused: Option<&Session>) -> Result<Session, String> {
        let mut slot = self.session.lock();
        let known = slot.clone().filter(|known| refused.is_none_or(|refused| refused.began != known.began));
        Ok(slot.insert(known.map_or_else(|| self.log_in(), Ok)?).clone())
    }

    fn log_in(&self) -> Result<Session, String> {
        self.check_trouble()?;
        let (path, body) = match self.login.way()? {
            // How long it lives is learnt from the first renewal, which no read waits for.
            Way::Token(token) => return Ok(Session { token, began: Instant::now(), renew_at: Some(Instant::now()) }),
            Way::Request(path, body) => (paths::encode(&path)?, body),
        };
        let (status, answer) = self.call(Method::POST, &path, None, Some(body))?;
        match answer["auth"]["client_token"].as_str() {
            Some(token) => Ok(Session::new(token.into(), &answer["auth"]["lease_duration"])),
            None if matches!(status, 400..=404) => {
                let why = answer["errors"][0].as_str().unwrap_or_default().trim();
                Err(self.back_off(format!("Vault refused the login: {why:.300}")))
            }
            None => Err(failure(status, &answer)),
        }
    }

    fn check_trouble(&self) -> Result<(), String> {
        self.trouble
            .lock()
            .as_ref()
            .filter(|(since, _)| since.elapsed() < BACK_OFF)
            .map_or(Ok(()), |(_, why)| Err(why.clone()))
    }

    fn back_off(&self, why: String) -> String {
        *self.trouble.lock() = Some((Instant::now(), why.clone()));
        why
    }

    fn call(
        &self,
        method: Method,
        path: &str,
        token: Option<&SecretString>,
        body: Option<Value>,
    ) -> Result<(u16, Value), String> {
        self.check_trouble()?;
        let Connection { address, namespace, timeout, .. } = &self.connection;
        let mut request = self
            .client
            .request(method, format!("{}/v1/{path}", address.trim_end_matches('/')))
            .header("X-Vault-Request", "true");
        if let Some(token) = token {
            let mut value = HeaderValue::from_str(token.expose_secret())
                .map_err(|_| "the token has characters that no token has")?;
            value.set_sensitive(true);
            request = request.header("X-Vault-Token", value);
        }
        if let Some(namespace) = namespace {
            request = request.header("X-Vault-Namespace", namespace);
        }
        let slow = || self.back_off(format!("Vault did not answer within {timeout:?}"));
        let response = request.body(body.map(|body| body.to_string()).unwrap_or_default()).send().map_err(|error| {
            if error.is_timeout() {
                slow()
            } else {
                format!("cannot reach Vault: {}", root_cause(&error.without_url()))
            }
        })?;
        let (status, mut bytes) = (response.status().as_u16(), Vec::new());
        response.take(MAX_ANSWER_BYTES).read_to_end(&mut bytes).map_err(|_| "Vault's answer was cut short")?;
        // A proxy's "not found" page must not pass for Vault saying that a secret is absent.
        Ok((
            status,
            serde_json::from_slice(&bytes)
                .map_err(|_| format!("the server answered {status}, and not as Vault does"))?,
        ))
    }
}

fn kv_data(mut answer: Value, wants_version: bool) -> Result<Data, String> {
    // Each read of a dynamic secret makes new credentials, so a render would never be the same twice.
    if answer["lease_id"].as_str().is_some_and(|lease| !lease.is_empty()) {
        return Err("it is a dynamic secret; only KV secrets are supported".to_owned());
    }
    let is_v2 =
        answer["data"]["metadata"]["version"].is_number() && answer["data"]["metadata"]["created_time"].is_string();
    match answer.pointer_mut(if is_v2 { "/data/data" } else { "/data" }).map(Value::take) {
        _ if wants_version && !is_v2 => Err("a version is given, and KV version 1 keeps none".to_owned()),
        Some(Value::Object(data)) => Ok(data),
        _ => Err("Vault's answer holds no keys and values".to_owned()),
    }
}

/// Vault's own words may quote the path, so they are only searched.
fn failure(status: u16, answer: &Value) -> String {
    match status {
        503 if answer["errors"].to_string().contains("sealed") => "Vault is sealed".to_owned(),
        429 => "Vault is limiting requests".to_owned(),
        300..400 => {
            "Vault redirects to another server; give the address of the active one, or of a load balancer".to_owned()
        }
        _ => format!("Vault answered {status}"),
    }
}
