//! What GitHub, GitLab, Gitea and a generic sender say.

use axum::http::HeaderMap;
use serde_json::Value;

const EVENT_HEADERS: [&str; 3] = ["x-gitea-event", "x-github-event", "x-gitlab-event"];

/// Those that may have moved a branch or a tag.
const PUSH_EVENTS: [&str; 6] = ["push", "create", "delete", "Push Hook", "Tag Push Hook", "System Hook"];

/// Both of a repository's URLs count, since a server may have another name for ssh.
const URLS: [&str; 5] =
    ["/repository/clone_url", "/repository/ssh_url", "/project/git_http_url", "/project/git_ssh_url", "/repoURL"];

/// A generic sender names no event.
pub fn is_push(headers: &HeaderMap) -> bool {
    let event = EVENT_HEADERS.iter().find_map(|name| headers.get(*name));
    event.is_none_or(|event| PUSH_EVENTS.iter().any(|push| event == push))
}

pub fn urls(body: &[u8]) -> Vec<String> {
    // GitHub and Gitea can send the JSON as a form's field. The content type is no guide: curl calls anything a form.
    let in_form = || serde_json::from_str(&form_urlencoded::parse(body).find(|(name, _)| name == "payload")?.1).ok();
    let payload: Value = serde_json::from_slice(body).ok().or_else(in_form).unwrap_or_default();
    URLS.iter().filter_map(|place| Some(payload.pointer(place)?.as_str()?.to_owned())).collect()
}
