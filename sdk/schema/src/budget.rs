use serde_json::Value as Json;

use crate::Result;

/// Text of this length is one step to read.
pub const BYTES_PER_STEP: usize = 16;

pub struct Budget {
    left: usize,
    total: usize,
}

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self { left: steps, total: steps }
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.left =
            self.left.checked_sub(steps).ok_or_else(|| format!("it takes over {} steps to check", self.total))?;
        Ok(())
    }

    /// For going through all of a value.
    pub fn read(&mut self, json: &Json) -> Result<()> {
        self.spend(1 + json.as_str().map_or(0, str::len) / BYTES_PER_STEP)?;
        match json {
            Json::Array(items) => items.iter().try_for_each(|item| self.read(item)),
            Json::Object(members) => members.iter().try_for_each(|(key, member)| {
                self.spend(key.len() / BYTES_PER_STEP)?;
                self.read(member)
            }),
            _ => Ok(()),
        }
    }
}
