//! Serves strangers within bounds. A full house makes room for a newcomer, who may be the one with a signature.

use std::{collections::HashMap, convert::Infallible, net::IpAddr, time::Duration};

use axum::{http::Request, response::IntoResponse};
use futures::FutureExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpListener,
    task::AbortHandle,
    time::{sleep, timeout},
};

const MAX_CONNECTIONS: usize = 256;

/// For a connection's one request, from the first byte to the answer.
const LIFETIME: Duration = Duration::from_secs(10);

/// Also the limit on a request's headers.
const BUFFER_BYTES: usize = 16 << 10;

/// Never returns.
pub async fn accept<F>(listener: TcpListener, answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static)
where
    F: Future<Output: IntoResponse> + Send + 'static,
{
    // Oldest first.
    let mut open = Vec::<(IpAddr, AbortHandle)>::new();
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        open.retain(|(_, task)| !task.is_finished());
        if open.len() == MAX_CONNECTIONS {
            open.remove(oldest_of_busiest_peer(&open)).1.abort();
        }
        let answer = answer.clone();
        let service = service_fn(move |request| answer(request).map(|it| Ok::<_, Infallible>(it.into_response())));
        let connection = http1::Builder::new()
            .keep_alive(false)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        open.push((peer.ip(), tokio::spawn(timeout(LIFETIME, connection)).abort_handle()));
    }
}

fn oldest_of_busiest_peer(open: &[(IpAddr, AbortHandle)]) -> usize {
    let mut counts = HashMap::<_, usize>::new();
    open.iter().for_each(|(peer, _)| *counts.entry(peer).or_default() += 1);
    (0..open.len()).rev().max_by_key(|&at| counts[&open[at].0]).unwrap_or(0)
}
