//! Sets jrsonnet up, and runs one file at a time.

use holdfast_sdk::{Diagnostic, Host, Node, Origin, jsonnet::Options};
use jrsonnet_evaluator::{IStr, State, apply_tla, function::TlaArg, gc::GcHashMap, stack::set_stack_depth_limit};

use crate::{
    arguments, fault,
    imports::{self, Imports},
    library::Library,
    output,
};

/// The reference's default. The sandbox's 1 MiB of stack holds fewer than 1,000 frames of a plain recursion.
pub const MAX_FRAMES: usize = 500;

/// The files of one render share it, so that a library is evaluated once.
pub struct Interpreter<'a> {
    host: &'a dyn Host,
    state: State,
    tlas: GcHashMap<IStr, TlaArg>,
}

impl<'a> Interpreter<'a> {
    pub fn new(host: &'a dyn Host, folder: &str, options: &Options) -> Result<Self, Diagnostic> {
        set_stack_depth_limit(MAX_FRAMES);
        let state = State::default();
        state.set_import_resolver(Imports::new(host, folder, &options.libs)?);
        state.set_context_initializer(Library::new(arguments::prepare(host, "extVars", &options.ext_vars)?));
        let mut tlas = GcHashMap::new();
        tlas.extend(arguments::prepare(host, "tlas", &options.tlas)?);
        Ok(Self { host, state, tlas })
    }

    pub fn documents(&self, file: &str) -> Result<Vec<Node>, Diagnostic> {
        let origin = Origin::file(file);
        let result = (self.state.import_resolved(imports::source_path(file)))
            .and_then(|value| apply_tla(self.state.clone(), &self.tlas, value))
            .and_then(|value| output::node(value, &origin))
            .map_err(|error| fault::diagnostic(&error, file))?;
        output::documents(self.host, result)
    }
}
