//! A report as text for a terminal, and as Markdown for a pull request.

use std::fmt::Write;

use holdfast_api::command_name;

use super::report::{Action, AppDiff, Change, Report};
use crate::style::{BAD, BOLD, BUSY, DIM, GOOD, PLAIN, WARN, paint, safe, safe_lines};

/// GitHub takes a comment of 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 60_000;

fn summary(report: &Report) -> String {
    let (count, total) =
        (|action| report.applications.iter().map(|app| app.count(action)).sum::<usize>(), report.total);
    let apps = |test: fn(&AppDiff) -> bool| report.applications.iter().filter(|app| test(app)).count();
    let plural = if total == 1 { "" } else { "s" };
    if report.affected() == 0 {
        return format!("No differences in {total} Application{plural}.");
    }
    let mut text = format!("{} of {total} Application{plural}: ", report.affected());
    let _ = write!(
        text,
        "{} to create, {} to change, {} to delete",
        count(Action::Create),
        count(Action::Change),
        count(Action::Delete)
    );
    for (number, what) in [
        (count(Action::Keep), "to keep"),
        (apps(|app| app.hold.is_some()), "would be held"),
        (apps(|app| app.refusal.is_some()), "refused"),
        (apps(|app| app.error.is_some()), "not compared"),
    ] {
        text.extend((number > 0).then(|| format!("; {number} {what}")));
    }
    text + "."
}

/// What stands in an Application's way, each with a heading.
fn obstacles(app: &AppDiff) -> Vec<(String, String)> {
    let error = app.error.iter().map(|why| ("Not compared".to_owned(), why.clone()));
    let refusal = app.refusal.iter().map(|it| (format!("Render refused ({})", it.reason), it.message.clone()));
    let hold =
        app.hold.iter().map(|it| (format!("Held for approval ({})", it.rules.join(", ")), it.reasons.join("\n")));
    error.chain(refusal).chain(hold).collect()
}

fn heading(change: &Change) -> String {
    let verb = match change.action {
        Action::Create => "+ create",
        Action::Change => "~ change",
        Action::Delete => "- delete",
        Action::Keep => "= keep",
    };
    let (held, colon) = (if change.held { " (held)" } else { "" }, if change.note.is_empty() { "" } else { ": " });
    format!("{verb} {}{held}{colon}{}", change.id, change.note)
}

pub fn text(report: &Report) -> String {
    let mut lines = Vec::new();
    for app in &report.applications {
        lines.push(paint(BOLD, format!("Application {}", command_name(&app.namespace, &app.name))));
        for (title, details) in obstacles(app) {
            lines.push(format!("  {}", paint(BAD.bold(), title)));
            lines.extend(details.lines().map(|line| format!("    {}", safe(line))));
        }
        lines.extend(
            app.messages.iter().flat_map(|message| message.lines()).map(|line| format!("  {}", paint(DIM, line))),
        );
        for change in &app.changes {
            let colour = match change.action {
                Action::Create => GOOD,
                Action::Delete => BAD,
                Action::Change | Action::Keep => WARN,
            };
            lines.push(format!("  {}", paint(colour.bold(), heading(change))));
            for line in change.diff.lines() {
                let colour = match line.bytes().next() {
                    Some(b'+') => GOOD,
                    Some(b'-') => BAD,
                    Some(b'@') => BUSY,
                    _ => PLAIN,
                };
                lines.push(format!("    {colour}{}{colour:#}", safe_lines(line)));
            }
        }
        lines.push(String::new());
    }
    lines.push(summary(report) + "\n");
    lines.join("\n")
}

/// Whatever users wrote is in code, where nothing is a link, a mention or markup.
pub fn markdown(report: &Report) -> String {
    let mut text = format!("### Holdfast: {} → {}\n\n{}\n", code(&report.from), code(&report.to), summary(report));
    let (mut details, mut left_out) = (String::new(), 0);
    let mut fits = |used: usize, part: &str| {
        left_out += usize::from(used + part.len() > MAX_MARKDOWN_BYTES);
        used + part.len() <= MAX_MARKDOWN_BYTES
    };
    // Every list comes before any diff, so that a long diff cannot push out a deletion.
    for app in &report.applications {
        let mut part = format!("\n#### {}\n", code(&command_name(&app.namespace, &app.name)));
        for (title, why) in obstacles(app) {
            let _ = write!(part, "\n**{title}**\n{}", fenced("text", &why));
        }
        let mut list: Vec<_> = app.changes.iter().take(200).map(heading).collect();
        list.extend((app.changes.len() > 200).then(|| format!("and {} more", app.changes.len() - 200)));
        list.extend(app.messages.iter().map(|message| format!("# {message}")));
        part.extend((!list.is_empty()).then(|| fenced("diff", &list.join("\n"))));
        text.extend(fits(text.len(), &part).then_some(part));
    }
    for app in &report.applications {
        for change in app.changes.iter().filter(|change| !change.diff.is_empty()) {
            let title = html(&format!("{}: {}", app.name, change.id));
            let part = format!(
                "\n<details><summary><code>{title}</code></summary>\n{}\n</details>\n",
                fenced("diff", &change.diff)
            );
            details.extend(fits(text.len() + details.len(), &part).then_some(part));
        }
    }
    text += &details;
    text.extend((left_out > 0).then(|| format!("\n{left_out} parts do not fit in a comment; `-o text` shows all.\n")));
    text
}

fn backticks_around(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn code(text: &str) -> String {
    let (ticks, pad) = (backticks_around(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{pad}{}{pad}{ticks}", safe(text))
}

fn fenced(language: &str, text: &str) -> String {
    let fence = backticks_around(text, 3);
    format!("\n{fence}{language}\n{}\n{fence}\n", safe_lines(text.trim_end()))
}

fn html(text: &str) -> String {
    safe(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
