//! `.helmignore`, which only looks like `.gitignore`.

use ::glob::{MatchOptions, Pattern};
use holdfast_sdk::{Origin, yaml};

use crate::{Result, glob::base_name};

pub struct Rules(Vec<Rule>);

struct Rule {
    pattern: Pattern,
    /// What every match ends with. Most names fail here, which is much quicker.
    suffix: String,
    is_negated: bool,
    wants_folder: bool,
    has_slash: bool,
}

impl Rules {
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self> {
        let lines = yaml::decode(file, bytes)?.lines().chain(["templates/.?*"]).map(str::trim).zip(1..);
        let rules = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let rules =
            rules.map(|(line, number)| Rule::parse(line).map_err(|why| Origin::file(file).at_line(number).error(why)));
        rules.collect::<Result<_>>().map(Self)
    }

    pub fn ignore(&self, path: &str, is_folder: bool) -> bool {
        let (options, name) =
            (MatchOptions { require_literal_separator: true, ..MatchOptions::new() }, base_name(path));
        self.0.iter().any(|rule| {
            let matches = (is_folder || !rule.wants_folder)
                && path.ends_with(&rule.suffix)
                && rule.pattern.matches_with(if rule.has_slash { path } else { name }, options);
            // In Helm `!a` ignores everything but `a`.
            matches != rule.is_negated
        })
    }
}

impl Rule {
    fn parse(line: &str) -> Result<Self, &'static str> {
        if line.contains("**") {
            return Err("Helm does not allow `**` here");
        }
        let rule = line.strip_prefix('!').unwrap_or(line);
        let rule = rule.strip_suffix('/').unwrap_or(rule);
        let glob = rule.strip_prefix('/').unwrap_or(rule);
        let mut pieces = glob.split('\\');
        let mut respelled = pieces.next().unwrap_or("").replace("[^", "[!");
        for (escaped, rest) in pieces.filter_map(|piece| piece.split_at_checked(1)) {
            respelled.extend([&Pattern::escape(escaped), rest]);
        }
        Ok(Self {
            pattern: Pattern::new(&respelled).map_err(|why| why.msg)?,
            suffix: glob.rsplit(['*', '?', ']', '\\']).next().unwrap_or("").to_owned(),
            is_negated: line.starts_with('!'),
            wants_folder: line.ends_with('/'),
            has_slash: rule.contains('/'),
        })
    }
}
