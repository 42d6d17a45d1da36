//! The way to a cluster: the user's own kubeconfig.

use std::{path::PathBuf, time::Duration};

use anyhow::anyhow;
use clap_complete::ArgValueCandidates;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

/// A cluster that is behind a closed VPN answers nothing.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args, Clone)]
pub struct Connection {
    /// The kubeconfig context to use.
    #[arg(long, add = ArgValueCandidates::new(crate::completion::contexts))]
    pub context: Option<String>,
    /// The kubeconfig file to use [default: $KUBECONFIG, or ~/.kube/config].
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

impl Connection {
    pub fn read_kubeconfig(&self) -> anyhow::Result<Kubeconfig> {
        let read = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        read.map_err(|error| no_cluster(&error))
    }

    pub async fn config(&self) -> anyhow::Result<Config> {
        if self.context.is_none() && self.kubeconfig.is_none() {
            // Only this way leads to the Pod's own service account.
            return Config::infer().await.map_err(|error| no_cluster(anyhow::Error::from(error).root_cause()));
        }
        let kubeconfig = self.read_kubeconfig()?;
        let contexts: Vec<_> = kubeconfig.contexts.iter().map(|context| &context.name).collect();
        if let Some(context) = self.context.as_ref().filter(|context| !contexts.contains(context)) {
            anyhow::bail!("the kubeconfig has no context {context}. It has: {}", holdfast_plan::some_of(contexts, 10));
        }
        let options = KubeConfigOptions { context: self.context.clone(), ..<_>::default() };
        Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| no_cluster(&error))
    }

    /// Another context of the same kubeconfig.
    pub fn in_context(&self, context: &str) -> Self {
        let mut other = self.clone();
        other.context = Some(context.to_owned());
        other
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        let mut config = self.config().await?;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        Client::try_from(config).map_err(plain)
    }
}

fn no_cluster(cause: &dyn std::error::Error) -> anyhow::Error {
    anyhow!("no cluster to talk to; set KUBECONFIG, or pass --kubeconfig or --context ({cause})")
}

/// The API server's own words, without the client's dump of the answer.
pub fn plain(error: kube::Error) -> anyhow::Error {
    holdfast_view::Error::from(error).into()
}
