//! Users' jq, made safe to run inside the controller.
//!
//! jaq has no limits of its own. So an expression is parsed, held to a subset of the language ([`subset`]) that can
//! reach nothing but its input, and rewritten so that each step pays from a budget ([`budget`]).

mod budget;
mod builtins;
mod subset;

use std::fmt;

use jaq_core::load::lex::Lexer;
use jaq_core::load::parse::{Def, Parser, Term};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Exn, Filter, Vars};
use jaq_json::Val;
use serde::Deserialize;
use serde_json::Value;

use budget::{Budget, Metered, Run};

const MAX_SOURCE_BYTES: usize = 4096;

/// jaq's parser recurses with no limit, up to once for each byte. Only the pages that it touches cost memory.
const PARSER_STACK_BYTES: usize = 64 << 20;

const ENTRY: &str = "_main";

pub struct Program(Filter<Metered>);

/// Why a run stopped. Only `Raised` can quote the object.
pub enum Failure {
    TooCostly,
    /// Such as iterating over a field that is absent.
    WrongType,
    NotAPath,
    Raised(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooCostly => f.write_str("was stopped for doing too much work"),
            Self::WrongType => {
                f.write_str("met a missing field or a value of the wrong type; `?` and `//` allow for that")
            }
            Self::NotAPath => f.write_str("computes a value instead of selecting fields"),
            Self::Raised(message) => write!(f, "failed: {message}"),
        }
    }
}

impl From<Exn<'_, Val>> for Failure {
    fn from(exception: Exn<'_, Val>) -> Self {
        let Ok(error) = exception.get_err() else { return Self::TooCostly };
        let text = error.into_val().to_string();
        let text = serde_json::from_str(&text).unwrap_or(text);
        if ["cannot use ", "cannot index ", "cannot calculate "].iter().any(|start| text.starts_with(start)) {
            Self::WrongType
        } else if text.starts_with("invalid path expression") {
            Self::NotAPath
        } else {
            Self::Raised(text)
        }
    }
}

impl Program {
    /// A program that gives the expression's results.
    pub fn values(source: &str) -> Result<Self, String> {
        Self::compile(source, false)
    }

    /// A program that gives the path of each field that the expression selects, as a list of keys and indices.
    pub fn paths(source: &str) -> Result<Self, String> {
        Self::compile(source, true)
    }

    fn compile(source: &str, as_paths: bool) -> Result<Self, String> {
        let refuse = |cause: String| format!("{} {cause}", quote(source));
        if source.len() > MAX_SOURCE_BYTES {
            return Err(refuse(format!("is longer than {MAX_SOURCE_BYTES} bytes")));
        }
        let build = || {
            let body = subset::metered(parse(source)?)?;
            link(if as_paths { budget::meter(Term::Call("path", vec![body])) } else { body })
        };
        let built = std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, build);
            let parser = parser.map_err(|error| format!("could not be parsed: {error}"))?;
            parser.join().unwrap_or_else(|_| Err("is not valid jq".into()))
        });
        built.map(Self).map_err(refuse)
    }

    /// The results, ending with the first failure if there is one.
    pub fn run(&self, object: &Value) -> impl Iterator<Item = Result<Value, Failure>> + use<> {
        let input = Val::deserialize(object).expect("jq has a value for all JSON");
        let budget = Budget::for_input(&input);
        let context = Ctx::<Metered>::new(Run { lut: &self.0.lut, budget: &budget }, Vars::new([]));
        let mut results = Vec::new();
        for output in self.0.id.run((context, input)) {
            results.push(output.map_err(Failure::from).and_then(|value| {
                serde_json::from_str(&value.to_string()).map_err(|_| Failure::Raised("its result is not JSON".into()))
            }));
            if results.last().is_some_and(Result::is_err) {
                break;
            }
        }
        results.into_iter()
    }
}

/// The start of an expression, for a message.
pub fn quote(source: &str) -> String {
    let line = source.split_whitespace().collect::<Vec<_>>().join(" ");
    let start = &line[..line.floor_char_boundary(80)];
    format!("`{start}{}`", if start.len() < line.len() { "…" } else { "" })
}

fn parse(source: &str) -> Result<Term<&str>, String> {
    let invalid = |expected: &str, found: &str| match found {
        "" => format!("is not valid jq: expected {expected} at the end"),
        _ => format!("is not valid jq: expected {expected} at {}", quote(found)),
    };
    let tokens = Lexer::new(source).lex().map_err(|errors| invalid(errors[0].0.as_str(), errors[0].1))?;
    let term = Parser::new(&tokens).parse(Parser::term);
    term.map_err(|errors| invalid(errors[0].0.as_str(), errors[0].1.map_or("", |token| token.0)))
}

fn link(body: Term<&str>) -> Result<Filter<Metered>, String> {
    // jaq loads programs only as text, but takes its prelude as syntax trees.
    let mut prelude: Vec<Def<&str>> = builtins::definitions();
    prelude.push(Def { name: ENTRY, args: Vec::new(), body });
    let arena = Arena::default();
    let modules = Loader::new(prelude).load(&arena, File { code: ENTRY, path: () });
    let modules = modules.map_err(|_| "is not valid jq")?;
    Compiler::default().with_funs(builtins::natives()).compile(modules).map_err(|errors| {
        let undefined: Vec<_> = errors.iter().flat_map(|(_, errors)| errors).map(|(name, _)| *name).collect();
        format!("uses `{}`, which is not defined", undefined.join("`, `"))
    })
}
