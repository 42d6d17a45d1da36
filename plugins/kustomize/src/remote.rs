//! Kustomize's spellings of a folder in a git repository, and of a file on the web.

const SCHEMES: [&str; 4] = ["https://", "http://", "ssh://", "file://"];
const GITHUB: &str = "github.com";
const GIT_PARAMETERS: [&str; 4] = ["ref", "version", "timeout", "submodules"];

pub struct RemoteFolder<'a> {
    /// What to clone.
    pub url: String,
    pub revision: String,
    pub path: &'a str,
}

impl<'a> RemoteFolder<'a> {
    pub fn parse(entry: &'a str) -> Option<Self> {
        let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
        let (host, rest) = split_host(without(address, "git::").unwrap_or(address))?;
        let (repository, path) = match split_at_marker(rest) {
            Some(marked) => marked,
            None if host == "file://" => (rest, ""),
            None => split_after_name(rest, rest.find('/')? + 1),
        };
        let parameter = |wanted| parameters(query).find(|(name, value)| *name == wanted && !value.is_empty());
        let revision = parameter("ref").or(parameter("version")).map_or_else(String::new, |(_, value)| unescape(value));
        (!repository.is_empty()).then(|| Self { url: host + repository, revision, path: path.trim_start_matches('/') })
    }
}

pub fn is_on_the_web(entry: &str) -> bool {
    SCHEMES[..2].iter().any(|scheme| without(entry, scheme).is_some())
}

/// For a URL on the web, in a list that takes files and folders. Kustomize tries a download and then a clone, but
/// here a failed fetch ends the render, so the spelling must decide.
pub fn looks_like_a_file(url: &str) -> bool {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let Some((host, rest)) = split_host(address) else { return true };
    if [".yaml", ".yml", ".json"].iter().any(|extension| rest.ends_with(extension)) {
        return true;
    }
    let is_download = host.contains("//raw.") || rest.split('/').skip(2).any(|name| matches!(name, "raw" | "download"));
    let has_other_query = parameters(query).any(|(name, _)| !GIT_PARAMETERS.contains(&name));
    split_at_marker(rest).is_none() && (is_download || has_other_query || !rest.contains('/'))
}

/// What comes before the repository's path, up to its last `/` or `:`.
fn split_host(address: &str) -> Option<(String, &str)> {
    let (scheme, rest) =
        SCHEMES.iter().find_map(|scheme| Some((*scheme, without(address, scheme)?))).unwrap_or(("", address));
    if scheme == "file://" {
        return Some((scheme.to_owned(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|char| char.is_ascii_alphanumeric() || char == '-')
    };
    let (user, rest) = rest.split_at(rest.find('@').filter(|&at| is_user(&rest[..at])).map_or(0, |at| at + 1));
    let end = if scheme.is_empty() { rest.find([':', '/']) } else { rest.find('/') }?;
    let (host, path) = rest.split_at(end + 1);
    let is_github = without(host, GITHUB).is_some_and(|after| after.starts_with([':', '/']));
    match (is_github, scheme, user) {
        (true, "" | "https://" | "http://", "") => Some((format!("https://{GITHUB}/"), path)),
        (true, ..) => Some((format!("{user}{GITHUB}:"), path)),
        (false, "", "") => None,
        (false, ..) => Some((format!("{scheme}{user}{host}"), path)),
    }
}

/// The repository and the folder in it, if the URL says where one ends.
fn split_at_marker(path: &str) -> Option<(&str, &str)> {
    if let Some(at) = path.find("_git/") {
        return Some(split_after_name(path, at + "_git/".len()));
    }
    let after_suffix = path.find(".git/").or(path.strip_suffix(".git").map(str::len));
    path.split_once("//").or(after_suffix.map(|at| split_after_name(path, at)))
}

fn split_after_name(path: &str, from: usize) -> (&str, &str) {
    path.split_at(path[from..].find('/').map_or(path.len(), |slash| from + slash))
}

fn without<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

fn parameters(query: &str) -> impl Iterator<Item = (&str, &str)> {
    query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
