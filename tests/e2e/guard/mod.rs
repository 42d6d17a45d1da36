//! Nothing is deleted wrongly, and nothing is left behind, whatever the render says.

mod approvals;
mod cascade;
mod child_applications;
mod crashes;
mod doubtful_renders;
mod everyday_work;
mod fleet_wide;
mod handover;
mod identity;
mod inventory;
mod irreplaceable;
mod keep_marks;
pub mod manifests;
mod mass_deletion;
mod pruned_config;
mod shared_objects;
pub mod steps;
mod unwilling_cluster;
