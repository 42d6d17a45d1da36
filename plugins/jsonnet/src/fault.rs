//! Words the interpreter's errors: the file and line, the cause, and the calls that led there.

use holdfast_sdk::{Diagnostic, Origin};
use rsjsonnet_lang::{
    arena::Arena,
    ast::{BinaryOp, UnaryOp},
    interner::StrInterner,
    lexer::Lexer,
    program::{EvalErrorKind as Kind, EvalErrorValueType as Type, EvalStackTraceItem as Step, Program},
    span::{SpanId, SpanManager},
    token::{STokenKind, TokenKind},
};

use crate::{interpreter::MAX_FRAMES, operators::PREFIX, sources::Sources};

/// How many steps to show at each end of a long chain.
pub const STEPS_AT_EACH_END: usize = 8;

pub const FUNCTION_IN_MANIFEST: &str = "a function cannot be part of a manifest";

pub struct Fault {
    pub span: Option<SpanId>,
    pub cause: String,
}

impl Fault {
    /// `trace` starts at the outermost step, and `file` is the one being evaluated.
    pub fn diagnostic(self, trace: &[Step], program: &Program, sources: &Sources, file: &str) -> Diagnostic {
        let mut spans = self.span.into_iter().chain(trace.iter().rev().filter_map(span));
        let innermost = spans.find(|&span| sources.file(program, span).is_some());
        let place = innermost.and_then(|span| sources.origin(program, span)).unwrap_or_else(|| Origin::file(file));

        // The calls that stand for operators are left out, and so are the steps within the standard library.
        let steps = trace.iter().rev().filter(|step| match step {
            Step::Call { name: Some(name), .. } if name.starts_with(PREFIX) => false,
            _ => span(step).is_none_or(|span| sources.code(program, span).is_some()),
        });
        let mut lines = vec![self.cause];
        lines.extend(shorten(&steps.collect::<Vec<_>>(), |step| describe(step, program, sources)));
        // A library's fault must still say which of the folder's files met it.
        if place.file.as_deref().is_none_or(|at| at != file) {
            lines.push(format!("while evaluating {file}"));
        }
        place.error(lines.join("\n  "))
    }
}

fn shorten(steps: &[&Step], describe: impl Fn(&&Step) -> String) -> Vec<String> {
    let hidden = steps.len().saturating_sub(2 * STEPS_AT_EACH_END);
    if hidden <= 1 {
        return steps.iter().map(describe).collect();
    }
    let (first, last) = (&steps[..STEPS_AT_EACH_END], &steps[STEPS_AT_EACH_END + hidden..]);
    first.iter().map(&describe).chain([format!("… {hidden} more")]).chain(last.iter().map(&describe)).collect()
}

pub fn span(step: &Step) -> Option<SpanId> {
    match *step {
        Step::Expr { span } | Step::Variable { span, .. } | Step::Import { span } => Some(span),
        Step::Call { span, .. } | Step::ArrayItem { span, .. } | Step::ObjectField { span, .. } => span,
        _ => None,
    }
}

fn describe(step: &Step, program: &Program, sources: &Sources) -> String {
    let what = match step {
        Step::Expr { .. } => "expression".into(),
        Step::Import { .. } => "import".into(),
        Step::Variable { name, .. } => format!("variable <{name}>"),
        Step::Call { span, name } => {
            let name = name.clone().or_else(|| callee(sources.code(program, (*span)?)?));
            format!("function <{}> call", name.as_deref().unwrap_or("anonymous"))
        }
        Step::ArrayItem { index, .. } | Step::CompareArrayItem { index } | Step::ManifestArrayItem { index } => {
            format!("item {index}")
        }
        Step::ObjectField { name, .. } | Step::CompareObjectField { name } | Step::ManifestObjectField { name } => {
            format!("field <{name}>")
        }
    };
    match span(step).and_then(|span| sources.origin(program, span)) {
        Some(origin) => format!("{origin}: {what}"),
        None => what,
    }
}

/// The name before the arguments of `call`. The interpreter has none for a method.
fn callee(call: &str) -> Option<String> {
    let (arena, interner, mut spans) = (Arena::new(), StrInterner::new(), SpanManager::new());
    let (context, _) = spans.insert_source_context(call.len());
    let tokens = Lexer::new(&arena, &arena, &interner, &mut spans, context, call.as_bytes()).lex_to_eof(false).ok()?;
    let mut depth = 0;
    for pair in tokens.windows(2).rev() {
        match (pair[0].kind, pair[1].kind) {
            (_, TokenKind::Simple(STokenKind::RightParen)) => depth += 1,
            (_, TokenKind::Simple(STokenKind::LeftParen)) if depth > 1 => depth -= 1,
            (TokenKind::Ident(name), TokenKind::Simple(STokenKind::LeftParen)) => return Some(name.value().to_owned()),
            (_, TokenKind::Simple(STokenKind::LeftParen)) => break,
            _ => {}
        }
    }
    None
}

impl From<Kind> for Fault {
    fn from(kind: Kind) -> Self {
        let (span, cause) = match kind {
            Kind::StackOverflow => (None, format!("the recursion is endless, or deeper than {MAX_FRAMES} frames")),
            Kind::InfiniteRecursion => (None, "infinite recursion: a value depends on itself".into()),
            Kind::UnknownExtVar { name } => (None, format!("`extVars` has no {name:?}")),
            Kind::ExplicitError { span, message } => (Some(span), format!("runtime error: {message}")),
            Kind::AssertFailed { span, message: Some(message) } => (Some(span), format!("assert failed: {message}")),
            Kind::AssertFailed { span, message: None } => (Some(span), "assert failed".into()),
            Kind::AssertEqualFailed { lhs, rhs } => (None, format!("assert failed: {lhs} != {rhs}")),
            Kind::InvalidIndexedType { span, got_type } => (Some(span), format!("{} cannot be indexed", a(got_type))),
            Kind::InvalidSlicedType { span, got_type } => (Some(span), format!("{} cannot be sliced", a(got_type))),
            Kind::SliceIndexOrStepIsNotNumber { span, got_type }
            | Kind::StringIndexIsNotNumber { span, got_type }
            | Kind::ArrayIndexIsNotNumber { span, got_type } => {
                (Some(span), format!("the index is {}, not a number", a(got_type)))
            }
            Kind::NumericIndexIsNotValid { span, index } => (Some(span), format!("{index} is not a valid index")),
            Kind::NumericIndexOutOfRange { span, index, length } => {
                (Some(span), format!("the index is {index}, but the length is {length}"))
            }
            Kind::ObjectIndexIsNotString { span, got_type } | Kind::FieldNameIsNotString { span, got_type } => {
                (Some(span), format!("the field's name is {}, not a string", a(got_type)))
            }
            Kind::RepeatedFieldName { span, name } => (Some(span), format!("the field {name:?} is defined twice")),
            Kind::UnknownObjectField { span, field_name } => (Some(span), format!("there is no field {field_name:?}")),
            Kind::FieldOfNonObject { span } => (Some(span), "only an object has fields".into()),
            Kind::SuperWithoutSuperObject { span } => {
                (Some(span), "there is no `super`: the object extends none".into())
            }
            Kind::ForSpecValueIsNotArray { span, got_type } => {
                (Some(span), format!("`for` needs an array, not {}", a(got_type)))
            }
            Kind::CondIsNotBool { span, got_type } => {
                (Some(span), format!("the condition is {}, not a boolean", a(got_type)))
            }
            Kind::CalleeIsNotFunction { span, got_type } => (span, format!("{} cannot be called", a(got_type))),
            Kind::TooManyCallArgs { span, num_params } => {
                (span, format!("too many arguments: the function takes {num_params}"))
            }
            Kind::UnknownCallParam { span, param_name } => {
                (span, format!("the function has no parameter `{param_name}`"))
            }
            Kind::RepeatedCallParam { span, param_name } => {
                (span, format!("the argument `{param_name}` is given twice"))
            }
            Kind::CallParamNotBound { span, param_name } => (span, format!("the argument `{param_name}` is missing")),
            Kind::NativeCallFailed => (None, "there are no native functions".into()),
            Kind::InvalidUnaryOpType { span, op, rhs_type } => {
                (Some(span), format!("`{}` does not work on {}", unary(op), a(rhs_type)))
            }
            Kind::InvalidBinaryOpTypes { span, op, lhs_type, rhs_type } => {
                (span, format!("`{}` does not work on {} and {}", binary(op), a(lhs_type), a(rhs_type)))
            }
            Kind::NumberNotBitwiseSafe { span } => (span, "the number is too large for a bitwise operator".into()),
            Kind::NumberOverflow { span } => (span, "the number is too large".into()),
            Kind::NumberNan { span } => (span, "the result is not a number".into()),
            Kind::DivByZero { span } => (span, "division by zero".into()),
            Kind::ShiftByNegative { span } => (span, "a shift cannot be negative".into()),
            Kind::InvalidStdFuncArgType { func_name, arg_index, expected_types, got_type } => {
                let expected = expected_types.into_iter().map(a).collect::<Vec<_>>().join(" or ");
                (None, format!("argument {} of `std.{func_name}` is {}, not {expected}", arg_index + 1, a(got_type)))
            }
            Kind::ImportFailed { span, path } => (Some(span), format!("cannot import {path:?}")),
            Kind::ManifestFunction => (None, FUNCTION_IN_MANIFEST.into()),
            Kind::CompareNullInequality => (None, "nulls have no order".into()),
            Kind::CompareBooleanInequality => (None, "booleans have no order".into()),
            Kind::CompareObjectInequality => (None, "objects have no order".into()),
            Kind::CompareFunctions => (None, "functions cannot be compared".into()),
            Kind::CompareDifferentTypesInequality { lhs_type, rhs_type } => {
                (None, format!("{} and {} have no order", a(lhs_type), a(rhs_type)))
            }
            Kind::PrimitiveEqualsNonPrimitive { got_type } => {
                (None, format!("`std.primitiveEquals` does not work on {}", a(got_type)))
            }
            Kind::Other { span, message } => (span, message),
        };
        Self { span, cause }
    }
}

fn a(kind: Type) -> &'static str {
    match kind {
        Type::Null => "null",
        Type::Bool => "a boolean",
        Type::Number => "a number",
        Type::String => "a string",
        Type::Array => "an array",
        Type::Object => "an object",
        Type::Function => "a function",
    }
}

fn unary(operator: UnaryOp) -> &'static str {
    match operator {
        UnaryOp::Minus => "-",
        UnaryOp::Plus => "+",
        UnaryOp::BitwiseNot => "~",
        UnaryOp::LogicNot => "!",
    }
}

fn binary(operator: BinaryOp) -> &'static str {
    match operator {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::Lt => "<",
        BinaryOp::Le => "<=",
        BinaryOp::Gt => ">",
        BinaryOp::Ge => ">=",
        BinaryOp::Eq => "==",
        BinaryOp::Ne => "!=",
        BinaryOp::In => "in",
        BinaryOp::BitwiseAnd => "&",
        BinaryOp::BitwiseOr => "|",
        BinaryOp::BitwiseXor => "^",
        BinaryOp::LogicAnd => "&&",
        BinaryOp::LogicOr => "||",
    }
}
