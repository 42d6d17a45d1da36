//! The places that secrets are kept in: Vault, and age keys. Credentials stay in here.
//!
//! Everything here blocks. No error quotes a path, a value or a credential.

mod age_keys;
mod guard;
mod login;
mod paths;
mod vault;

pub use age_keys::AgeKeys;
pub use guard::Guard;
pub use login::Login;
pub use paths::is_allowed;
pub use secrecy::SecretString;
pub use vault::{Connection, Vault};

/// The keys and values at one path.
pub type Data = serde_json::Map<String, serde_json::Value>;
