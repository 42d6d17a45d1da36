//! What the CLI and the dashboard show and do. Every request is made with the user's own client, so RBAC decides.
//!
//! Text in these values comes from the cluster as it is. Whoever shows it must escape it.

mod error;
mod fleet;
mod hold;
mod inventory;
mod kinds;
mod request;
mod row;
mod tree;

pub use error::{Error, ErrorKind};
pub use fleet::{Change, Selection, application, list, list_whole, not_found, row, watch, watch_whole};
pub use hold::{Approved, Held, approve, held, is_approved};
pub use inventory::{inventories, inventory};
pub use kinds::Kinds;
pub use request::{Ask, ask};
pub use row::{Row, RowDestination, RowHold, RowSource};
pub use tree::{Mark, Node, Presence, Tree, id_of, tree};
