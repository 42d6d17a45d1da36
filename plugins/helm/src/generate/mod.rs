//! Random values that stay the same from one render to the next, and that give way to those in live Secrets.

mod adopt;
mod certificate;
mod der;
mod key;
mod prime;
mod recover;
mod settle;
mod stream;

use std::collections::{BTreeMap, HashMap};

pub use certificate::{Certificate, Request};
pub use key::Key;
pub use settle::settle;
pub use stream::Stream;

/// Live values, by the place that is to give them.
type Pins = BTreeMap<String, String>;

/// What one pass over the templates draws its values from.
#[derive(Default)]
pub struct Generator {
    /// None in a rehearsal, whose values are no secret and are never emitted.
    seed: Option<[u8; 32]>,
    pins: Pins,
    made: Vec<Made>,
    /// When the first certificate ends.
    expiry: Option<i64>,
    /// Keys take long to make, so they last from pass to pass.
    keys: HashMap<(String, bool), String>,
}

#[derive(Clone)]
struct Made {
    place: String,
    text: String,
    /// It belongs with a live value and does not match it, as a new key does not match an adopted certificate.
    is_stale: bool,
}

impl Generator {
    pub fn stream(&self, place: &str) -> Stream {
        Stream::new(&self.seed.unwrap_or_default(), place)
    }

    pub fn is_rehearsal(&self) -> bool {
        self.seed.is_none()
    }

    pub fn pinned(&self, place: &str) -> Option<&str> {
        self.pins.get(place).map(String::as_str)
    }

    /// The live value for this place if there is one, and otherwise a new one.
    pub fn value(&mut self, place: &str, make: impl FnOnce(&mut Stream) -> String) -> String {
        let text = self.pinned(place).map_or_else(|| make(&mut self.stream(place)), str::to_owned);
        self.record(place, text)
    }

    pub fn record(&mut self, place: &str, text: String) -> String {
        self.made.push(Made { place: place.to_owned(), text: text.clone(), is_stale: false });
        text
    }

    /// A private key as PEM. `None` for an unknown algorithm.
    pub fn key(&mut self, place: &str, algorithm: &str, bits: u64) -> Option<String> {
        let known = (format!("{place} {algorithm}"), self.is_rehearsal());
        let text = match self.pins.get(place).or(self.keys.get(&known)) {
            Some(text) => text.clone(),
            None => {
                let text = key::generate(
                    algorithm,
                    if self.is_rehearsal() { key::SMALLEST } else { bits },
                    &mut self.stream(place),
                )?;
                self.keys.entry(known).or_insert(text).clone()
            }
        };
        Some(self.record(place, text))
    }

    fn mark_stale(&mut self, text: &str) {
        self.made.iter_mut().filter(|made| made.text == text).for_each(|made| made.is_stale = true);
    }
}
