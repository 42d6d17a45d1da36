//! Holdfast's custom resources. The CRDs in deploy/crds are generated from these types.

mod application;
mod approval;
mod crds;
mod credentials;
mod plugin;
mod request;
mod secret_store;
mod source;
mod status;
mod values_from;

pub use application::*;
pub use approval::*;
pub use crds::crds;
pub use credentials::*;
pub use plugin::*;
pub use request::*;
pub use secret_store::*;
pub use source::*;
pub use status::*;
pub use values_from::*;

pub const GROUP: &str = "holdfast.dev";

/// The controller's namespace.
pub const HOME: &str = "holdfast-system";

/// On a Secret, SecretStore or Plugin in [`HOME`]: the namespaces that may use it, joined by commas, or `*`.
pub const SHARED_WITH_ANNOTATION: &str = "holdfast.dev/shared-with";

/// How commands name an Application.
pub fn command_name(namespace: &str, name: &str) -> String {
    if namespace == HOME { name.to_owned() } else { format!("{name} -n {namespace}") }
}

/// Go's spelling of a duration.
const DURATION: &str = r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
