//! The `std` that programs see: jrsonnet's, mended by `std.libsonnet`, with traces going to the log.

use std::{any::Any, cell::RefCell, rc::Rc};

use holdfast_sdk::{Level, sandbox_host};
use jrsonnet_evaluator::{
    ContextBuilder, ContextInitializer, IStr, ObjValue, State, Thunk, Val, function::CallLocation, trace::PathResolver,
};
use jrsonnet_gcmodule::Trace;
use jrsonnet_parser::Source;
use jrsonnet_stdlib::{Settings, TracePrinter, stdlib_uncached};

use crate::{arguments::Arguments, fault};

#[derive(Trace)]
pub struct Library(ObjValue);

impl Library {
    pub fn new(ext_vars: Arguments) -> Self {
        let settings = Settings {
            ext_vars: ext_vars.into_iter().collect(),
            ext_natives: Default::default(),
            trace_printer: Box::new(TraceToLog),
            path_resolver: PathResolver::Absolute,
        };
        let state = State::default();
        state.set_context_initializer(Self(stdlib_uncached(Rc::new(RefCell::new(settings)))));
        let mended = state.evaluate_snippet("<std>", include_str!("std.libsonnet"));
        Self(mended.ok().and_then(|value| value.as_obj()).expect("std.libsonnet gives an object"))
    }
}

impl ContextInitializer for Library {
    fn populate(&self, source: Source, context: &mut ContextBuilder) {
        let mut library = ObjValue::builder();
        library.with_super(self.0.clone());
        library.field("thisFile").hide().value(source.source_path().to_string());
        context.bind("std", Thunk::evaluated(Val::Obj(library.build())));
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}

struct TraceToLog;

impl TracePrinter for TraceToLog {
    fn print_trace(&self, call: CallLocation, message: IStr) {
        let place = call.0.map(|span| format!("{}: ", fault::origin(&span.0, span.1 as usize))).unwrap_or_default();
        sandbox_host().log(Level::Info, &format!("{place}trace: {message}"));
    }
}
