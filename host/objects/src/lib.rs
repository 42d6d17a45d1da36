//! What a render hands to the planner: validated objects, or the reason there are none.

mod cause;
mod finished;
mod id;
mod redact;
mod refusal;
mod rendered;
mod unresolved;

pub use cause::root_cause;
pub use finished::is_finished;
pub use holdfast_manifest::Text;
pub use id::ObjectId;
pub use redact::{MASK, Redactor};
pub use refusal::{Reason, Refusal};
pub use rendered::{Object, Rendered, check_stage, collapse};
pub use unresolved::{STAND_IN, stands_for_secret};

/// Any of these makes an object a hook.
pub const HOOK_ANNOTATIONS: [&str; 3] = ["argocd.argoproj.io/hook", "holdfast.dev/hook", "helm.sh/hook"];

/// The blake3 hash of a value's postcard encoding.
pub fn digest(value: &impl serde::Serialize) -> blake3::Hash {
    blake3::hash(&postcard::to_stdvec(value).expect("what we hash has no sequence of unknown length"))
}
