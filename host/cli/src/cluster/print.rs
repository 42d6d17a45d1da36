//! Standard output, for people and for programs, and progress on standard error.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use crate::{
    output::{self, Format},
    style,
};

/// Prints lines that are already safe. Returns whether anyone still reads them.
pub fn lines(lines: &[String]) -> anyhow::Result<bool> {
    output::text(&String::from_iter(lines.iter().flat_map(|line| [line, "\n"])))
}

pub fn document(value: Value, format: Format) -> anyhow::Result<bool> {
    let mut text = String::new();
    match format {
        Format::Json => text = style::safe_json(&serde_json::to_string_pretty(&value)?).into_owned(),
        Format::Yaml => holdfast_manifest::yaml::write(&value.into(), &mut text),
    }
    lines(&[text.strip_suffix('\n').unwrap_or(&text).to_owned()])
}

/// Each line of a text from the cluster, safe and indented.
pub fn indented(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| format!("  {}", style::safe_lines(line)))
}

/// Shows only on a terminal, and goes away when dropped.
pub fn spinner(message: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {prefix}{wide_msg}").expect("a valid template");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(message.to_owned());
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
