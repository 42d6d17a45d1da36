//! Argo CD expands `$NAME` in the values of `plugin.env`: `$$` is a dollar sign, and an unknown name gives nothing.

use holdfast_api::Source;
use serde_json::Value;

use crate::text;

/// Those that only a render knows.
const LATE: [&str; 5] = [
    "ARGOCD_APP_REVISION",
    "ARGOCD_APP_REVISION_SHORT",
    "ARGOCD_APP_REVISION_SHORT_8",
    "KUBE_VERSION",
    "KUBE_API_VERSIONS",
];

pub struct Variables<'a> {
    pub application: &'a Value,
    pub source: &'a Source,
}

enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

impl Variables<'_> {
    fn early(&self, name: &str) -> Option<&str> {
        Some(match name {
            "ARGOCD_APP_NAME" => text(&self.application["metadata"]["name"]),
            "ARGOCD_APP_NAMESPACE" => text(&self.application["spec"]["destination"]["namespace"]),
            "ARGOCD_APP_PROJECT_NAME" => self.application["spec"]["project"].as_str().unwrap_or("default"),
            "ARGOCD_APP_SOURCE_PATH" => &self.source.path,
            "ARGOCD_APP_SOURCE_REPO_URL" => &self.source.repo_url,
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => &self.source.target_revision,
            _ => return None,
        })
    }

    fn is_argos(&self, name: &str) -> bool {
        LATE.contains(&name) || self.early(name).is_some()
    }

    /// The value as the plugin would get it.
    pub fn expand(&self, value: &str) -> Result<String, String> {
        let expand = |piece| match piece {
            Piece::Text(text) => Ok(text),
            Piece::Name(name) if LATE.contains(&name) => Err(format!("${name} cannot be used here")),
            Piece::Name(name) => Ok(self.early(name).unwrap_or_default()),
        };
        pieces(value).into_iter().map(expand).collect()
    }

    /// The same value for a stage's `env`, where a `$` is itself unless one of Argo CD's variables follows.
    pub fn respell(&self, value: &str) -> String {
        let (mut spelled, mut literal) = (String::new(), String::new());
        for piece in pieces(value) {
            match piece {
                Piece::Text(text) => literal.push_str(text),
                Piece::Name(name) if self.is_argos(name) => {
                    spelled += &format!("{}${{{name}}}", self.escaped(&std::mem::take(&mut literal)));
                }
                Piece::Name(_) => {}
            }
        }
        spelled + &self.escaped(&literal)
    }

    fn escaped(&self, literal: &str) -> String {
        let mut parts = literal.split('$');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |all, part| all + if self.is_argos(name_at(part).0) { "$$" } else { "$" } + part)
    }
}

fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once('$') {
        let name;
        (name, rest) = name_at(after);
        let is_dollar = name == "$" || rest.len() == after.len();
        pieces.extend([Piece::Text(before), if is_dollar { Piece::Text("$") } else { Piece::Name(name) }]);
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The name that follows a `$`, as Go reads it, and the rest.
fn name_at(text: &str) -> (&str, &str) {
    if let Some(inside) = text.strip_prefix('{') {
        return inside.split_once('}').unwrap_or(("", inside));
    }
    let is_special = text.starts_with(|c: char| c.is_ascii_digit() || "*#$@!?-".contains(c));
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    text.split_at(if is_special { 1 } else { end })
}
