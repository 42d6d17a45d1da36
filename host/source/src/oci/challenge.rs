//! What a registry asks for in `WWW-Authenticate`.

use std::collections::HashMap;

use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

/// The parameters of a bearer challenge, by their names in lower case. Without one, a registry wants the login itself.
pub(super) fn bearer(headers: &HeaderMap) -> Option<HashMap<String, String>> {
    let challenges = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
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

#[cfg(test)]
mod tests {
    use holdfast_test_inputs::damaged;

    use super::*;

    #[test]
    fn a_damaged_challenge_gives_only_values_that_it_holds() {
        let sample = br#"Bearer realm="https://auth.test/token",service=a, Scope="repository:a:pull,push""#;
        let mut realms = 0;
        for copy in damaged(sample, "\"¦=¦,¦ ¦\t¦\\¦é", 5000) {
            let text = String::from_utf8_lossy(&copy);
            let parameters = bearer(&HeaderMap::from_iter([(WWW_AUTHENTICATE, copy[..].try_into().unwrap())]));
            realms += usize::from(parameters.as_ref().is_some_and(|found| found.contains_key("realm")));
            assert!(parameters.iter().flatten().all(|(_, value)| text.contains(value)), "{text}");
        }
        assert!(realms > 1000);
    }
}
