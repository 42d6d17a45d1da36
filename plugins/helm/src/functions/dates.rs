//! The local zone is UTC, and the present is when the seed was made.

use holdfast_gotemplate::{Result, Value};

use super::{Call, Function, ok};
use crate::time::{Duration, SECOND, Time};

pub const FUNCTIONS: &[Function] = &[
    ("now", "", |c| ok(Value::object(c.world.now()))),
    ("date", "sa", |c| ok(moment(c, 1).in_zone("UTC").format(c.str(0)))),
    ("dateInZone date_in_zone", "sas", |c| ok(moment(c, 1).in_zone(c.str(2)).format(c.str(0)))),
    ("htmlDate", "a", |c| ok(moment(c, 0).in_zone("UTC").format("2006-01-02"))),
    ("htmlDateInZone", "as", |c| ok(moment(c, 0).in_zone(c.str(1)).format("2006-01-02"))),
    ("unixEpoch", "a", |c| ok(time(c, 0)?.unix().to_string())),
    ("dateModify date_modify", "sa", |c| modified(c, Duration::parse(c.str(0)).unwrap_or(Duration(0)))),
    ("mustDateModify must_date_modify", "sa", |c| {
        modified(c, Duration::parse(c.str(0)).ok_or("the duration is invalid")?)
    }),
    ("toDate", "ss", |c| ok(Value::object(Time::parse(c.str(0), c.str(1)).unwrap_or_else(Time::zero)))),
    ("mustToDate", "ss", |c| {
        ok(Value::object(Time::parse(c.str(0), c.str(1)).ok_or("the text does not fit the layout")?))
    }),
    ("ago", "a", |c| ok(Duration(c.world.now().since(&moment(c, 0)).0 / SECOND * SECOND).to_string())),
    ("duration", "a", |c| {
        let seconds = match &c.args[0] {
            Value::Str(text) => text.parse().unwrap_or(0),
            value if value.kind() == "int64" => c.int(0),
            _ => 0,
        };
        ok(Duration(seconds.wrapping_mul(SECOND)).to_string())
    }),
    ("durationRound", "a", |c| {
        ok(largest_unit(match &c.args[0] {
            Value::Str(text) => Duration::parse(text).map_or(0, |duration| duration.0),
            Value::Int(nanoseconds, _) if c.args[0].kind() == "int64" => *nanoseconds,
            value => value.downcast().map_or(0, |time| c.world.now().since(time).0),
        }))
    }),
];

fn time<'a>(c: &Call<'a, '_>, at: usize) -> Result<&'a Time> {
    c.args[at].downcast().ok_or_else(|| format!("expected a time, got {}", c.args[at].type_name()).into())
}

/// A time, or seconds since 1970. Anything else means the present.
fn moment(c: &Call<'_, '_>, at: usize) -> Time {
    match &c.args[at] {
        Value::Int(seconds, _) => Time::from_unix(*seconds),
        value => value.downcast().cloned().unwrap_or_else(|| c.world.now()),
    }
}

fn modified(c: &Call<'_, '_>, by: Duration) -> Result<Value> {
    ok(Value::object(time(c, 1)?.plus(by).ok_or("the time is out of range")?))
}

fn largest_unit(nanoseconds: i64) -> String {
    const DAY: u64 = 24 * 3600;
    let units = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (3600, "h"), (60, "m"), (1, "s")];
    let size = nanoseconds.unsigned_abs();
    let unit = units.iter().map(|(seconds, name)| (seconds * SECOND as u64, name)).find(|(unit, _)| size > *unit);
    unit.map_or_else(|| "0s".to_owned(), |(unit, name)| format!("{}{name}", size / unit))
}
