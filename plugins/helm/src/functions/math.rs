use holdfast_gotemplate::{List, ListKind, MAX_ITEMS, Result, Value};

use super::{Call, Function, cast, decimal::Decimal, ok};

pub const FUNCTIONS: &[Function] = &[
    ("add1", "a", |c| ok(Value::int64(c.int(0).wrapping_add(1)))),
    ("add", "a*", |c| integers(c, i64::wrapping_add)),
    ("sub", "aa", |c| integers(c, i64::wrapping_sub)),
    ("mul", "aa*", |c| integers(c, i64::wrapping_mul)),
    ("div", "aa", |c| divisor(c).and_then(|()| integers(c, i64::wrapping_div))),
    ("mod", "aa", |c| divisor(c).and_then(|()| integers(c, i64::wrapping_rem))),
    ("max biggest", "aa*", |c| integers(c, i64::max)),
    ("min", "aa*", |c| integers(c, i64::min)),
    ("add1f", "a", |c| decimals(&[c.args[0].clone(), Value::int(1)], Decimal::add)),
    ("addf", "a*", |c| decimals(c.args, Decimal::add)),
    ("subf", "aa*", |c| decimals(c.args, Decimal::subtract)),
    ("mulf", "aa*", |c| decimals(c.args, Decimal::multiply)),
    ("divf", "aa*", |c| decimals(c.args, Decimal::divide)),
    ("maxf", "aa*", |c| ok(c.args.iter().map(cast::float).fold(f64::NEG_INFINITY, f64::max))),
    ("minf", "aa*", |c| ok(c.args.iter().map(cast::float).fold(f64::INFINITY, f64::min))),
    ("ceil", "a", |c| ok(cast::float(&c.args[0]).ceil())),
    ("floor", "a", |c| ok(cast::float(&c.args[0]).floor())),
    ("round", "aif*", |c| {
        let scale = 10f64.powi(c.int(1) as i32);
        let scaled = cast::float(&c.args[0]) * scale;
        ok(if scaled.fract() >= c.args.get(2).map_or(0.5, cast::float) { scaled.ceil() } else { scaled.floor() }
            / scale)
    }),
    ("until", "i", |c| ok(steps(0, c.int(0), c.int(0).signum())?)),
    ("untilStep", "iii", |c| ok(steps(c.int(0), c.int(1), c.int(2))?)),
    ("seq", "i*", sequence),
];

fn integers(c: &Call<'_, '_>, combine: fn(i64, i64) -> i64) -> Result<Value> {
    ok(Value::int64(c.args.iter().map(cast::int).reduce(combine).unwrap_or(0)))
}

fn divisor(c: &Call<'_, '_>) -> Result<()> {
    if c.int(1) == 0 { Err("division by zero".into()) } else { Ok(()) }
}

fn decimals(values: &[Value], combine: fn(Decimal, Decimal) -> Result<Decimal>) -> Result<Value> {
    let mut numbers = values.iter().map(|value| Decimal::new(cast::float(value)));
    let first = numbers.next().unwrap_or_else(|| Decimal::new(0.0))?;
    ok(numbers.try_fold(first, |sum, number| combine(sum, number?))?.to_float())
}

/// From `start` up to but not including `stop`; nothing if the step leads away.
fn steps(start: i64, stop: i64, step: i64) -> Result<List> {
    let leads_there = step != 0 && (stop > start) == (step > 0);
    let count = if leads_there { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
    if count > MAX_ITEMS as u64 {
        return Err(format!("the list would have {count} items, and the limit is {MAX_ITEMS}").into());
    }
    Ok(List::new(ListKind::Ints, (0..count as i64).map(|at| Value::int(start.wrapping_add(at.wrapping_mul(step))))))
}

/// As the shell's `seq`: `[START [STEP]] END`.
fn sequence(c: &mut Call<'_, '_>) -> Result<Value> {
    let (start, step, end) = match c.args.len() {
        1 => (1, None, c.int(0)),
        2 => (c.int(0), None, c.int(1)),
        3 => (c.int(0), Some(c.int(1)), c.int(2)),
        _ => return ok(""),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(start, end.saturating_add(direction), step.unwrap_or(direction))?;
    ok(numbers.iter().map(Value::display).collect::<Vec<_>>().join(" "))
}
