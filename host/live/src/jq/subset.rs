//! Refuses what is outside the allowed part of jq, and puts a meter on the rest.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern, Term};
use jaq_core::ops::Math;
use jaq_core::path::{Opt, Part, Path};

use super::budget::{ACCUMULATING, PAIRWISE, meter};
use super::builtins::{self, NUMBER, SCALAR};

/// The interpreter recurses on the caller's stack. Each link of a chain such as `a | b | c` is a level.
const MAX_DEPTH: usize = 48;

/// An argument runs below the function's own definition, which for `any` is several calls deep.
const ARGUMENT_DEPTH: usize = 4;

/// No variable in jq's syntax has such a name.
const LEFT: &str = "$<";
const RIGHT: &str = "$>";

type Jq<'s> = Term<&'s str>;
type Checked<T> = Result<T, String>;

pub fn metered(term: Jq) -> Checked<Jq> {
    rewrite(term, 0)
}

fn rewrite(term: Jq, depth: usize) -> Checked<Jq> {
    if depth > MAX_DEPTH {
        return Err(format!("is nested or chained more than {MAX_DEPTH} deep"));
    }
    let inner = |term| rewrite(term, depth + 1);
    let boxed = |term: Box<_>| inner(*term).map(Box::new);
    Ok(meter(match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Var(_) => term,
        Term::Str(None, parts) => {
            // Parts are joined one by one, so they form a chain too.
            let parts = parts.into_iter().enumerate().map(|(position, part)| match part {
                StrPart::Term(term) => rewrite(term, depth + 1 + position / 2).map(StrPart::Term),
                literal => rewrite(Term::Id, depth + position / 2).map(|_| literal),
            });
            Term::Str(None, parts.collect::<Checked<_>>()?)
        }
        Term::Arr(items) => Term::Arr(items.map(boxed).transpose()?),
        Term::Obj(fields) => {
            let fields =
                fields.into_iter().enumerate().map(|(position, field)| object_field(field, depth + 1 + position));
            Term::Obj(fields.collect::<Checked<_>>()?)
        }
        Term::Neg(operand) => Term::Neg(boxed(operand)?),
        Term::BinOp(left, operator, right) => binary(inner(*left)?, operator, inner(*right)?)?,
        Term::TryCatch(body, handler) => Term::TryCatch(boxed(body)?, handler.map(boxed).transpose()?),
        Term::IfThenElse(branches, otherwise) => {
            let last = depth + branches.len();
            let branches = branches.into_iter().zip(depth + 1..);
            let branches = branches.map(|((test, then), depth)| Ok((rewrite(test, depth)?, rewrite(then, depth)?)));
            let otherwise = otherwise.map(|term| rewrite(*term, last).map(Box::new));
            Term::IfThenElse(branches.collect::<Checked<_>>()?, otherwise.transpose()?)
        }
        Term::Call(name, arguments) if builtins::is_public(name, arguments.len()) => {
            let arguments = arguments.into_iter().map(|argument| rewrite(argument, depth + ARGUMENT_DEPTH));
            call(name, arguments.collect::<Checked<_>>()?)
        }
        Term::Path(start, Path(parts)) => path(*start, parts, depth)?,
        Term::Call(name, arguments) => return forbidden(&format!("`{name}/{}`", arguments.len())),
        Term::Str(Some(word), _) | Term::Fold(word, ..) => return forbidden(&format!("`{word}`")),
        Term::Def(..) => return forbidden("`def`"),
        Term::Label(..) | Term::Break(_) => return forbidden("a label"),
    }))
}

fn forbidden<T>(what: &str) -> Checked<T> {
    Err(format!("uses {what}, which is not allowed"))
}

fn pipe<'s>(left: Jq<'s>, right: Jq<'s>) -> Jq<'s> {
    Term::BinOp(left.into(), BinaryOp::Pipe(None), right.into())
}

fn through<'s>(term: Jq<'s>, function: &'s str) -> Jq<'s> {
    pipe(term, Term::Call(function, Vec::new()))
}

fn bind<'s>(value: Jq<'s>, name: &'s str, body: Jq<'s>) -> Jq<'s> {
    Term::BinOp(value.into(), BinaryOp::Pipe(Some(Pattern::Var(name))), body.into())
}

fn object_field<'s>(field: (Jq<'s>, Option<Jq<'s>>), depth: usize) -> Checked<(Jq<'s>, Option<Jq<'s>>)> {
    Ok(match field {
        // `{$name}` is short for `{name: $name}`.
        (Term::Var(name), None) => {
            (Term::Str(None, vec![StrPart::Str(&name[1..])]), Some(rewrite(Term::Var(name), depth)?))
        }
        (key, value) => (through(rewrite(key, depth)?, SCALAR), value.map(|value| rewrite(value, depth)).transpose()?),
    })
}

fn binary<'s>(left: Jq<'s>, operator: BinaryOp<&'s str>, right: Jq<'s>) -> Checked<Jq<'s>> {
    use BinaryOp::*;
    Ok(match operator {
        Pipe(None | Some(Pattern::Var(_))) | Comma | Alt | Or | And | Math(self::Math::Add) => {
            Term::BinOp(left.into(), operator, right.into())
        }
        Math(_) => Term::BinOp(through(left, NUMBER).into(), operator, through(right, NUMBER).into()),
        // One left operand may meet many right ones, and the result is too small to pay for it each time.
        Cmp(_) => {
            let comparison = Term::BinOp(meter(Term::Var(LEFT)).into(), operator, Term::Var(RIGHT).into());
            bind(left, LEFT, bind(right, RIGHT, comparison))
        }
        Pipe(Some(_)) => return forbidden("destructuring"),
        Assign | Update | UpdateMath(_) | UpdateAlt => return forbidden("assignment"),
    })
}

/// A call pays for its input, and in advance for whatever is worse than linear in it.
fn call<'s>(name: &'s str, mut arguments: Vec<Jq<'s>>) -> Jq<'s> {
    let mut input = meter(Term::Id);
    let by_itself = |name| Term::Call(name, vec![through(Term::Id, SCALAR)]);
    if matches!(name, "add" | "join") {
        input = through(input, ACCUMULATING);
    }
    if matches!(name, "contains" | "index" | "join" | "split") {
        arguments = vec![Term::Call(PAIRWISE, arguments)];
    } else if name.ends_with("_by") {
        arguments = arguments.into_iter().map(|key| through(key, SCALAR)).collect();
    }
    match name {
        // Constants do not look at their input, which is often the whole object.
        "empty" | "false" | "null" | "true" => Term::Call(name, arguments),
        "max" => pipe(input, by_itself("max_by")),
        "min" => pipe(input, by_itself("min_by")),
        "sort" => pipe(input, by_itself("sort_by")),
        "unique" => pipe(input, by_itself("unique_by")),
        _ => pipe(input, Term::Call(name, arguments)),
    }
}

/// Looking a key up costs the same in any object, so `.a.b.c` pays only for what it finds. Iterating and slicing pay
/// for what they go over.
fn path<'s>(start: Jq<'s>, parts: Vec<(Part<Jq<'s>>, Opt)>, depth: usize) -> Checked<Jq<'s>> {
    // The first part ends up innermost.
    let mut depth = depth + parts.len();
    let mut term = if matches!(start, Term::Id | Term::Var(_)) { start } else { rewrite(start, depth)? };
    for (part, optional) in parts {
        let bound = |term: Option<_>| term.map(|term| rewrite(term, depth)).transpose();
        let (container, part) = match part {
            // Indexing a list with a list searches it, and with an object slices it.
            Part::Index(key) => (term, Part::Index(through(rewrite(key, depth)?, SCALAR))),
            Part::Range(from, to) => (meter(term), Part::Range(bound(from)?, bound(to)?)),
        };
        term = Term::Path(container.into(), Path(vec![(part, optional)]));
        depth -= 1;
    }
    Ok(term)
}
