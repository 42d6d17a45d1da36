//! What an import tells its user, on standard error.

use std::collections::BTreeMap;

use anstream::eprintln;
use holdfast_argo::{Note, Topic};

use crate::style::{self, BAD, BOLD, WARN};

/// Files and lines, by an Application's name.
pub type Origins = BTreeMap<String, Vec<String>>;

/// The notes are in order of topic and subject.
pub fn print<'a>(notes: impl Iterator<Item = &'a Note>, origins: &Origins) {
    let mut last: Option<&Note> = None;
    for note in notes {
        let is_new_topic = last.is_none_or(|last| last.topic != note.topic);
        if is_new_topic {
            let (style, title) = match note.topic {
                Topic::LeftOut => (WARN, "Not carried over"),
                Topic::Assumed => (WARN, "Assumed"),
                Topic::ToDo => (BOLD, "To do"),
                Topic::Failed => (BAD, "Not imported"),
            };
            eprintln!("\n{}", style::paint(style, title));
        }
        if is_new_topic || last.is_some_and(|last| last.subject != note.subject) {
            let places = note.subject.rsplit([' ', '/']).next().and_then(|name| origins.get(name));
            let places = places.filter(|_| note.topic == Topic::Failed).map(|it| format!(" ({})", it.join(", ")));
            eprintln!("  {}", style::safe(&format!("{}{}", note.subject, places.unwrap_or_default())));
        }
        eprintln!("    {}", style::safe(&note.text));
        last = Some(note);
    }
}

pub fn next_step(count: usize, is_applied: bool) {
    let applications = if count == 1 { "1 Application".to_owned() } else { format!("{count} Applications") };
    match (count, is_applied) {
        (0, _) => {}
        (_, false) => eprintln!("\nConverted {applications}, and changed nothing. To create them, add --apply."),
        (_, true) => eprintln!(
            "\nImported {applications}. A new one syncs only when asked. Before you hand it over, \
             `holdfast diff APP` should be empty."
        ),
    }
}
