//! The work that one run of an expression may do.
//!
//! Every value that a step gives is paid for by its whole size, shared parts included. That bounds memory, and the
//! time of whatever is linear in its operands. [`super::subset`] charges the rest in advance.

use std::cell::Cell;

use jaq_core::data::HasLut;
use jaq_core::load::parse::Term;
use jaq_core::native::{Fun, v};
use jaq_core::{Bind, DataT, Exn, Lut, Native, ValX};
use jaq_json::Val;

/// One unit is one node of a value, or this many bytes of a string.
const BYTES_PER_UNIT: usize = 16;

/// A step of the interpreter takes about as long as weighing this many nodes.
const STEP: usize = 8;

/// Enough for tens of thousands of steps, and for some megabytes.
const BASE_BUDGET: usize = 500_000;

/// A large object earns enough to be passed from step to step this many times.
const PASSES_OVER_INPUT: usize = 16;

/// Comparing, printing and dropping a value all recurse.
const MAX_VALUE_DEPTH: usize = 160;

pub const METER: &str = "_meter";
pub const PAIRWISE: &str = "_pairwise";
pub const ACCUMULATING: &str = "_accumulating";

pub struct Metered;

impl DataT for Metered {
    type V<'a> = Val;
    type Data<'a> = Run<'a>;
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub lut: &'a Lut<Metered>,
    pub budget: &'a Budget,
}

impl<'a> HasLut<'a, Metered> for Run<'a> {
    fn lut(&self) -> &'a Lut<Metered> {
        self.lut
    }
}

pub struct Budget(Cell<usize>);

impl Budget {
    pub fn for_input(input: &Val) -> Self {
        Self(Cell::new(BASE_BUDGET + PASSES_OVER_INPUT * weight(input, 0).unwrap_or(0)))
    }

    /// Fails with a halt, which `try` cannot catch.
    pub fn spend<'a>(&self, units: Option<usize>) -> ValX<'a, (), Val> {
        let left = units.and_then(|units| self.0.get().checked_sub(units));
        self.0.set(left.unwrap_or(0));
        left.map(drop).ok_or_else(|| Exn::halt(1))
    }

    fn pay_for<'a, T>(&self, output: ValX<'a, T, Val>, value: fn(&T) -> &Val) -> ValX<'a, T, Val> {
        match output {
            Ok(output) => self.spend(weight(value(&output), 0).map(|weight| STEP + weight)).map(|()| output),
            Err(exception) => {
                // An error holds the values that it is about, and `try` prints them.
                let error = exception.get_err()?;
                self.spend(Some(STEP + error.to_string().len() / 4))?;
                Err(error.into())
            }
        }
    }
}

/// None for a value that is nested too deeply.
fn weight(value: &Val, depth: usize) -> Option<usize> {
    let below = |value| weight(value, depth + 1);
    let contents = match value {
        _ if depth > MAX_VALUE_DEPTH => return None,
        Val::TStr(text) | Val::BStr(text) => text.len() / BYTES_PER_UNIT,
        Val::Arr(items) => items.iter().map(below).sum::<Option<_>>()?,
        Val::Obj(fields) => fields.iter().map(|(key, value)| Some(below(key)? + below(value)?)).sum::<Option<_>>()?,
        _ => 0,
    };
    Some(1 + contents)
}

/// The same term, paying for its start and for each output.
pub fn meter(term: Term<&str>) -> Term<&str> {
    Term::Call(METER, vec![term])
}

pub fn natives() -> [Fun<Metered>; 3] {
    let meter = Native::<Metered>::new(|(mut context, input)| {
        let (budget, (term, scope)) = (context.data().budget, context.pop_fun());
        match budget.spend(Some(1)) {
            Ok(()) => Box::new(term.run((scope, input)).map(move |output| budget.pay_for(output, |value| value))),
            Err(halt) => Box::new(std::iter::once(Err(halt))),
        }
    })
    .with_paths(|(mut context, input)| {
        let (budget, (term, scope)) = (context.data().budget, context.pop_fun());
        match budget.spend(Some(1)) {
            Ok(()) => {
                Box::new(term.paths((scope, input)).map(move |output| budget.pay_for(output, |(value, _)| value)))
            }
            Err(halt) => Box::new(std::iter::once(Err(halt))),
        }
    });
    // Gives its argument, having paid for setting it against each node or byte of the input.
    let pairwise = Native::<Metered>::new(|(mut context, input)| {
        let argument = context.pop_var();
        let parts = if let Val::TStr(text) = &input { Some(text.len()) } else { weight(&input, 0) };
        let cost = parts.zip(weight(&argument, 0)).and_then(|(parts, each)| parts.checked_mul(each));
        Box::new(std::iter::once(context.data().budget.spend(cost).map(|()| argument)))
    });
    // Gives its input, having paid for copying a running total once for each item.
    let accumulating = Native::<Metered>::new(|(context, input)| {
        let items = match &input {
            Val::Arr(items) => items.len(),
            Val::Obj(fields) => fields.len(),
            _ => 1,
        };
        let cost = weight(&input, 0).and_then(|weight| weight.checked_mul(items)).map(|cost| cost / STEP);
        Box::new(std::iter::once(context.data().budget.spend(cost).map(|()| input)))
    });
    [(METER, [Bind::Fun(())].into(), meter), (PAIRWISE, v(1), pairwise), (ACCUMULATING, v(0), accumulating)]
}
