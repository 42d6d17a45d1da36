//! The `jsonnet` plugin: evaluates a folder's `.jsonnet` files as Argo CD does.

#![cfg(target_arch = "wasm32")]

mod arguments;
mod fault;
mod imports;
mod interpreter;
mod numbers;
mod operators;
mod output;
mod sources;
mod syntax;

use holdfast_sdk::{
    Host, Output, Plugin, Request, export_plugin,
    files::{self, Selection},
    jsonnet::{Options, Variable},
};
use rsjsonnet_lang::arena::Arena;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::interpreter::Interpreter;

pub struct Jsonnet;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Params {
    /// What `std.extVar` gives.
    ext_vars: Vec<Variable>,
    /// The arguments of each file that is a function.
    tlas: Vec<Variable>,
    /// Folders in which to look for imports, from the repository's root. The last one wins.
    libs: Vec<String>,
    #[serde(flatten)]
    selection: Selection,
}

impl Plugin for Jsonnet {
    const NAME: &str = "jsonnet";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Evaluates the Jsonnet files in a folder.";
    type Params = Params;

    /// After another stage, it adds the folder's objects to that stage's.
    fn render(request: Request<Params>, host: &dyn Host) -> Output {
        let Params { ext_vars, tlas, libs, selection } = request.params;
        let programs = files::find(host, &request.path, &selection, &["jsonnet"])?;
        if programs.is_empty() {
            files::warn_of_none(host, &request.path, &selection, ".jsonnet");
        }
        let arena = Arena::new();
        let mut interpreter = Interpreter::new(host, &arena, &request.path, &Options { ext_vars, tlas, libs })?;
        let mut objects = request.input.unwrap_or_default();
        objects.extend(files::objects_in(host, &programs, |file, _| interpreter.documents(file))?);
        Ok(objects)
    }
}

export_plugin!(Jsonnet);
