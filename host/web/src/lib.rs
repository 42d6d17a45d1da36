//! The dashboard: a page, and the few requests that it makes. It has no rights but those of the client it is given.

mod access;
mod api;
mod assets;
mod fleet;
mod shown;

use std::{io, net::Ipv4Addr, sync::Arc};

use axum::{middleware, serve::ListenerExt};
use futures::future::BoxFuture;
use holdfast_api::Application;
use serde::Serialize;
use tokio::net::TcpListener;

use crate::access::Access;
pub use crate::fleet::Fleet;

/// Works out what a sync would change, as `holdfast diff -o json` gives it for one Application.
pub type Differ = Box<dyn Fn(Application) -> BoxFuture<'static, anyhow::Result<serde_json::Value>> + Send + Sync>;

pub struct Dashboard {
    pub client: kube::Client,
    pub about: About,
    pub fleet: Arc<Fleet>,
    pub differ: Differ,
}

/// What the page is looking at.
#[derive(Serialize)]
pub struct About {
    /// The kubeconfig's context.
    pub context: String,
    pub server: String,
    /// If only one is followed.
    pub namespace: Option<String>,
}

impl Dashboard {
    /// Serves on loopback until the process ends. `announce` gets a link, and another each time that one is used.
    pub async fn serve(self, port: u16, announce: fn(&str)) -> io::Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let access = Arc::new(Access::new(listener.local_addr()?, announce));
        let routes = api::routes(Arc::new(self))
            .route_layer(middleware::from_fn_with_state(access.clone(), access::require_token))
            .merge(access::routes(access))
            .merge(assets::routes())
            .layer(middleware::from_fn(access::keep_other_sites_out));
        // Otherwise the last piece of an answer may wait for the acknowledgement of the one before.
        axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
    }
}
