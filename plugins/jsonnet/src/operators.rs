//! Turns `+`, `+:` and `%` into calls to `std.libsonnet`. They can make text of a number, which the interpreter
//! spells otherwise than the reference, and it has no hook for that. Every line stays where it was.

use std::ops::Range;

use holdfast_sdk::serde_json::Value as Json;
use rsjsonnet_lang::{
    arena::Arena,
    ast::{Arg, Assert, BinaryOp, Bind, CompSpecPart, Expr, ExprKind, Field, FieldName, Member, ObjInside, Param},
    interner::StrInterner,
    lexer::Lexer,
    parser::Parser,
    span::{SpanId, SpanManager},
};

/// Starts the name of all that the plugin adds to a program.
pub const PREFIX: &str = "__holdfast";

/// `None` if the code does not parse.
pub fn rewrite(code: &str) -> Option<String> {
    let (arena, interner, mut spans) = (Arena::new(), StrInterner::new(), SpanManager::new());
    let (context, _) = spans.insert_source_context(code.len());
    let tokens = Lexer::new(&arena, &arena, &interner, &mut spans, context, code.as_bytes()).lex_to_eof(false).ok()?;
    let token_starts = tokens.iter().map(|token| spans.get_span(token.span).1).collect();
    let root = Parser::new(&arena, &arena, &interner, &mut spans, tokens).parse_root_expr().ok()?;

    let mut walk = Walk { spans: &spans, token_starts, pending: vec![root], edits: Vec::new() };
    while let Some(expr) = walk.pending.pop() {
        walk.expr(expr);
    }
    // Stable, so that of two calls that start at one place the outer stays first.
    walk.edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut rewritten, mut done) = (String::new(), 0);
    for (range, text) in walk.edits {
        rewritten.extend([&code[done..range.start], &text]);
        done = range.end;
    }
    Some(rewritten + &code[done..])
}

struct Walk<'a, 'p, 'ast> {
    spans: &'a SpanManager,
    token_starts: Vec<usize>,
    pending: Vec<Expr<'p, 'ast>>,
    edits: Vec<(Range<usize>, String)>,
}

impl<'p, 'ast> Walk<'_, 'p, 'ast> {
    fn expr(&mut self, expr: Expr<'p, 'ast>) {
        use ExprKind::*;
        match expr.kind {
            Null | Bool(_) | SelfObj | Dollar | String(_) | TextBlock(_) | Number(_) | Ident(_) | SuperField(..) => {}
            Import(_) | ImportStr(_) | ImportBin(_) => {}
            Paren(inner)
            | Field(inner, _)
            | SuperIndex(_, inner)
            | Unary(_, inner)
            | Error(inner)
            | InSuper(inner, _) => self.pending.push(*inner),
            Object(inside) => self.object(inside),
            Array(items) => self.pending.extend(items),
            ArrayComp(body, parts) => self.comprehension(body, parts),
            Index(target, index) => self.pending.extend([target, index]),
            Slice(target, start, end, step) => {
                self.pending.extend([Some(target), start, end, step].into_iter().flatten())
            }
            Call(function, arguments, _) => {
                self.pending.push(*function);
                self.pending.extend(arguments.iter().map(|(Arg::Positional(value) | Arg::Named(_, value))| value));
            }
            Local(binds, body) => {
                binds.iter().for_each(|bind| self.bind(bind));
                self.pending.push(*body);
            }
            If(condition, then, otherwise) => self.pending.extend([condition, then].into_iter().chain(otherwise)),
            Binary(left, operator, right) => {
                if let BinaryOp::Add | BinaryOp::Rem = operator {
                    self.call(if operator == BinaryOp::Add { "add" } else { "mod" }, "", left.span, right.span);
                    self.replace_operator_after(left.span, ",");
                }
                self.pending.extend([left, right]);
            }
            ObjExt(base, inside, _) => {
                self.pending.push(*base);
                self.object(inside);
            }
            Func(params, body) => self.function(params, body),
            Assert(assert, body) => {
                self.assert(assert);
                self.pending.push(*body);
            }
        }
    }

    fn object(&mut self, inside: ObjInside<'p, 'ast>) {
        match inside {
            ObjInside::Members(members) => members.iter().for_each(|member| match member {
                Member::Local(local) => self.bind(&local.bind),
                Member::Assert(assert) => self.assert(assert),
                Member::Field(field) => self.field(field),
            }),
            ObjInside::Comp { locals1, name, body, locals2, comp_spec, .. } => {
                locals1.iter().chain(locals2).for_each(|local| self.bind(&local.bind));
                self.pending.push(*name);
                self.comprehension(body, comp_spec);
            }
        }
    }

    fn field(&mut self, field: &Field<'p, 'ast>) {
        let fixed_name = match *field.name() {
            FieldName::Ident(name) => Some((name.value, name.span)),
            FieldName::String(name, span) => Some((name, span)),
            FieldName::Expr(name, _) => {
                self.pending.push(name);
                None
            }
        };
        match field {
            Field::Func(_, params, _, _, body) => self.function(params, body),
            Field::Value(_, plus, _, value) => {
                if *plus && let Some((name, span)) = fixed_name {
                    let name = Json::from(name.value());
                    self.replace_operator_after(span, "");
                    self.call("extend", &format!("{name} in super, super[{name}], "), value.span, value.span);
                }
                self.pending.push(*value);
            }
        }
    }

    fn comprehension(&mut self, body: &Expr<'p, 'ast>, parts: &[CompSpecPart<'p, 'ast>]) {
        self.pending.push(*body);
        self.pending.extend(parts.iter().map(|part| match part {
            CompSpecPart::For(spec) => spec.inner,
            CompSpecPart::If(spec) => spec.cond,
        }));
    }

    fn bind(&mut self, bind: &Bind<'p, 'ast>) {
        self.function(bind.params.map_or(&[], |(params, _)| params), &bind.value);
    }

    fn function(&mut self, params: &[Param<'p, 'ast>], body: &Expr<'p, 'ast>) {
        self.pending.extend(params.iter().filter_map(|param| param.default_value).chain([*body]));
    }

    fn assert(&mut self, assert: &Assert<'p, 'ast>) {
        self.pending.extend(assert.msg.into_iter().chain([assert.cond]));
    }

    /// Makes the code from `first` to `last` the arguments that follow `leading`.
    fn call(&mut self, function: &str, leading: &str, first: SpanId, last: SpanId) {
        let (start, end) = (self.spans.get_span(first).1, self.spans.get_span(last).2);
        self.edits.push((start..start, format!(" {PREFIX}.{PREFIX}_{function}({leading}")));
        self.edits.push((end..end, ")".into()));
    }

    /// Replaces the first character of the token that follows `span`.
    fn replace_operator_after(&mut self, span: SpanId, text: &str) {
        let end = self.spans.get_span(span).2;
        let start = self.token_starts[self.token_starts.partition_point(|&start| start < end)];
        self.edits.push((start..start + 1, text.into()));
    }
}
