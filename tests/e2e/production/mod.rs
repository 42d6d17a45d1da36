//! Tenants, other clusters, and several replicas.

mod clusters;
mod failover;
mod shards;
pub mod team;
mod tenants;
