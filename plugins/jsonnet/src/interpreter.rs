//! Sets rsjsonnet up, and runs one file at a time.

use std::collections::HashMap;

use holdfast_sdk::{Diagnostic, Host, Level, Node, Origin, jsonnet::Options};
use rsjsonnet_lang::{
    arena::Arena,
    interner::InternedStr,
    program::{
        Callbacks, EvalError, EvalErrorKind, EvalStackTraceItem, ImportError, NativeError, Program, Thunk, Value,
    },
    span::SpanId,
};

use crate::{
    arguments::{self, Arguments},
    fault::{self, Fault},
    imports::Imports,
    numbers, output,
    sources::{self, Sources},
};

/// The reference stops at 500 calls. Here a variable or a field that is being evaluated takes a frame too.
pub const MAX_FRAMES: usize = 10_000;

/// The files of one render share it, so that a library is evaluated once.
pub struct Interpreter<'p> {
    program: Program<'p>,
    world: World<'p>,
    tlas: Arguments<'p>,
}

impl<'p> Interpreter<'p> {
    pub fn new(host: &'p dyn Host, arena: &'p Arena, folder: &str, options: &Options) -> Result<Self, Diagnostic> {
        let mut program = Program::new(arena);
        program.set_max_stack(MAX_FRAMES);
        numbers::register(&mut program);
        let imports = Imports::new(host, folder, &options.libs)?;
        let mut sources = Sources::default();
        for (name, value) in arguments::prepare(host, &mut program, &mut sources, "extVars", &options.ext_vars)? {
            program.add_ext_var(name, &value);
        }
        let tlas = arguments::prepare(host, &mut program, &mut sources, "tlas", &options.tlas)?;
        let library = sources::load_library(&mut program);
        let world = World { host, imports, sources, library, loaded: HashMap::new(), failed_import: None };
        Ok(Self { program, world, tlas })
    }

    pub fn documents(&mut self, file: &str) -> Result<Vec<Node>, Diagnostic> {
        let loaded = self.world.load(&mut self.program, file);
        let code = loaded.map_err(|fault| fault.diagnostic(&[], &self.program, &self.world.sources, file))?;
        let value = self.evaluate(&code).map_err(|error| self.diagnostic(error, file))?;
        output::documents(self.world.host, output::node(&value, &Origin::file(file))?)
    }

    fn evaluate(&mut self, code: &Thunk<'p>) -> Result<Value<'p>, EvalError> {
        let value = self.program.eval_value(code, &mut self.world)?;
        if value.is_function() { self.program.eval_call(code, &[], &self.tlas, &mut self.world) } else { Ok(value) }
    }

    fn diagnostic(&mut self, EvalError { kind, mut stack_trace }: EvalError, file: &str) -> Diagnostic {
        if let EvalErrorKind::ImportFailed { span, .. } = kind {
            let import = EvalStackTraceItem::Import { span };
            if stack_trace.last() != Some(&import) {
                stack_trace.push(import);
            }
        }
        let fault = self.world.failed_import.take().unwrap_or_else(|| kind.into());
        fault.diagnostic(&stack_trace, &self.program, &self.world.sources, file)
    }
}

/// What a running program can reach.
struct World<'p> {
    host: &'p dyn Host,
    imports: Imports<'p>,
    sources: Sources,
    library: Thunk<'p>,
    loaded: HashMap<String, Thunk<'p>>,
    /// The interpreter's own error does not carry the cause.
    failed_import: Option<Fault>,
}

impl<'p> World<'p> {
    fn load(&mut self, program: &mut Program<'p>, file: &str) -> Result<Thunk<'p>, Fault> {
        if let Some(code) = self.loaded.get(file) {
            return Ok(code.clone());
        }
        let code = self.sources.load_file(program, file, &self.imports.text(file)?)?;
        self.loaded.insert(file.to_owned(), code.clone());
        Ok(code)
    }

    fn resolve(&self, program: &Program<'p>, from: SpanId, wanted: &str) -> Result<String, Fault> {
        self.imports.resolve(self.sources.file(program, from), wanted)
    }

    fn fail(&mut self, fault: Fault) -> ImportError {
        self.failed_import = Some(fault);
        ImportError
    }
}

impl<'p> Callbacks<'p> for World<'p> {
    fn import(&mut self, program: &mut Program<'p>, from: SpanId, path: &str) -> Result<Thunk<'p>, ImportError> {
        if path == sources::LIBRARY {
            return Ok(self.library.clone());
        }
        self.resolve(program, from, path).and_then(|file| self.load(program, &file)).map_err(|fault| self.fail(fault))
    }

    fn import_str(&mut self, program: &mut Program<'p>, from: SpanId, path: &str) -> Result<String, ImportError> {
        self.resolve(program, from, path).and_then(|file| self.imports.text(&file)).map_err(|fault| self.fail(fault))
    }

    fn import_bin(&mut self, program: &mut Program<'p>, from: SpanId, path: &str) -> Result<Vec<u8>, ImportError> {
        self.resolve(program, from, path).and_then(|file| self.imports.bytes(&file)).map_err(|fault| self.fail(fault))
    }

    fn trace(&mut self, program: &mut Program<'p>, message: &str, stack: &[EvalStackTraceItem]) {
        let call = stack.iter().rev().find_map(|step| self.sources.origin(program, fault::span(step)?));
        let place = call.map(|origin| format!("{origin}: ")).unwrap_or_default();
        self.host.log(Level::Info, &format!("{place}trace: {message}"));
    }

    fn native_call(
        &mut self,
        program: &mut Program<'p>,
        name: InternedStr<'p>,
        arguments: &[Value<'p>],
    ) -> Result<Value<'p>, NativeError> {
        numbers::call(program, name.value(), arguments).ok_or(NativeError)
    }
}
