//! Secrets that hold the credentials of a repository or a cluster.

/// Says which: `repository`, `repo-creds` or `cluster`.
pub const SECRET_TYPE_LABEL: &str = "holdfast.dev/secret-type";
pub const ARGO_SECRET_TYPE_LABEL: &str = "argocd.argoproj.io/secret-type";
pub const SECRET_TYPE_LABELS: [&str; 2] = [SECRET_TYPE_LABEL, ARGO_SECRET_TYPE_LABEL];

/// A repository's URL without the endings that name the same one.
pub fn trimmed_url(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches(".git")
}
