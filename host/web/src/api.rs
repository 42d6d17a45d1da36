//! The requests that the page makes. A failure is answered with its message, as plain text.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{FromRequestParts, Path, State},
    http::{StatusCode, header::CONTENT_TYPE, request::Parts},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures::StreamExt;
use holdfast_api::Application;
use holdfast_view::{Ask, ErrorKind, Row};
use serde::Deserialize;
use serde_json::json;

use crate::{Dashboard, shown::Detail};

type Shared = State<Arc<Dashboard>>;
type Answer = Result<Response, Failure>;

pub fn routes(dashboard: Arc<Dashboard>) -> Router {
    let of_application = Router::new()
        .route("/", get(detail))
        .route("/objects", get(objects))
        .route("/hold", get(hold))
        .route("/approve", post(approve))
        .route("/request", post(request))
        .route("/diff", post(diff));
    Router::new()
        .route("/api/fleet", get(fleet))
        .nest("/api/apps/{namespace}/{name}", of_application)
        .with_state(dashboard)
}

struct Failure(StatusCode, String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

impl From<holdfast_view::Error> for Failure {
    fn from(error: holdfast_view::Error) -> Self {
        let status = match error.kind {
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            // Not 401, which tells the page that its own token is wrong.
            ErrorKind::Unauthenticated | ErrorKind::NotInstalled | ErrorKind::Unavailable => StatusCode::BAD_GATEWAY,
        };
        Self(status, error.message)
    }
}

/// The Application that the path names, as the API server has it now.
struct Named(Application);

impl FromRequestParts<Arc<Dashboard>> for Named {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, dashboard: &Arc<Dashboard>) -> Result<Self, Failure> {
        // They become part of a URL of the API server's.
        let is_name = |text: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'))
        };
        match Path::<(String, String)>::from_request_parts(parts, dashboard).await {
            Ok(Path((namespace, name))) if is_name(&namespace) && is_name(&name) => {
                Ok(Self(holdfast_view::application(&dashboard.client, &namespace, &name).await?))
            }
            _ => Err(Failure(StatusCode::NOT_FOUND, "That is not a name that Kubernetes allows.".to_owned())),
        }
    }
}

async fn fleet(State(dashboard): Shared) -> impl IntoResponse {
    let lines = dashboard.fleet.clone().lines(&dashboard.about).map(Ok::<_, Infallible>);
    ([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines))
}

async fn detail(Named(application): Named) -> Response {
    Json(Detail::of(&application, &Row::of(&application))).into_response()
}

async fn objects(State(dashboard): Shared, Named(application): Named) -> Answer {
    Ok(Json(holdfast_view::tree(&dashboard.client, &application).await?).into_response())
}

async fn hold(State(dashboard): Shared, Named(application): Named) -> Response {
    let (client, row) = (&dashboard.client, Row::of(&application));
    let (hold, approved) =
        futures::join!(holdfast_view::held(client, &application), holdfast_view::is_approved(client, &row));
    Json(json!({"hold": hold, "approved": approved, "suspended": row.suspended})).into_response()
}

#[derive(Deserialize)]
struct Seen {
    /// Of the hold that was on the page.
    id: String,
}

async fn approve(State(dashboard): Shared, Named(application): Named, Json(seen): Json<Seen>) -> Answer {
    Ok(Json(holdfast_view::approve(&dashboard.client, &application, &seen.id).await?).into_response())
}

async fn request(State(dashboard): Shared, Named(application): Named, Json(ask): Json<Ask>) -> Answer {
    let edited = holdfast_view::ask(&dashboard.client, &Row::of(&application), ask).await?;
    Ok(Json(json!({"id": (ask != Ask::Suspend).then_some(edited.request)})).into_response())
}

async fn diff(State(dashboard): Shared, Named(application): Named) -> Answer {
    let diff = (dashboard.differ)(application).await;
    Ok(Json(diff.map_err(|error| Failure(StatusCode::BAD_GATEWAY, format!("{error:#}")))?).into_response())
}
