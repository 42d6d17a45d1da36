//! `.Capabilities`. The host is asked only for what a template reads, since each answer becomes a condition of the cache.

use std::cell::OnceCell;

use holdfast_gotemplate::{List, ListKind, Map, Object, Value};
use holdfast_sdk::{Diagnostic, Host, Origin};
use holdfast_versions::is_in_range;

use crate::{Params, Result, chart::Chart};

/// What `helm template` assumes.
const DEFAULT_KUBE_VERSION: &str = "v1.36.0";
const DEFAULT_API_VERSIONS: &str = include_str!("api_versions.txt");

#[derive(Debug, Default)]
pub struct Capabilities {
    kube_version: OnceCell<KubeVersion>,
    api_versions: OnceCell<Value>,
}

fn version_set<'a>(versions: impl Iterator<Item = &'a str>) -> Value {
    List::new(ListKind::VersionSet, versions.map(Value::from)).into()
}

impl Capabilities {
    pub fn new(params: &Params) -> Result<Self> {
        let mut capabilities = Self::default();
        if !params.kube_version.is_empty() {
            capabilities.kube_version = KubeVersion::parse(&params.kube_version).map_err(Diagnostic::new)?.into();
        }
        if !params.api_versions.is_empty() {
            let added = params.api_versions.iter().map(String::as_str);
            capabilities.api_versions = version_set(DEFAULT_API_VERSIONS.lines().chain(added)).into();
        }
        Ok(capabilities)
    }

    /// As in Helm, only the top chart's `kubeVersion` counts.
    pub fn check(&self, chart: &Chart, host: &dyn Host) -> Result<()> {
        let range = &chart.metadata.kube_version;
        if range.is_empty() {
            return Ok(());
        }
        let version = self.kube_version(host).map_err(Diagnostic::new)?.text();
        if is_in_range(range, &version) {
            return Ok(());
        }
        Err(Origin::file(&chart.origin)
            .error(format!("the chart requires kubeVersion {range}, and Kubernetes is {version}")))
    }

    fn kube_version(&self, host: &dyn Host) -> Result<&KubeVersion, String> {
        if let Some(known) = self.kube_version.get() {
            return Ok(known);
        }
        let version = KubeVersion::parse(host.kube_version().as_deref().unwrap_or(DEFAULT_KUBE_VERSION))?;
        Ok(self.kube_version.get_or_init(|| version))
    }

    fn api_versions(&self, host: &dyn Host) -> &Value {
        self.api_versions.get_or_init(|| match host.api_versions() {
            Some(served) => version_set(served.iter().map(String::as_str)),
            None => version_set(DEFAULT_API_VERSIONS.lines()),
        })
    }

    pub fn load(&self, host: &dyn Host) -> Result<(), String> {
        self.api_versions(host);
        self.kube_version(host).map(drop)
    }

    pub fn member(&self, name: &str, host: &dyn Host) -> holdfast_gotemplate::Result<Option<Value>> {
        Ok(match name {
            "KubeVersion" => Some(Value::object(self.kube_version(host)?.clone())),
            "APIVersions" => Some(self.api_versions(host).clone()),
            "HelmVersion" => Some(Value::object(HelmVersion)),
            _ => None,
        })
    }
}

impl Object for Capabilities {
    fn type_name(&self) -> &'static str {
        "*common.Capabilities"
    }

    fn display(&self) -> String {
        let kube = self.kube_version.get().map(Object::display);
        let served = self.api_versions.get().map(Value::display);
        format!("{{{} {} {}}}", kube.unwrap_or_default(), served.unwrap_or_default(), HelmVersion.display())
    }

    fn data(&self) -> Value {
        Value::Map(Map::of_fields([
            ("KubeVersion", self.kube_version.get().map(Object::data).unwrap_or_default()),
            ("APIVersions", self.api_versions.get().cloned().unwrap_or_default()),
            ("HelmVersion", HelmVersion.data()),
        ]))
    }
}

#[derive(Clone, Debug)]
pub struct KubeVersion {
    /// With any vendor's suffix, such as `v1.33.4-gke.1`.
    full: String,
    numbers: Vec<u64>,
}

impl KubeVersion {
    fn parse(text: &str) -> Result<Self, String> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let dotted = bare.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or("");
        let numbers: Vec<_> = dotted.split('.').map_while(|number| number.parse().ok()).collect();
        if numbers.len() < 2 {
            return Err(format!("{text:?} is not a version of Kubernetes"));
        }
        Ok(Self { full: format!("v{bare}"), numbers })
    }

    pub fn member(&self, name: &str) -> Option<Value> {
        Some(match name {
            "Version" | "GitVersion" => self.full.as_str().into(),
            "Major" => self.numbers[0].to_string().into(),
            "Minor" => self.numbers[1].to_string().into(),
            "String" => self.text().into(),
            _ => return None,
        })
    }
}

impl Object for KubeVersion {
    fn type_name(&self) -> &'static str {
        "common.KubeVersion"
    }

    fn display(&self) -> String {
        format!("{{{} {} {} {}}}", self.full, self.text(), self.numbers[0], self.numbers[1])
    }

    fn text(&self) -> String {
        format!("v{}", self.numbers.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }

    fn data(&self) -> Value {
        Map::of_fields(["Version", "Major", "Minor"].map(|name| (name, self.member(name).unwrap_or_default()))).into()
    }
}

/// The release of Helm that this plugin matches.
#[derive(Debug)]
pub struct HelmVersion;

impl HelmVersion {
    /// Each field's name, its name in JSON, and its value.
    const FIELDS: [(&str, &str, &str); 5] = [
        ("Version", "version", "v4.2.0"),
        ("GitCommit", "git_commit", ""),
        ("GitTreeState", "git_tree_state", "clean"),
        ("GoVersion", "go_version", "go1.26.3"),
        ("KubeClientVersion", "kube_client_version", "v1.36"),
    ];

    pub fn member(&self, name: &str) -> Option<Value> {
        Self::FIELDS.iter().find(|(field, ..)| *field == name).map(|(.., value)| (*value).into())
    }
}

impl Object for HelmVersion {
    fn type_name(&self) -> &'static str {
        "version.BuildInfo"
    }

    fn display(&self) -> String {
        format!("{{{}}}", Self::FIELDS.map(|(.., value)| value).join(" "))
    }

    fn data(&self) -> Value {
        Map::of_fields(
            Self::FIELDS.iter().filter(|(.., value)| !value.is_empty()).map(|&(_, name, value)| (name, value.into())),
        )
        .into()
    }
}
