//! Words the interpreter's errors: the file and line, the cause, and the calls that led there.

use holdfast_sdk::{Diagnostic, Origin};
use jrsonnet_evaluator::{Error, error::ErrorKind};
use jrsonnet_parser::{ParseError, Source};

use crate::{imports, interpreter::MAX_FRAMES};

/// How many steps to show at each end of a long chain.
const STEPS_AT_EACH_END: usize = 8;

/// `file` is the one being evaluated.
pub fn diagnostic(error: &Error, file: &str) -> Diagnostic {
    let frames = &error.trace().0;
    let mut spans = frames.iter().filter_map(|frame| frame.location.as_ref());
    let innermost = spans.find(|span| imports::file_of(span.0.source_path()).is_some());
    let mut place = innermost.map_or_else(|| Origin::file(file), |span| origin(&span.0, span.1 as usize));
    let cause = match error.error() {
        ErrorKind::ImportSyntaxError { path, error } => {
            place = origin(path, error.location.offset);
            syntax(path.code(), error)
        }
        ErrorKind::StackOverflow => format!("the recursion is endless, or deeper than {MAX_FRAMES} frames"),
        ErrorKind::UndefinedExternalVariable(name) => format!("`extVars` has no {name:?}"),
        other => other.to_string().trim_end().to_owned(),
    };

    let steps = frames.iter().map(|frame| match &frame.location {
        Some(span) => format!("{}: {}", origin(&span.0, span.1 as usize), frame.desc),
        None => frame.desc.clone(),
    });
    let mut lines = vec![cause];
    lines.extend(shorten(steps.collect()));
    // A library's fault must still say which of the folder's files met it.
    if place.file.as_deref().is_none_or(|at| at != file) {
        lines.push(format!("while evaluating {file}"));
    }
    place.error(lines.join("\n  "))
}

fn shorten(mut steps: Vec<String>) -> Vec<String> {
    let hidden = steps.len().saturating_sub(2 * STEPS_AT_EACH_END);
    if hidden > 1 {
        steps.splice(STEPS_AT_EACH_END..STEPS_AT_EACH_END + hidden, [format!("… {hidden} more")]);
    }
    steps
}

/// jrsonnet's own lines go wrong after a character of several bytes.
pub fn origin(source: &Source, offset: usize) -> Origin {
    let breaks = source.code().bytes().take(offset).filter(|&byte| byte == b'\n').count();
    Origin::file(&source.source_path().to_string()).at_line(breaks as u32 + 1)
}

pub fn syntax(code: &str, error: &ParseError) -> String {
    // The parser marks its own explanations so.
    if let Some(explanation) = error.expected.tokens().find_map(|token| token.strip_prefix("!!!")) {
        return format!("syntax error: {explanation}");
    }
    let found = match code.get(error.location.offset..).and_then(|rest| rest.chars().next()) {
        None => "the end".to_owned(),
        Some('\u{feff}') => "a byte-order mark".to_owned(),
        Some(other) => format!("{other:?}"),
    };
    format!("syntax error: found {found}, but expected {}", error.expected)
}
