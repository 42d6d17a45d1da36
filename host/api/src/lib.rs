//! Holdfast's custom resources. The CRDs in deploy/crds are generated from these types.

mod application;
mod approval;
mod crds;
mod request;
mod source;
mod status;

pub use application::*;
pub use approval::*;
pub use crds::crds;
pub use request::*;
pub use source::*;
pub use status::*;

pub const GROUP: &str = "holdfast.dev";

/// The controller's namespace.
pub const HOME: &str = "holdfast-system";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
