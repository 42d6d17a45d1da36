//! The flags that say what plugins and repositories may reach.

use holdfast_api::Grant;
use holdfast_source::{Allowance, Policy};

#[derive(clap::Args, Default)]
pub struct Access {
    /// Give a plugin `cluster`, `all-namespaces` or `secrets`; repeat it for more.
    #[arg(long = "grant", value_name = "PLUGIN=GRANT", value_parser = grant)]
    pub grants: Vec<(String, Grant)>,
    /// Let tenants' URLs, and those found in repositories, lead to this local host, host:port, CIDR range or folder; repeat it for more.
    #[arg(long, value_name = "ADDRESS")]
    allow_address: Vec<Allowance>,
}

impl Access {
    pub fn policy(&self) -> Policy {
        Policy::new(self.allow_address.iter().cloned())
    }
}

fn grant(text: &str) -> Result<(String, Grant), String> {
    let (plugin, grant) = crate::key_value(text)?;
    Ok((plugin, serde_json::from_value(grant.into()).map_err(|why| why.to_string())?))
}
