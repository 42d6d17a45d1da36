//! Turns `extVars` and `tlas` into values for the interpreter.

use holdfast_sdk::{Diagnostic, Host, Level, jsonnet::Variable, variables::substitute};
use jrsonnet_evaluator::{IStr, function::TlaArg};
use jrsonnet_parser::{ParserSettings, Source};

use crate::fault;

pub type Arguments = Vec<(IStr, TlaArg)>;

/// Of two with one name the later wins, as in Argo CD.
pub fn prepare(host: &dyn Host, param: &str, variables: &[Variable]) -> Result<Arguments, Diagnostic> {
    let mut arguments = Arguments::new();
    for Variable { name, value, code } in variables {
        let place = format!("{param}.{name}");
        let value = substitute(host, value, |unset| {
            host.log(Level::Warning, &format!("{place}: ${unset} is not set, so it is empty; `$$` gives a `$`"));
        });
        let argument = if *code { parse(&place, &value)? } else { TlaArg::String(value.into()) };
        if arguments.iter().any(|(earlier, _)| earlier.as_str() == name) {
            host.log(Level::Warning, &format!("{place} is given twice; the later one is used"));
        }
        arguments.push((name.as_str().into(), argument));
    }
    Ok(arguments)
}

fn parse(place: &str, code: &str) -> Result<TlaArg, Diagnostic> {
    let source = Source::new_virtual(format!("<{place}>").into(), code.into());
    jrsonnet_parser::parse(code, &ParserSettings { source })
        .map(TlaArg::Code)
        .map_err(|error| Diagnostic::new(format!("{place}: {}", fault::syntax(code, &error))))
}
