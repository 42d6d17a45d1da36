//! Sprig's functions and Helm's own.

mod case;
pub mod cast;
mod crypto;
mod dates;
mod decimal;
mod dicts;
pub mod encoding;
mod helm;
mod lists;
mod logic;
mod math;
mod paths;
mod random;
mod regex;
mod strings;
mod urls;

use holdfast_gotemplate::{List, MAX_BYTES, Map, Result, Run, Signature, Value};

use crate::world::World;

/// A function's names, separated by spaces. Most have a second with `must`, which differs only in how Go reports errors.
pub type Function = (&'static str, Signature, fn(&mut Call<'_, '_>) -> Result<Value>);

pub fn all() -> impl Iterator<Item = &'static Function> {
    let tables = [
        case::FUNCTIONS,
        cast::FUNCTIONS,
        crypto::FUNCTIONS,
        dates::FUNCTIONS,
        dicts::FUNCTIONS,
        encoding::FUNCTIONS,
        helm::FUNCTIONS,
        lists::FUNCTIONS,
        logic::FUNCTIONS,
        math::FUNCTIONS,
        paths::FUNCTIONS,
        random::FUNCTIONS,
        regex::FUNCTIONS,
        strings::FUNCTIONS,
        urls::FUNCTIONS,
    ];
    tables.into_iter().flatten()
}

/// The arguments fit the function's signature, so reading one by its declared type cannot fail.
pub struct Call<'a, 'run> {
    pub args: &'a [Value],
    pub run: &'a mut Run<'run>,
    pub world: &'a World<'a>,
}

impl<'a> Call<'a, '_> {
    fn str(&self, at: usize) -> &'a str {
        self.args[at].as_str().unwrap_or_default()
    }

    fn int(&self, at: usize) -> i64 {
        cast::int(&self.args[at])
    }

    fn map(&self, at: usize) -> Map {
        self.args[at].as_map().cloned().unwrap_or_default()
    }

    /// Sprig takes lists as `any`, and checks them itself.
    fn list(&self, at: usize) -> Result<&'a List> {
        self.args[at].as_list().ok_or_else(|| format!("expected a list, got {}", self.args[at].type_name()).into())
    }

    /// A number of bytes or repetitions.
    fn count(&self, at: usize) -> Result<usize> {
        let count = u64::try_from(self.int(at)).map_err(|_| "the count is negative")?;
        fits(count).map(|()| count as usize)
    }
}

/// Refuses a result before it is made.
fn fits(bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES as u64 {
        Err(format!("the result would be over {} MiB", MAX_BYTES >> 20).into())
    } else {
        Ok(())
    }
}

fn ok(value: impl Into<Value>) -> Result<Value> {
    Ok(value.into())
}
