//! What a registry asks for in `WWW-Authenticate`.

use std::collections::HashMap;

use reqwest::blocking::Response;
use reqwest::header::WWW_AUTHENTICATE;

/// The parameters of a bearer challenge, by their names in lower case. Without one, a registry wants the login itself.
pub(super) fn bearer(response: &Response) -> Option<HashMap<String, String>> {
    let challenges = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    let mut challenges = challenges.filter_map(|challenge| challenge.split_once(' '));
    let (_, mut rest) = challenges.find(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
    let mut parameters = HashMap::new();
    while let Some((name, after)) = rest.split_once('=') {
        // A quoted scope has commas of its own.
        let (after, end) = after.strip_prefix('"').map_or((after, ','), |quoted| (quoted, '"'));
        let (value, after) = after.split_once(end).unwrap_or((after, ""));
        parameters.entry(name.trim_matches([' ', ',']).to_ascii_lowercase()).or_insert_with(|| value.to_owned());
        rest = after;
    }
    Some(parameters)
}
