//! `holdfast --help`, with its commands under headings, which clap cannot do.

use std::fmt::Write;

use clap::Command;

/// A command that is named nowhere here comes last.
const GROUPS: [(&str, &[&str]); 5] = [
    ("See what is happening", &["get", "why", "history", "wait", "ui"]),
    ("Act on Applications", &["sync", "refresh", "approve", "rollback", "suspend", "resume", "renew"]),
    ("Before the merge", &["render", "diff", "plugin"]),
    ("Set up", &["install", "import", "completion", "uninstall"]),
    ("Other", &[]),
];

pub fn grouped(command: Command) -> Command {
    let (heading, literal) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut rest: Vec<_> = command.get_subcommands().filter(|it| !it.is_hide_set()).collect();
    let mut list = String::new();
    for (title, names) in GROUPS {
        let mut members: Vec<_> =
            rest.extract_if(.., |it| names.is_empty() || names.contains(&it.get_name())).collect();
        members.sort_by_key(|it| names.iter().position(|name| *name == it.get_name()));
        let _ = writeln!(list, "{heading}{title}:{heading:#}");
        for member in members {
            let about = member.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(list, "  {literal}{:<12}{literal:#}{about}", member.get_name());
        }
        list.push('\n');
    }
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}
