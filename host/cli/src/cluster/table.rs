//! Columns, as kubectl lays them out.

use anstyle::Style;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use crate::style::{self, PLAIN};

#[derive(Clone, PartialEq)]
pub struct Cell(Style, String);

/// An empty one shows a dash, so that `awk` counts the columns right.
pub fn cell(style: Style, text: impl AsRef<str>) -> Cell {
    match text.as_ref() {
        "" => Cell(style::DIM, "-".to_owned()),
        text => Cell(style, style::safe(text).into_owned()),
    }
}

pub fn plain(text: impl AsRef<str>) -> Cell {
    cell(PLAIN, text)
}

pub fn header(titles: &[&str]) -> Vec<Cell> {
    titles.iter().map(|title| cell(style::BOLD, title)).collect()
}

/// Remembers its widths, so that the later rows of a watch line up with the first.
#[derive(Default)]
pub struct Table {
    widths: Vec<usize>,
}

impl Table {
    pub fn lines(&mut self, rows: &[Vec<Cell>]) -> Vec<String> {
        for row in rows {
            self.widths.resize(self.widths.len().max(row.len()), 0);
            self.widths
                .iter_mut()
                .zip(row)
                .for_each(|(width, Cell(_, text))| *width = text.chars().count().max(*width));
        }
        let line = |row: &Vec<Cell>| {
            let cells = row.iter().zip(&self.widths).enumerate().map(|(column, (Cell(style, text), width))| {
                let gap = if column + 1 == row.len() { 0 } else { width - text.chars().count() + 3 };
                format!("{style}{text}{style:#}{}", " ".repeat(gap))
            });
            cells.collect()
        };
        rows.iter().map(line).collect()
    }
}

/// In the largest unit of which there are at least two.
pub fn age(since: Option<&Time>) -> String {
    let Some(Time(since)) = since else { return String::new() };
    let seconds = Timestamp::now().duration_since(*since).as_secs().max(0);
    let units = [(365 * 86_400, 'y'), (86_400, 'd'), (3600, 'h'), (60, 'm')];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2 * size).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}
