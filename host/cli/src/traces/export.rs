//! Sends spans in batches. A slow or absent collector costs spans, and never holds up a pass.

use std::time::Duration;

use anyhow::Context;
use reqwest::{Certificate, Client, Response, header::CONTENT_TYPE, redirect};
use tokio::{
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};

use super::{protobuf, record::Span, settings::Settings};

const MAX_QUEUED: usize = 8192;

/// After a request, so that spans gather for the next.
const PAUSE: Duration = Duration::from_millis(500);

const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

enum Item {
    Span(Span),
    /// Dropped once the spans before it are sent.
    Mark(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Exporter(mpsc::Sender<Item>);

impl Exporter {
    pub(super) fn start(settings: Settings) -> anyhow::Result<Self> {
        #[allow(deprecated, reason = "ring is the one provider we build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut client = Client::builder().timeout(settings.timeout).redirect(redirect::Policy::none());
        if let Some(path) = &settings.certificate {
            let pem = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
            client = client.tls_certs_merge(Certificate::from_pem_bundle(&pem)?);
        }
        let (queue, queued) = mpsc::channel(MAX_QUEUED);
        tokio::spawn(keep_sending(client.build()?, settings, queued));
        Ok(Self(queue))
    }

    pub(super) fn send(&self, span: Span) {
        let _ = self.0.try_send(Item::Span(span));
    }

    /// Gives the queue a moment to empty.
    pub async fn flush(&self) {
        let (mark, passed) = oneshot::channel();
        let _ = self.0.try_send(Item::Mark(mark));
        let _ = timeout(FLUSH_PATIENCE, passed).await;
    }
}

async fn keep_sending(client: Client, settings: Settings, mut queued: mpsc::Receiver<Item>) {
    let (mut items, mut was_failing) = (Vec::new(), false);
    while queued.recv_many(&mut items, MAX_QUEUED).await > 0 {
        let (mut spans, mut marks) = (Vec::new(), Vec::new());
        for item in std::mem::take(&mut items) {
            match item {
                Item::Span(span) => spans.push(span),
                Item::Mark(mark) => marks.push(mark),
            }
        }
        if spans.is_empty() {
            continue;
        }
        let request = client.post(settings.url.clone()).headers(settings.headers.clone());
        let request = request.header(CONTENT_TYPE, "application/x-protobuf");
        let sent = request.body(protobuf::request(&settings.resource, &spans)).send().await;
        let failure = sent.and_then(Response::error_for_status).err();
        if !std::mem::replace(&mut was_failing, failure.is_some())
            && let Some(error) = failure
        {
            let error = format!("{:#}", anyhow::Error::from(error.without_url()));
            tracing::warn!(error, "cannot send traces; they are dropped until the collector takes them");
        }
        drop(marks);
        sleep(PAUSE).await;
    }
}
