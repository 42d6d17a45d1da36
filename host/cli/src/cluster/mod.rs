//! The commands that talk to a cluster, with the user's own kubeconfig.

pub mod approve;
pub mod request;
pub mod why;

use anyhow::{Context, anyhow};
use holdfast_api::{Application, HOME};
use kube::{Api, Client, Config, config::KubeConfigOptions};

#[derive(clap::Args, Clone)]
pub struct Connection {
    /// The kubeconfig context to use.
    #[arg(long)]
    context: Option<String>,
}

/// Names one Application.
#[derive(clap::Args)]
pub struct AppArgs {
    #[arg(value_name = "APP")]
    name: String,
    /// The Application's namespace.
    #[arg(short, long, default_value = HOME)]
    namespace: String,
    #[command(flatten)]
    connection: Connection,
}

impl Connection {
    pub async fn config(&self) -> anyhow::Result<Config> {
        let config = match &self.context {
            None => Config::infer().await.map_err(anyhow::Error::from),
            context => Config::from_kubeconfig(&KubeConfigOptions { context: context.clone(), ..<_>::default() })
                .await
                .map_err(anyhow::Error::from),
        };
        config.map_err(|error| anyhow!("no cluster to talk to; set KUBECONFIG ({})", error.root_cause()))
    }

    /// Another context of the same kubeconfig.
    pub fn in_context(&self, context: &str) -> Self {
        let mut other = self.clone();
        other.context = Some(context.to_owned());
        other
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::try_from(self.config().await?)?)
    }
}

impl AppArgs {
    async fn get(&self) -> anyhow::Result<(Api<Application>, Application)> {
        let api = Api::namespaced(self.connection.client().await?, &self.namespace);
        let application = api.get_opt(&self.name).await.map_err(plain)?;
        Ok((api, application.with_context(|| format!("there is no Application {} in {}", self.name, self.namespace))?))
    }
}

/// The API server's own words, without the client's dump of the answer.
pub fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow!(status.message),
        other => anyhow!("cannot reach the API server: {}", anyhow::Error::from(other).root_cause()),
    }
}
