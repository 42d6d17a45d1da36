//! Holdfast's custom resources. The CRDs in deploy/crds are generated from these types.

mod application;
mod approval;
mod crds;
mod plugin;
mod request;
mod secret_store;
mod source;
mod status;
mod values_from;

pub use application::*;
pub use approval::*;
pub use crds::crds;
pub use plugin::*;
pub use request::*;
pub use secret_store::*;
pub use source::*;
pub use status::*;
pub use values_from::*;

pub const GROUP: &str = "holdfast.dev";

/// The controller's namespace.
pub const HOME: &str = "holdfast-system";

/// Go's spelling of a duration.
const DURATION: &str = r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
