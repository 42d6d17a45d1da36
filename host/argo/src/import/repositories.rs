//! Finds a repository's credentials as Argo CD does, and adds the host keys and certificates that it keeps apart.

use holdfast_api::trimmed_url;

use super::{
    App, Importer, Topic, projects,
    secrets::{Data, Lent, Secret},
};

const KNOWN_HOSTS: &str = "argocd-ssh-known-hosts-cm";
const CERTIFICATES: &str = "argocd-tls-certs-cm";
const KEPT: [&str; 3] = ["username", "password", "sshPrivateKey"];
const NEEDLESS: [&str; 7] = ["url", "name", "type", "project", "enableOCI", "depth", "forceHttpBasicAuth"];
const OTHER_LOGINS: [&str; 5] = [
    "bearerToken",
    "tlsClientCertData",
    "githubAppPrivateKey",
    "gcpServiceAccountKey",
    "azureServicePrincipalClientSecret",
];

pub fn has_credentials(secret: &Secret) -> bool {
    matches!(secret.kind, "repository" | "repo-creds")
        && KEPT.iter().chain(&OTHER_LOGINS).any(|it| secret.get(it).is_some())
}

impl<'a> Importer<'a> {
    pub(super) fn lend_repositories(&mut self, app: &App) {
        for url in app.spec.all_sources().iter().map(|source| source.repo_url.as_str()) {
            let project = projects::name_for(app.given);
            let Some(secret) = self.credentials_for(url, project) else {
                if is_ssh(url) {
                    self.note(
                        Topic::ToDo,
                        &app.subject,
                        format!("no Secret has an ssh key for {}; make one", host(url)),
                    );
                } else if !self.instance.setting(CERTIFICATES, host(url)).is_empty() {
                    self.lend_for(url, CERTIFICATES, Data::new(), app);
                }
                continue;
            };
            if secret.get("project") != Some(project) && !self.allows_repository(app.given, url) {
                let text = format!(
                    "its project does not allow a repository that it names, so it is not lent {}",
                    secret.subject()
                );
                self.note(Topic::LeftOut, &app.subject, text);
                continue;
            }
            // A whole prefix would let a tenant read repositories that its project could not.
            let may_be_whole = secret.kind == "repository" || app.tenant.is_none();
            if may_be_whole && is_spelled_alike(secret, url) {
                self.lend_whole(secret, Some(app));
            } else {
                let data = self.login(secret);
                self.lend_for(url, secret.name, data, app);
            }
        }
    }

    /// The project's own Secret for the URL, else everyone's, else the longest prefix.
    fn credentials_for(&mut self, url: &str, project: &str) -> Option<&'a Secret<'a>> {
        let (url, instance) = (comparable(url), self.instance);
        let own_url = |secret: &Secret| comparable(secret.get("url").unwrap_or_default());
        let of_kind = |kind| instance.secrets.iter().filter(move |it| it.kind == kind && it.get("url").is_some());
        let exact = of_kind("repository").filter(|secret| secret.serves(project) && own_url(secret) == url);
        match exact.max_by_key(|secret| secret.get("project").is_some()) {
            Some(secret) if has_credentials(secret) => return Some(secret),
            // It may still have settings to name.
            Some(secret) => drop(self.login(secret)),
            None => {}
        }
        let fits = |secret: &&Secret| url.starts_with(&own_url(secret)) && host(&url) == host(&own_url(secret));
        of_kind("repo-creds").filter(fits).max_by_key(|secret| own_url(secret).len())
    }

    fn login(&mut self, secret: &Secret) -> Data {
        let data = self.carry(secret, &KEPT, &NEEDLESS);
        if has_credentials(secret) && !data.contains_key("password") && !data.contains_key("sshPrivateKey") {
            let text =
                "its way of logging in is not supported; give the imported Secret a `password` or a token as one";
            self.note(Topic::ToDo, &secret.subject(), text);
        }
        data
    }

    pub(super) fn lend_whole(&mut self, secret: &Secret, user: Option<&App>) {
        let kind = if secret.kind == "repo-creds" { "repo-creds" } else { "repository" };
        let data = self.login(secret);
        let lent = self.with_trust(kind, secret.get("url").unwrap_or_default(), secret.name, data);
        self.lend(secret.name.to_owned(), lent, user);
    }

    /// A Secret for this URL alone.
    fn lend_for(&mut self, url: &str, origin: &str, data: Data, user: &App) {
        let name =
            format!("{}-{:016x}", format!("{origin:.200}").trim_end_matches('.'), holdfast_plan::short_digest(&url));
        let lent = self.with_trust("repository", url, origin, data);
        self.lend(name, lent, Some(user));
    }

    fn with_trust(&mut self, kind: &'static str, url: &str, origin: &str, mut data: Data) -> Lent {
        let (key, trusted) = match data.contains_key("sshPrivateKey") {
            true => ("sshKnownHosts", self.instance.setting(KNOWN_HOSTS, "ssh_known_hosts")),
            false => ("ca.crt", self.instance.setting(CERTIFICATES, host(url))),
        };
        if !trusted.is_empty() {
            data.insert(key.to_owned(), trusted.to_owned());
        } else if key == "sshKnownHosts" {
            let text = format!("{KNOWN_HOSTS} was not found; add `sshKnownHosts` to the imported Secret");
            self.note(Topic::ToDo, &format!("Secret {origin}"), text);
        }
        data.insert("url".to_owned(), url.to_owned());
        Lent { kind, origin: origin.to_owned(), data, shared_with: <_>::default() }
    }
}

/// Whether the controller, which is stricter about spelling, would choose the Secret for the URL too.
fn is_spelled_alike(secret: &Secret, url: &str) -> bool {
    let own = trimmed_url(secret.get("url").unwrap_or_default());
    trimmed_url(url).strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_ssh(url: &str) -> bool {
    url.starts_with("ssh://") || (!url.contains("://") && url.split('/').next().is_some_and(|it| it.contains('@')))
}

/// Argo CD ignores case, `.git`, and which of ssh's two spellings is used.
pub fn comparable(url: &str) -> String {
    let url = trimmed_url(&url.trim().to_lowercase()).to_owned();
    match url.strip_prefix("ssh://").or(url.strip_prefix("oci://")) {
        Some(rest) => rest.to_owned(),
        None if is_ssh(&url) => url.replacen(':', "/", 1),
        None => url,
    }
}

fn host(url: &str) -> &str {
    let authority = url.split_once("://").map_or(url, |(_, rest)| rest).split('/').next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default().split(':').next().unwrap_or_default()
}
