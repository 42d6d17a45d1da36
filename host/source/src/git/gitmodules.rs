//! The `.gitmodules` file, and the relative URLs in it.

use std::collections::HashMap;

use crate::error::Cause;

#[derive(Default)]
pub(crate) struct Submodule {
    pub path: String,
    pub url: String,
}

/// What it cannot read it passes over, so that one bad entry fails only those who need it.
pub(crate) fn parse(file: &[u8]) -> Vec<Submodule> {
    let text = String::from_utf8_lossy(file);
    let (mut sections, mut places, mut current) = (Vec::<Submodule>::new(), HashMap::new(), None);
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if line.starts_with('[') {
            current = line.to_ascii_lowercase().starts_with("[submodule").then(|| {
                *places.entry(line).or_insert_with(|| {
                    sections.push(Submodule::default());
                    sections.len() - 1
                })
            });
        } else if let (Some(index), Some((key, rest))) = (current, line.split_once('=')) {
            match key.trim().to_ascii_lowercase().as_str() {
                "path" => sections[index].path = value(rest).trim_end_matches('/').to_owned(),
                "url" => sections[index].url = value(rest),
                _ => {}
            }
        }
    }
    sections.into_iter().filter(|submodule| !submodule.path.is_empty()).collect()
}

/// Without its quotes, escapes and comment.
fn value(text: &str) -> String {
    let (mut value, mut is_quoted, mut chars) = (String::new(), false, text.chars());
    while let Some(char) = chars.next() {
        match char {
            '"' => is_quoted = !is_quoted,
            '\\' => value.extend(chars.next()),
            '#' | ';' if !is_quoted => break,
            char => value.push(char),
        }
    }
    value.trim().to_owned()
}

/// A relative URL starts from the parent's as if that were a folder. A login in the parent's is not passed on.
pub(super) fn absolute_url(parent: &str, url: &str) -> Result<String, Cause> {
    if !url.starts_with("./") && !url.starts_with("../") {
        return Ok(url.to_owned());
    }
    let (root, path) = match parent.split_once("://") {
        Some((scheme, rest)) => {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            let host = authority.rsplit('@').next().filter(|_| scheme.to_ascii_lowercase().starts_with("http"));
            (format!("{scheme}://{}/", host.unwrap_or(authority)), path)
        }
        None => match parent.rsplit_once(':').filter(|(host, _)| !host.contains('/')) {
            Some((host, path)) => (format!("{host}:{}", if path.starts_with('/') { "/" } else { "" }), path),
            None => return absolute_url(&format!("file://{}", std::path::absolute(parent)?.display()), url),
        },
    };
    let mut names = Vec::new();
    for name in path.split('/').chain(url.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop().ok_or_else(|| format!("the URL {url:?} climbs above its host"))?),
            name => names.push(name),
        }
    }
    Ok(root + &names.join("/"))
}

#[cfg(test)]
mod tests {
    use holdfast_test_inputs::damaged;

    use super::*;

    #[test]
    fn no_damage_lets_a_relative_url_leave_its_host_or_take_the_login() {
        let sample = "[submodule \"a\"]\n\tpath = \"a b/\" # c\n\turl = ../x/../a\\.git\n[core]\nurl = 1\n";
        let copies = damaged(sample.as_bytes(), "[¦]¦=¦\"¦\\¦;¦\n¦\r¦../¦./¦/¦@¦:¦é¦\u{feff}", 5000);
        let relative = copies.flat_map(|copy| parse(&copy)).filter(|submodule| submodule.url.starts_with("../"));
        let urls: Vec<_> =
            relative.filter_map(|it| absolute_url("https://u:p@git.test/team/top", &it.url).ok()).collect();
        assert!(urls.len() > 500);
        assert_eq!(urls.iter().find(|url| !url.starts_with("https://git.test/")), None);
    }

    /// Comparing each section with each other would take minutes.
    #[test]
    fn very_many_sections_are_read() {
        let file: String = (0..300_000).map(|at| format!("[submodule \"{at}\"]\npath={at}\n")).collect();
        assert_eq!(parse(file.as_bytes()).len(), 300_000);
    }
}
