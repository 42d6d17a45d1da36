//! The clusters that Applications deploy to. One that cannot be reached holds up only its own Applications.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use holdfast_api::{ApplicationSpec, server_name};
use holdfast_objects::{Reason, Refusal};
use holdfast_source::Policy;
use holdfast_sync::{Cluster, MAX_IN_FLIGHT};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore, watch},
    task::JoinSet,
};

use crate::{
    app::App,
    cluster_secret::ClusterSecret,
    discovery::ApiWatch,
    shared::{Shared, report_to},
    tenant::Tenant,
};

/// Passes at once, for one tenant in one cluster. They share the same few connections, so more would only take memory.
const PASSES_AT_ONCE: usize = 64;

const RECONNECT: Duration = Duration::from_secs(5);

pub struct Destination {
    /// Empty for the controller's own.
    pub server: String,
    /// `None` until the first attempt to connect is over.
    state: watch::Sender<Option<Result<Cluster, String>>>,
    /// Has the APIs read again, which also shows whether the cluster still answers.
    pub doubt: Arc<Notify>,
    /// By tenant.
    lanes: Mutex<HashMap<String, Weak<Lane>>>,
    task: Mutex<JoinSet<()>>,
}

/// One tenant's turns in one cluster.
pub struct Lane {
    requests: Arc<Semaphore>,
    pub passes: Semaphore,
}

/// Where an Application deploys to, and as whom.
#[derive(Clone)]
pub struct Route {
    pub destination: Arc<Destination>,
    pub lane: Arc<Lane>,
    user: Option<String>,
}

/// Ends a connection's watches along with its task.
struct Closing(Cluster);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Route {
    /// Waits for the first attempt to connect.
    pub async fn cluster(&self) -> Result<Cluster, Refusal> {
        let _ = self.destination.state.subscribe().wait_for(Option::is_some).await;
        self.cluster_now()
    }

    pub fn cluster_now(&self) -> Result<Cluster, Refusal> {
        let state =
            self.destination.state.borrow().clone().unwrap_or_else(|| Err("it is not connected yet".to_owned()));
        let cluster = state.map_err(|why| Reason::ClusterUnavailable.because(why))?;
        Ok(cluster.acting_as(self.user.clone(), self.lane.requests.clone()))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.destination, &other.destination) && self.user == other.user
    }
}

impl Shared {
    /// The tenant's Secrets must have been listed.
    pub fn route(self: &Arc<Self>, app: &App, spec: &ApplicationSpec) -> Result<Route, Refusal> {
        let secret = cluster_secret(&app.tenant, spec)?;
        let has_own_credential =
            app.tenant.operator.is_none() || secret.as_ref().is_some_and(|secret| secret.is_tenants);
        let account = Some(spec.service_account_name.as_str()).filter(|name| !name.is_empty());
        let user = account
            .or((!has_own_credential).then_some("default"))
            .map(|name| format!("system:serviceaccount:{}:{name}", app.tenant.name));
        let destination = secret.map_or_else(|| self.local.clone(), |secret| Destination::of(self, &secret));
        let route = Route { lane: destination.lane(&app.tenant.name), destination, user };
        *app.route.lock() = Some(route.clone());
        Ok(route)
    }
}

/// `None` for the controller's own cluster.
fn cluster_secret(tenant: &Tenant, spec: &ApplicationSpec) -> Result<Option<Arc<ClusterSecret>>, Refusal> {
    let (name, server) = (&spec.destination.name, server_name(&spec.destination.server));
    if spec.destination.is_local() {
        return Ok(None);
    }
    let find = |owner: &Tenant| {
        let is_meant =
            |secret: &&Arc<ClusterSecret>| if name.is_empty() { secret.server == server } else { secret.name == *name };
        let is_usable =
            |secret: &&Arc<ClusterSecret>| owner.name == tenant.name || secret.shared_with.includes(&tenant.name);
        Some(owner.clusters.read().values().filter(is_meant).filter(is_usable).cloned().collect::<Vec<_>>())
            .filter(|found| !found.is_empty())
    };
    let wanted = if name.is_empty() { format!("the server {server}") } else { format!("the name {name}") };
    match find(tenant).or_else(|| find(tenant.operator.as_ref()?)).unwrap_or_default().as_slice() {
        [] => {
            Err(Reason::ClusterUnavailable
                .because(format!("no cluster Secret that {} may use has {wanted}", tenant.name)))
        }
        // Argo CD keeps such a Secret to give its own cluster a name.
        [secret] => Ok(Some(secret.clone()).filter(|secret| !secret.server.is_empty())),
        _ => Err(Reason::ClusterUnavailable.because(format!("several cluster Secrets have {wanted}"))),
    }
}

impl Destination {
    fn new(server: &str, state: Option<Result<Cluster, String>>) -> Arc<Self> {
        Arc::new(Self {
            server: server.to_owned(),
            state: watch::Sender::new(state),
            doubt: <_>::default(),
            lanes: <_>::default(),
            task: <_>::default(),
        })
    }

    pub fn own(home: &Cluster) -> Arc<Self> {
        Self::new("", Some(Ok(home.clone())))
    }

    /// Returns once the APIs of the controller's own cluster are followed. Its Applications are never cut off,
    /// since there would be nowhere to say so.
    pub async fn follow_own(self: &Arc<Self>, shared: &Arc<Shared>) {
        let mut apis = ApiWatch::start(&shared.home, self.doubt.clone()).await;
        let (shared, this) = (shared.clone(), Arc::downgrade(self));
        self.task.lock().spawn(async move {
            loop {
                apis.until_failure(|| wake_users(&shared, &this)).await;
                tokio::time::sleep(RECONNECT).await;
                shared.local.doubt.notify_one();
            }
        });
    }

    fn of(shared: &Arc<Shared>, secret: &Arc<ClusterSecret>) -> Arc<Self> {
        let mut known = secret.destination.lock();
        known.upgrade().unwrap_or_else(|| {
            let this = Self::new(&secret.server, None);
            *known = Arc::downgrade(&this);
            this.task.lock().spawn(keep_connected(shared.clone(), secret.clone(), known.clone(), this.doubt.clone()));
            this
        })
    }

    fn lane(&self, tenant: &str) -> Arc<Lane> {
        let mut lanes = self.lanes.lock();
        lanes.get(tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(Lane {
                requests: Semaphore::new(MAX_IN_FLIGHT).into(),
                passes: Semaphore::new(PASSES_AT_ONCE),
            });
            lanes.retain(|_, lane| lane.strong_count() > 0);
            lanes.insert(tenant.to_owned(), Arc::downgrade(&lane));
            lane
        })
    }
}

fn wake_users(shared: &Shared, destination: &Weak<Destination>) {
    shared.wake_where(|app| {
        app.route.lock().as_ref().is_some_and(|route| Arc::as_ptr(&route.destination) == destination.as_ptr())
    });
}

async fn keep_connected(
    shared: Arc<Shared>,
    secret: Arc<ClusterSecret>,
    destination: Weak<Destination>,
    doubt: Arc<Notify>,
) {
    let announce = |state: Result<Cluster, String>| {
        let Some(this) = destination.upgrade() else { return };
        let earlier = this.state.send_replace(Some(state.clone()));
        if state.is_ok() || earlier.and_then(Result::err) != state.err() {
            wake_users(&shared, &destination);
        }
    };
    loop {
        let why = match connect(&shared, &secret).await {
            Ok(connection @ Closing(_)) => {
                let mut apis = ApiWatch::start(&connection.0, doubt.clone()).await;
                announce(Ok(connection.0.clone()));
                apis.until_failure(|| wake_users(&shared, &destination)).await
            }
            Err(why) => why,
        };
        announce(Err(format!("the cluster {} cannot be used: {why}", secret.name)));
        tokio::time::sleep(RECONNECT).await;
    }
}

async fn connect(shared: &Arc<Shared>, secret: &ClusterSecret) -> Result<Closing, String> {
    let mut config = secret.config().await?;
    let (shared, is_tenants, server) = (shared.clone(), secret.is_tenants, secret.server.clone());
    // Looking up a name blocks, and so does the program that an operator's kubeconfig may run.
    let open = tokio::task::spawn_blocking(move || {
        if is_tenants {
            pin_address(&mut config, shared.sources.policy())?;
        }
        Cluster::new(config, shared.fence.clone(), report_to(&shared.object_changes, &server))
            .map_err(|why| why.to_string())
    });
    let cluster = open.await.map_err(|why| why.to_string())??;
    crate::discovery::read(&cluster).await?;
    Ok(Closing(cluster))
}

/// Connects to an address that the policy has passed, so that the name cannot change its answer afterwards.
fn pin_address(config: &mut kube::Config, policy: &Policy) -> Result<(), String> {
    let url = config.cluster_url.clone();
    let host = url
        .host()
        .filter(|_| url.scheme_str() == Some("https"))
        .ok_or("its server is not an https URL")?
        .trim_matches(['[', ']']);
    let addresses = policy.resolve(host, url.port_u16().unwrap_or(443)).map_err(|why| why.to_string())?;
    let address = addresses.iter().min_by_key(|address| address.is_ipv6()).ok_or("its server has no address")?;
    config.cluster_url = format!("https://{address}{}", url.path()).parse().map_err(|_| "its server is not a URL")?;
    config.tls_server_name.get_or_insert_with(|| host.to_owned());
    config.headers.extend(url.authority().and_then(|name| Some(("host".parse().ok()?, name.as_str().parse().ok()?))));
    config.proxy_url = None;
    Ok(())
}
