//! The options of the bundled `jsonnet` plugin, for plugins that call it with [`Host::render_with`](crate::Host).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Argo CD's `directory.jsonnet`.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// What `std.extVar` gives.
    pub ext_vars: Vec<Variable>,
    /// The arguments of each file that is a function.
    pub tlas: Vec<Variable>,
    /// Folders in which to look for imports, from the repository's root. The last one wins.
    pub libs: Vec<String>,
}

/// An external variable or a top-level argument.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    pub name: String,
    /// `$NAME` and `${NAME}` are replaced by the stage's and Argo CD's variables, and `$$` by `$`.
    #[serde(default)]
    pub value: String,
    /// The value is Jsonnet, not a string.
    #[serde(default)]
    pub code: bool,
}
