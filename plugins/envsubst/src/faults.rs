//! Reports each fault once, so that a variable used everywhere does not hide the others.

use std::collections::BTreeMap;

use holdfast_sdk::{Diagnostic, Host, Origin};

use crate::expand::Fault;

/// Finding an exact line reads the file again, and the host shows fewer faults than this.
const MAX_LOCATED: usize = 32;

#[derive(Default)]
pub struct Faults {
    /// Where each was first met, and how often since.
    distinct: Vec<(Origin, Fault, usize)>,
    by_message: BTreeMap<String, usize>,
}

impl Faults {
    pub fn add(&mut self, origin: Origin, fault: Fault) {
        if let Some(&at) = self.by_message.get(&fault.message) {
            self.distinct[at].2 += 1;
        } else {
            self.by_message.insert(fault.message.clone(), self.distinct.len());
            self.distinct.push((origin, fault, 0));
        }
    }

    pub fn finish(self, host: &dyn Host) -> Result<(), Vec<Diagnostic>> {
        if self.distinct.is_empty() {
            return Ok(());
        }
        let report = |(at, (origin, Fault { source, message }, repeats))| {
            let origin = if at < MAX_LOCATED { locate(host, &origin, &source) } else { origin };
            origin.error(if repeats == 0 { message } else { format!("{message} (and {repeats} more like it)") })
        };
        Err(self.distinct.into_iter().enumerate().map(report).collect())
    }
}

/// The line of `source` within a scalar that starts at `origin` and may span many.
fn locate(host: &dyn Host, origin: &Origin, source: &str) -> Origin {
    let bytes = origin.file.as_ref().and_then(|file| host.read(file)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let mut lines = text.lines().zip(1..).skip(origin.line.saturating_sub(1) as usize);
    origin.at_line(lines.find(|(line, _)| line.contains(source)).map_or(origin.line, |(_, number)| number))
}
