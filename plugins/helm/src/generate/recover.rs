//! Finds generated values in a text, and what another edition of that text has in their places.

use std::{cmp::Reverse, ops::Range};

use super::Made;
use crate::functions::encoding::{from_base64, to_base64};

/// A shorter value turns up by chance, so it counts only as the whole text.
const MIN_EMBEDDED: usize = 6;

pub struct Hole {
    pub range: Range<usize>,
    /// A position among the values searched for.
    pub made: usize,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    Plain,
    Base64,
    /// PEM without its last newline, as `|-` leaves it.
    Trimmed,
}

impl Hole {
    pub fn is_in(&self, ours: &str, live: &str) -> bool {
        let value = &ours[self.range.clone()];
        if value.len() < MIN_EMBEDDED { live == value } else { live.contains(value) }
    }

    pub fn decode(&self, found: &str) -> Option<String> {
        match self.form {
            Form::Plain => Some(found.to_owned()),
            Form::Base64 => from_base64(found).ok(),
            Form::Trimmed => Some(format!("{found}\n")),
        }
    }
}

/// In order, and not overlapping.
pub fn holes(text: &str, made: &[Made]) -> Vec<Hole> {
    let mut found = Vec::new();
    for (made, Made { text: value, .. }) in made.iter().enumerate().filter(|(_, made)| !made.text.is_empty()) {
        let (encoded, trimmed) = (to_base64(value), value.strip_suffix('\n').map(|rest| (rest, Form::Trimmed)));
        for (value, form) in [(&**value, Form::Plain), (&encoded, Form::Base64)].into_iter().chain(trimmed) {
            if value.len() >= MIN_EMBEDDED || value == text {
                found.extend(text.match_indices(value).map(|(at, _)| Hole { range: at..at + value.len(), made, form }));
            }
        }
    }
    found.sort_by_key(|hole| (hole.range.start, Reverse(hole.range.end)));
    found.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    found
}

/// What `live` has for each hole, where the text around it leaves no doubt: all of that text, or else the hole's line.
pub fn values<'a>(ours: &str, holes: &[Range<usize>], live: &'a str) -> Vec<Option<&'a str>> {
    if let Some(values) = fit(ours, 0..ours.len(), holes, live) {
        return values.into_iter().map(Some).collect();
    }
    let by_line = |hole: &Range<usize>| {
        let line = ours[..hole.start].rfind('\n').map_or(0, |at| at + 1)
            ..ours[hole.end..].find('\n').map_or(ours.len(), |at| hole.end + at);
        if ours[line.start..hole.start].trim().is_empty() || ours[hole.clone()].contains('\n') {
            return None;
        }
        let inside: Vec<_> =
            holes.iter().filter(|other| line.start <= other.start && other.end <= line.end).cloned().collect();
        let mut fitting = live.split('\n').filter_map(|other| fit(ours, line.clone(), &inside, other));
        let values = fitting.next().filter(|_| fitting.next().is_none())?;
        values.get(inside.iter().position(|other| other == hole)?).copied()
    };
    holes.iter().map(by_line).collect()
}

/// Reads `live` as the part of `ours` with other values in the holes.
fn fit<'a>(ours: &str, part: Range<usize>, holes: &[Range<usize>], live: &'a str) -> Option<Vec<&'a str>> {
    let (before, after) = (&ours[part.start..holes.first()?.start], &ours[holes.last()?.end..part.end]);
    let (mut rest, mut values) = (live.strip_prefix(before)?.strip_suffix(after)?, Vec::new());
    for pair in holes.windows(2) {
        let between = &ours[pair[0].end..pair[1].start];
        // A value of the same length is the likely one. Any other needs a separator that comes only once.
        let is_same_length = rest.get(pair[0].len()..).is_some_and(|after| after.starts_with(between));
        let end = if is_same_length {
            pair[0].len()
        } else {
            rest.find(between).filter(|&at| rest.rfind(between) == Some(at))?
        };
        values.push(&rest[..end]);
        rest = &rest[end + between.len()..];
    }
    values.push(rest);
    // A value within a text does not swallow lines that an edit has removed.
    let is_whole = before.is_empty() && after.is_empty() && holes.len() == 1;
    let is_alike = |(value, hole): (&&str, &Range<usize>)| {
        !value.is_empty() && value.contains('\n') == ours[hole.clone()].contains('\n')
    };
    (is_whole || values.iter().zip(holes).all(is_alike)).then_some(values)
}

/// Whether every line of `live` is still in `ours`, so that nothing is lost.
pub fn only_adds(ours: &str, live: &str) -> bool {
    live.lines().all(|line| ours.lines().any(|kept| kept == line))
}

/// The parts of `ours` that `other` has otherwise: of each line, what lies between their common start and end.
pub fn differences<'a>(ours: &'a str, other: &'a str) -> impl Iterator<Item = &'a str> {
    let changed = ours.lines().filter(|line| !other.lines().any(|same| same == *line));
    changed.map(move |line| {
        other.lines().map(|other| middle(line, other)).min_by_key(|middle| middle.len()).unwrap_or(line)
    })
}

fn middle<'a>(line: &'a str, other: &str) -> &'a str {
    let common = |a: &mut dyn Iterator<Item = char>, b: &mut dyn Iterator<Item = char>| -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    };
    let start = common(&mut line.chars(), &mut other.chars());
    &line[start..line.len() - common(&mut line[start..].chars().rev(), &mut other[start..].chars().rev())]
}
