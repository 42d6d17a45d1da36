//! Webhooks: a signed word that a repository has changed makes every shard poll it at once.

mod connections;
mod delivery;
mod keys;
mod payload;
mod push;
mod relay;

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use axum::http::{Method, Request, StatusCode};
use holdfast_api::HOME;
use hyper::body::Incoming;
use parking_lot::Mutex;
use tokio::{net::TcpListener, time::timeout};

pub use self::relay::hear;
use self::{keys::Keys, relay::Outbox};
use crate::metrics;

/// Past this, refusals are not logged, and their senders are told to slow down. Signed requests do not count.
const REFUSALS_PER_SECOND: u32 = 20;

/// GitHub and GitLab wait ten seconds for an answer.
const RELAY_PATIENCE: Duration = Duration::from_secs(5);

/// None depends on which repositories or namespaces exist. The names are a metric's labels.
#[derive(Clone, Copy, Debug)]
enum Answer {
    Accepted,
    Ignored,
    Malformed,
    Unauthorized,
    NotFound,
    TooLarge,
    RateLimited,
    Unavailable,
}

impl Answer {
    fn response(self) -> (StatusCode, &'static str) {
        match self {
            Self::Accepted => (StatusCode::ACCEPTED, "whatever follows that repository is polled now\n"),
            Self::Ignored => (StatusCode::OK, "the signature is right; only pushes are acted on\n"),
            Self::Malformed => (StatusCode::BAD_REQUEST, "the body must be JSON that names a repository\n"),
            Self::Unauthorized => (StatusCode::UNAUTHORIZED, "the signature or token is missing or wrong\n"),
            Self::NotFound => (StatusCode::NOT_FOUND, "POST to /webhook or /webhook/NAMESPACE\n"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "the body is too large\n"),
            Self::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "too many requests without a right signature\n"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "the API server cannot be used just now\n"),
        }
    }
}

struct Receiver {
    keys: Keys,
    outbox: Arc<Outbox>,
    /// How many there have been in the second that began then.
    refusals: Mutex<(u32, Instant)>,
}

/// Needs no Lease, so a standby serves too.
pub async fn serve(address: SocketAddr, client: kube::Client) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(address = %listener.local_addr()?, "serving webhooks");
    let (keys, outbox) = (Keys::follow(client.clone()), Outbox::start(client));
    let receiver = Arc::new(Receiver { keys, outbox, refusals: (0, Instant::now()).into() });
    tokio::spawn(connections::accept(listener, move |request| {
        let receiver = receiver.clone();
        async move {
            let answer = receiver.receive(request).await.unwrap_or_else(|refusal| receiver.refuse(refusal));
            metrics::webhook_answered(answer);
            answer.response()
        }
    }));
    Ok(())
}

impl Receiver {
    /// An error is the answer to a stranger, who has caused no request to any server.
    async fn receive(&self, request: Request<Incoming>) -> Result<Answer, Answer> {
        let (head, body) = request.into_parts();
        let namespace = namespace_of(head.uri.path()).filter(|_| head.method == Method::POST);
        let namespace = namespace.ok_or(Answer::NotFound)?;
        let key = timeout(RELAY_PATIENCE, self.keys.of(namespace)).await.map_err(|_| Answer::Unavailable)?;
        let body = delivery::read_signed(&head.headers, body, key.as_deref()).await?;
        if !payload::is_push(&head.headers) {
            return Ok(Answer::Ignored);
        }
        let urls = body.map(|body| payload::urls(&body));
        if urls.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Answer::Malformed);
        }
        let relayed = timeout(RELAY_PATIENCE, self.outbox.send(push::pushes(namespace, urls))).await;
        Ok(if relayed.is_ok() { Answer::Accepted } else { Answer::Unavailable })
    }

    fn refuse(&self, answer: Answer) -> Answer {
        let mut refusals = self.refusals.lock();
        if refusals.1.elapsed() >= Duration::from_secs(1) {
            *refusals = (0, Instant::now());
        }
        if refusals.0 == REFUSALS_PER_SECOND {
            return Answer::RateLimited;
        }
        refusals.0 += 1;
        tracing::debug!(?answer, "refused a webhook");
        answer
    }
}

fn namespace_of(path: &str) -> Option<&str> {
    match path.trim_end_matches('/').strip_prefix("/webhook")? {
        "" => Some(HOME),
        rest => rest.strip_prefix('/'),
    }
}
