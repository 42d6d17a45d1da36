//! Write a Holdfast plugin: implement [`Plugin`] and name it in [`export_plugin!`].
//!
//! ```
//! use holdfast_sdk::{Host, Output, Plugin, Request, export_plugin, testing::MemoryHost};
//!
//! /// Labels every object with its team.
//! struct Team;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Params {
//!     team: String,
//! }
//!
//! impl Plugin for Team {
//!     const NAME: &str = "team";
//!     const VERSION: &str = "1.0.0";
//!     const SUMMARY: &str = "Labels every object with its team.";
//!     const KEEPS_OBJECTS: bool = true;
//!     type Params = Params;
//!
//!     fn render(request: Request<Params>, _: &dyn Host) -> Output {
//!         let mut objects = request.input.unwrap_or_default();
//!         for object in &mut objects {
//!             object.set_label("team", &request.params.team)?;
//!         }
//!         Ok(objects)
//!     }
//! }
//!
//! export_plugin!(Team);
//!
//! let input = holdfast_sdk::yaml::parse("app.yaml", "kind: Service").unwrap();
//! let output = MemoryHost::default().render::<Team>("", r#"{"team": "db"}"#, Some(input)).unwrap();
//! assert_eq!(output[0].label("team"), Some("db"));
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Read and edit objects | [`Node`], and [`pods`] for workloads |
//! | Make an object | [`yaml::parse`], or `Node::from` a [`serde_json::json!`] value |
//! | Read the repository | [`files`], [`path`] and [`Host`] |
//! | Fill variables into a parameter | [`variables::substitute`] |
//! | Fail at a file and line | [`Node::error`] and [`Origin`] |
//! | Test without WASM | [`testing::MemoryHost`] |
//!
//! A panic refuses the render, with its message as the cause.

#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod component;
pub mod files;
pub mod go;
mod host;
pub mod jsonnet;
mod links;
pub mod path;
mod plugin;
pub mod pods;
pub mod testing;
pub mod variables;

pub use holdfast_manifest::*;
pub use host::{DirEntry, EntryKind, Host, Level, Metadata, Remote, SecretData, SeedAge};
pub use links::Links;
pub use plugin::{Capability, NoParams, Output, Plugin, Request};
pub use serde_json;

/// Makes a [`Plugin`] this component's plugin. On other targets than WASM it only checks the type.
#[macro_export]
macro_rules! export_plugin {
    ($plugin:ty) => {
        const _: () = {
            #[cfg(target_arch = "wasm32")]
            type Exported = $crate::component::Component<$plugin>;
            #[cfg(target_arch = "wasm32")]
    $crate::component::bindings::export!(Exported with_types_in $crate::component::bindings);
            let _ = <$plugin as $crate::Plugin>::NAME;
        };
    };
}
