//! Keeps out other sites, and the machine's other users.
//!
//! A link that is clicked in a terminal passes through a command line, where any user can read it. So it holds only a
//! code that works once, which the page trades for the token that every other request needs.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
    routing::post,
};
use holdfast_sync::random_key;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

const NOT_SIGNED_IN: (StatusCode, &str) =
    (StatusCode::UNAUTHORIZED, "This browser is not signed in. Open the last link that `holdfast ui` printed.");

pub struct Access {
    address: SocketAddr,
    announce: fn(&str),
    code: Mutex<String>,
    token: String,
}

impl Access {
    pub fn new(address: SocketAddr, announce: fn(&str)) -> Self {
        let access = Self { address, announce, code: Mutex::default(), token: random_key() };
        access.issue(&mut access.code.lock());
        access
    }

    fn issue(&self, code: &mut String) {
        // 128 bits keep the link on one line.
        *code = format!("{:.32}", random_key());
        (self.announce)(&format!("http://{}/#code={code}", self.address));
    }
}

/// Takes as long wherever they differ.
fn is_same_secret(given: &str, secret: &str) -> bool {
    blake3::hash(given.as_bytes()) == blake3::hash(secret.as_bytes())
}

pub fn routes(access: Arc<Access>) -> Router {
    Router::new().route("/session", post(sign_in)).with_state(access)
}

#[derive(Deserialize)]
struct SignIn {
    code: String,
}

async fn sign_in(State(access): State<Arc<Access>>, Json(given): Json<SignIn>) -> Response {
    let mut code = access.code.lock();
    if !is_same_secret(&given.code, &code) {
        return NOT_SIGNED_IN.into_response();
    }
    access.issue(&mut code);
    Json(json!({"token": access.token})).into_response()
}

pub async fn require_token(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let given = header(request.headers(), "authorization").and_then(|value| value.strip_prefix("Bearer "));
    if given.is_some_and(|given| is_same_secret(given, &access.token)) {
        next.run(request).await
    } else {
        NOT_SIGNED_IN.into_response()
    }
}

pub async fn keep_other_sites_out(request: Request, next: Next) -> Response {
    let mut response = match objection(request.headers()) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn objection(headers: &HeaderMap) -> Option<&'static str> {
    // Any other name is one that someone has pointed at loopback. The port may be that of an ssh tunnel.
    let host = header(headers, "host").unwrap_or_default();
    let name = host.split_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    if !matches!(name, "127.0.0.1" | "localhost") {
        return Some("The dashboard answers only as 127.0.0.1 or localhost.");
    }
    let is_own_origin = header(headers, "origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
    // Another site may link to a view. Showing one changes nothing.
    let is_own_fetch = matches!(header(headers, "sec-fetch-site"), None | Some("same-origin" | "none"))
        || header(headers, "sec-fetch-dest") == Some("document");
    (!is_own_origin || !is_own_fetch).then_some("The dashboard takes no requests from other sites.")
}

/// One that is not text is there, and empty.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
