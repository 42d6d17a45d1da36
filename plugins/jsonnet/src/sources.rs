//! Loads code into the interpreter, and remembers it so that a span can be told as a file and line.

use std::collections::HashMap;

use holdfast_sdk::Origin;
use rsjsonnet_lang::{
    program::{Program, Thunk},
    span::{SpanContextId, SpanId},
};

use crate::{fault::Fault, operators, syntax};

/// The name under which `std.libsonnet` is imported.
pub const LIBRARY: &str = "<std>";

/// The interpreter cannot be given another `std`, so each source starts with this. It takes no line of its own.
const PRELUDE: &str = "local __holdfast = import '<std>', __holdfast_file = std.thisFile; \
    local std = __holdfast.std { thisFile:: __holdfast_file }; ";

struct Source {
    name: String,
    is_file: bool,
    code: String,
}

#[derive(Default)]
pub struct Sources(HashMap<SpanContextId, Source>);

impl Sources {
    pub fn load_file<'p>(&mut self, program: &mut Program<'p>, file: &str, code: &str) -> Result<Thunk<'p>, Fault> {
        self.load(program, file.to_owned(), true, code)
    }

    pub fn load_parameter<'p>(
        &mut self,
        program: &mut Program<'p>,
        name: &str,
        code: &str,
    ) -> Result<Thunk<'p>, Fault> {
        self.load(program, format!("<{name}>"), false, code)
    }

    fn load<'p>(
        &mut self,
        program: &mut Program<'p>,
        name: String,
        is_file: bool,
        code: &str,
    ) -> Result<Thunk<'p>, Fault> {
        let code = format!("{PRELUDE}{}", operators::rewrite(code).as_deref().unwrap_or(code));
        let (context, _) = program.span_manager_mut().insert_source_context(code.len());
        let loaded = program.load_source(context, code.as_bytes(), true, &name);
        self.0.insert(context, Source { name, is_file, code });
        loaded.map_err(|error| syntax::fault(error, |span| self.code(program, span).unwrap_or_default()))
    }

    /// `None` within the standard library.
    pub fn code(&self, program: &Program, span: SpanId) -> Option<&str> {
        let (context, start, end) = program.span_manager().get_span(span);
        self.0.get(&context)?.code.get(start..end)
    }

    /// `None` for code that came from a parameter or the standard library.
    pub fn file(&self, program: &Program, span: SpanId) -> Option<&str> {
        let (context, ..) = program.span_manager().get_span(span);
        self.0.get(&context).filter(|source| source.is_file).map(|source| source.name.as_str())
    }

    /// `None` within the standard library.
    pub fn origin(&self, program: &Program, span: SpanId) -> Option<Origin> {
        let (context, start, _) = program.span_manager().get_span(span);
        let source = self.0.get(&context)?;
        let breaks = source.code.bytes().take(start).filter(|&byte| byte == b'\n').count();
        Some(Origin::file(&source.name).at_line(breaks as u32 + 1))
    }
}

/// It is not among the sources, so that an error names only the user's code.
pub fn load_library<'p>(program: &mut Program<'p>) -> Thunk<'p> {
    let code = include_bytes!("std.libsonnet");
    let (context, _) = program.span_manager_mut().insert_source_context(code.len());
    program.load_source(context, code, true, LIBRARY).expect("std.libsonnet is valid")
}
