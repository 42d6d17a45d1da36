use std::net::{Ipv4Addr, Ipv6Addr};

use holdfast_regex::Regexes;

use crate::time::Time;

/// Formats that are not named here allow anything.
pub fn allows(format: &str, text: &str, regexes: &Regexes) -> bool {
    let matches = |pattern| regexes.get(pattern).is_ok_and(|regex| regex.is_match(text));
    match format {
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "hostname" => is_host_name(text),
        "email" => text
            .rsplit_once('@')
            .is_some_and(|(user, host)| !user.is_empty() && (host.starts_with('[') || is_host_name(host))),
        "uri" | "iri" => matches("^[A-Za-z][A-Za-z0-9+.-]*:"),
        "uuid" => matches("^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$"),
        "date" => Time::parse("2006-01-02", text).is_some(),
        "date-time" => Time::parse("2006-01-02T15:04:05Z07:00", &text.to_uppercase()).is_some(),
        "regex" => regexes.get(text).is_ok(),
        _ => true,
    }
}

fn is_host_name(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.len() <= 253 && text.strip_suffix('.').unwrap_or(text).split('.').all(is_label)
}
