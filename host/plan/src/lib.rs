//! Decides what a sync will do. Values in, values out: no I/O, no clock, no client.

mod apis;
mod departure;
mod fleet;
pub mod guard;
mod hash_key;
mod inventory;
mod operation;
mod target;
#[cfg(test)]
mod tests;

pub use apis::{Apis, KindInfo, Scope};
pub use departure::{Cause, Departure, Occasion, Standing};
pub use fleet::{Fleet, Rival};
pub use hash_key::HashKey;
pub use inventory::{Applied, Basis, Entry, Farewell, Hold, HookRun, Inventory, Keep, Released};
pub use operation::{Failure, Operation, Pin, Release, Version};
pub use target::{Child, Hook, Options, Phase, Propagation, Step, Target, Wanted};

/// Milliseconds since 1970.
pub type Millis = u64;

/// Marks an object for Holdfast's watches, and tells people whose it is. Ownership never rests on it.
pub const APPLICATION_LABEL: &str = "holdfast.dev/application";

/// The value of [`APPLICATION_LABEL`] for an Application, whose name may be longer than a label's value.
pub fn application_label(name: &str) -> &str {
    name[..name.floor_char_boundary(63)].trim_end_matches(['-', '.'])
}

/// Shows, after a crash, that an object is the one that an intent in the inventory was about.
pub const NONCE_LABEL: &str = "holdfast.dev/nonce";

/// An inventory is a Secret named this and its Application's UID.
pub const INVENTORY_PREFIX: &str = "holdfast-inventory-";

/// A seed is a Secret named this and its Application's name.
pub const SEED_PREFIX: &str = "holdfast-seed-";

/// The Secret from which the [`HashKey`] is made.
pub const HASH_KEY_NAME: &str = "holdfast-hash-key";

/// Whether a Secret of this name in the controller's namespace is the controller's own.
pub fn is_own_secret(name: &str) -> bool {
    name.starts_with(INVENTORY_PREFIX) || name.starts_with(SEED_PREFIX) || name == HASH_KEY_NAME
}

/// Enough of a hash to notice a change.
pub fn short_digest(value: &impl serde::Serialize) -> u64 {
    u64::from_le_bytes(*holdfast_objects::digest(value).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// "a, b, c and 4 more".
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
