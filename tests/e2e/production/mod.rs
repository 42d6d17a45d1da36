//! Tenants, other clusters, and several replicas.

mod clusters;
mod failover;
mod monitoring;
mod shards;
pub mod team;
mod tenants;
mod webhooks;
