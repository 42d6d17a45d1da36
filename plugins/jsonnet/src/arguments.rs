//! Turns `extVars` and `tlas` into values for the interpreter.

use holdfast_sdk::{Diagnostic, Host, Level, jsonnet::Variable, variables::substitute};
use rsjsonnet_lang::{
    interner::InternedStr,
    program::{Program, Thunk, Value},
};

use crate::sources::Sources;

pub type Arguments<'p> = Vec<(InternedStr<'p>, Thunk<'p>)>;

/// Of two with one name the later wins, as in Argo CD.
pub fn prepare<'p>(
    host: &dyn Host,
    program: &mut Program<'p>,
    sources: &mut Sources,
    param: &str,
    variables: &[Variable],
) -> Result<Arguments<'p>, Diagnostic> {
    let mut arguments = Arguments::new();
    for Variable { name, value, code } in variables {
        let place = format!("{param}.{name}");
        let value = substitute(host, value, |unset| {
            host.log(Level::Warning, &format!("{place}: ${unset} is not set, so it is empty; `$$` gives a `$`"));
        });
        let argument = if *code {
            let loaded = sources.load_parameter(program, &place, &value);
            loaded.map_err(|fault| Diagnostic::new(format!("{place}: {}", fault.cause)))?
        } else {
            program.value_to_thunk(&Value::string(&value))
        };
        if let Some(earlier) = arguments.iter().position(|(earlier, _)| earlier.value() == name) {
            host.log(Level::Warning, &format!("{place} is given twice; the later one is used"));
            arguments.remove(earlier);
        }
        arguments.push((program.intern_str(name), argument));
    }
    Ok(arguments)
}
