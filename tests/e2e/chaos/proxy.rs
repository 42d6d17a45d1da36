//! An HTTP proxy on loopback that fails on request. One stands before the API server, and one before git.

use std::{
    fs, io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::Request,
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::stream;
use holdfast_test_support::Scene;
use reqwest::Certificate;
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime, sync::watch};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Sound,
    /// Answers a third of the requests itself, with one of these codes.
    Refuses(&'static [u16]),
    /// Forwards every write. For half of them it then hangs up, or says that the write timed out.
    LosesAnswers,
    /// The same for every write of a status, and for no other.
    LosesStatusAnswers,
    /// Holds back what watches have to tell. When the mode ends, they end with 410 Gone.
    ExpiresWatches,
    HangsUp,
    Hangs,
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
    _runtime: Runtime,
}

struct Shared {
    upstream: String,
    client: reqwest::Client,
    mode: watch::Sender<Mode>,
    rng: Mutex<fastrand::Rng>,
    hits: AtomicUsize,
    /// What the writes' paths contain, how many more of them get their answer, and whom to tell of the next.
    trap: Mutex<Option<(&'static str, u32, mpsc::Sender<()>)>>,
}

impl Proxy {
    /// Also writes `kubeconfig` into the scene's folder, for a controller that goes through it.
    pub fn before_api_server(scene: &Scene, seed: u64) -> Self {
        let plane = scene.plane();
        let read = |name: &str| fs::read_to_string(plane.dir().join(name)).unwrap();
        let proxy = Self::start(&plane.server, &read("ca.crt"), seed);
        fs::write(scene.dir().join("kubeconfig"), read("controller.kubeconfig").replace(&plane.server, &proxy.url))
            .unwrap();
        proxy
    }

    pub fn start(upstream: &str, ca_pem: &str, seed: u64) -> Self {
        let client =
            reqwest::Client::builder().tls_certs_only(Certificate::from_pem_bundle(ca_pem.as_bytes()).unwrap());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let shared = Arc::new(Shared {
            upstream: upstream.to_owned(),
            client: client.no_proxy().build().unwrap(),
            mode: watch::Sender::new(Mode::Sound),
            rng: fastrand::Rng::with_seed(seed).into(),
            hits: <_>::default(),
            trap: <_>::default(),
        });
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, server) = (format!("http://{}", listener.local_addr().unwrap()), shared.clone());
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        let routes = Router::new().fallback(move |request| server.clone().answer(request));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, shared, _runtime: runtime }
    }

    pub fn set(&self, mode: Mode) {
        self.shared.mode.send_replace(mode);
    }

    /// How many requests it has spoiled.
    pub fn hits(&self) -> usize {
        self.shared.hits.load(Relaxed)
    }

    /// Of the writes whose path has this part, lets so many pass, and tells when the next is stored. It is never answered.
    pub fn trap_write(&self, part: &'static str, after: u32) -> mpsc::Receiver<()> {
        let (sprung, receiver) = mpsc::channel();
        *self.shared.trap.lock().unwrap() = Some((part, after, sprung));
        receiver
    }
}

impl Shared {
    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let (mut parts, body) = request.into_parts();
        let (mode, dice, target) = (*self.mode.borrow(), self.rng.lock().unwrap().usize(..), parts.uri.to_string());
        match mode {
            Mode::Refuses(codes) if dice % 3 == 0 => return self.hit(refusal(codes[dice / 3 % codes.len()])),
            Mode::HangsUp => return self.hit(hang_up()),
            Mode::Hangs => self.hit(()),
            _ => {}
        }
        self.outlast(Mode::Hangs).await;

        let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return hang_up() };
        let is_write = parts.method != Method::GET && !target.contains("dryRun");
        parts.headers.remove(header::HOST);
        let request = self.client.request(parts.method, format!("{}{target}", self.upstream));
        let Ok(answer) = request.headers(parts.headers).body(body).send().await else { return hang_up() };

        let is_progress = !target.contains("/leases") && !target.contains("/events");
        if is_write && is_progress && answer.status().is_success() && self.springs_trap(&target) {
            return std::future::pending().await;
        }
        let is_lost = match mode {
            Mode::LosesAnswers => dice % 2 == 0,
            Mode::LosesStatusAnswers => target.contains("/status"),
            _ => false,
        };
        if is_write && is_lost {
            return self.hit(if dice % 4 == 0 { hang_up() } else { refusal(504) });
        }
        let (status, mut headers) = (answer.status(), answer.headers().clone());
        headers.remove(header::TRANSFER_ENCODING);
        (status, headers, self.relay(answer, target.contains("watch=true"))).into_response()
    }

    fn relay(self: Arc<Self>, answer: reqwest::Response, is_watch: bool) -> Body {
        Body::from_stream(stream::try_unfold(Some((self, answer, true)), move |state| async move {
            let Some((this, mut answer, is_between_events)) = state else { return Ok(None) };
            let mut mode = this.mode.subscribe();
            let expiry = async { drop(mode.wait_for(|it| *it == Mode::ExpiresWatches).await) };
            tokio::select! {
                biased;
                () = expiry, if is_watch && is_between_events => {
                    this.outlast(Mode::ExpiresWatches).await;
                    let event = json!({"type": "ERROR", "object": status(410)});
                    Ok(Some((this.hit(Bytes::from(format!("{event}\n"))), None)))
                }
                chunk = answer.chunk() => chunk.map(|chunk| {
                    chunk.map(|bytes| (bytes.clone(), Some((this, answer, bytes.ends_with(b"\n")))))
                }),
            }
        }))
    }

    async fn outlast(&self, mode: Mode) {
        drop(self.mode.subscribe().wait_for(|it| *it != mode).await);
    }

    fn springs_trap(&self, target: &str) -> bool {
        match self.trap.lock().unwrap().as_mut().filter(|(part, ..)| target.contains(part)) {
            // Once nobody listens, the trap is spent.
            Some((_, 0, sprung)) => sprung.send(()).is_ok(),
            Some((_, after, _)) => {
                *after -= 1;
                false
            }
            None => false,
        }
    }

    fn hit<T>(&self, outcome: T) -> T {
        self.hits.fetch_add(1, Relaxed);
        outcome
    }
}

fn status(code: u16) -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": format!("injected {code}")})
}

fn refusal(code: u16) -> Response {
    (StatusCode::from_u16(code).unwrap(), axum::Json(status(code))).into_response()
}

/// A body that fails makes the server close the connection.
fn hang_up() -> Response {
    Body::from_stream(stream::iter([io::Result::<Bytes>::Err(io::ErrorKind::ConnectionReset.into())])).into_response()
}
