//! `Chart.yaml` and `Chart.lock`. Helm reads them loosely: unknown keys pass, case does not count, and a number
//! serves as a string.

use holdfast_gotemplate::{Map, MapKind, Value, format};
use holdfast_sdk::{Host, Node, Origin, Resolved};

use super::File;
use holdfast_versions::Version;

use crate::{Result, decode};

#[derive(Clone)]
pub struct Metadata {
    /// The alias, if it has one.
    pub name: String,
    pub version: String,
    pub api_version: String,
    pub kube_version: String,
    kind: String,
    /// Helm treats an empty list and none differently.
    pub dependencies: Option<Vec<Dependency>>,
    /// The fields that only templates read, by their names in Go.
    others: Vec<(&'static str, Value)>,
}

#[derive(Clone)]
pub struct Dependency {
    pub name: String,
    pub version: String,
    pub repository: String,
    pub condition: String,
    pub tags: Vec<String>,
    pub is_enabled: bool,
    pub import_values: Vec<Value>,
    pub alias: String,
    pub origin: Origin,
}

pub struct Lock {
    pub digest: String,
    pub dependencies: Vec<Dependency>,
}

impl Metadata {
    pub fn read(file: &File, requirements: Option<&File>, host: &dyn Host) -> Result<Self> {
        let root = document(file, host)?;
        let requirements = requirements.map(|file| document(file, host)).transpose()?;
        let declaring = requirements.iter().chain([&root]).find(|root| field(root, "dependencies").is_some());
        let metadata = Self {
            name: line(&root, "name")?,
            version: text(&root, "version")?,
            api_version: Some(text(&root, "apiVersion")?)
                .filter(|given| !given.is_empty())
                .unwrap_or_else(|| "v1".to_owned()),
            kube_version: line(&root, "kubeVersion")?,
            kind: text(&root, "type")?,
            dependencies: declaring.map(dependencies).transpose()?,
            others: others(&root)?,
        };
        let invalid = |key: &str, why: &str| Err(field(&root, key).unwrap_or(&root).error(format!("`{key}` {why}")));
        match &metadata {
            Self { name, .. } if name.is_empty() => invalid("name", "is missing"),
            Self { name, .. } if name.contains('/') || matches!(&**name, "." | "..") => {
                invalid("name", "cannot be a path")
            }
            Self { version, .. } if Version::parse(version).is_err() => {
                invalid("version", "must be a semantic version")
            }
            Self { kind, .. } if !matches!(&**kind, "" | "application" | "library") => {
                invalid("type", "must be application or library")
            }
            Self { api_version, .. } if !matches!(&**api_version, "v1" | "v2") => {
                invalid("apiVersion", "must be v1 or v2")
            }
            _ => metadata.check_dependencies().map(|()| metadata),
        }
    }

    fn check_dependencies(&self) -> Result<()> {
        let all = self.dependencies.as_deref().unwrap_or_default();
        for (at, dependency) in all.iter().enumerate() {
            if !dependency.alias.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')) {
                return Err(dependency.origin.error("an alias may hold only letters, digits, `_` and `-`"));
            }
            if all[..at].iter().any(|earlier| earlier.known_as() == dependency.known_as()) {
                return Err(dependency
                    .origin
                    .error(format!("two dependencies have the name or alias {}", dependency.known_as())));
            }
        }
        Ok(())
    }

    pub fn is_library(&self) -> bool {
        self.kind == "library"
    }

    /// `.Chart`.
    pub fn to_value(&self, is_root: bool) -> Value {
        let own = [
            ("Name", self.name.as_str().into()),
            ("Version", self.version.as_str().into()),
            ("APIVersion", self.api_version.as_str().into()),
            ("KubeVersion", self.kube_version.as_str().into()),
            ("Type", self.kind.as_str().into()),
            ("Dependencies", Value::list(self.dependencies.iter().flatten().map(Dependency::to_value))),
            ("IsRoot", is_root.into()),
        ];
        own.into_iter().chain(self.others.iter().cloned()).collect::<Map>().into()
    }
}

fn others(root: &Node) -> Result<Vec<(&'static str, Value)>> {
    let mut fields = Vec::new();
    for name in ["Home", "Description", "Icon", "Condition", "Tags", "AppVersion"] {
        fields.push((name, line(root, name)?.into()));
    }
    for name in ["Sources", "Keywords"] {
        fields.push((name, Value::list(each(root, name, |item| string(item).map(Value::from))?)));
    }
    let maintainers = each(root, "maintainers", |item| {
        let fields = ["Name", "Email", "URL"].into_iter().map(|name| Ok((name, line(item, name)?.into())));
        fields.collect::<Result<Map>>().map(Value::from)
    })?;
    let annotations = match field(root, "annotations") {
        None => Map::default().with_kind(MapKind::NilStrings),
        Some(node) => {
            let entries = node.as_map().ok_or_else(|| node.error("`annotations` must be a map"))?.iter();
            entries
                .map(|(key, value)| Ok((key, string(value)?.into())))
                .collect::<Result<Map>>()?
                .with_kind(MapKind::Strings)
        }
    };
    fields.extend([
        ("Maintainers", Value::list(maintainers)),
        ("Annotations", annotations.into()),
        ("Deprecated", flag(root, "deprecated")?.into()),
    ]);
    Ok(fields)
}

impl Dependency {
    pub fn known_as(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    /// Each field's name in Go, its name in files, and its value.
    fn fields(&self) -> [(&'static str, &'static str, Value); 8] {
        [
            ("Name", "name", self.name.as_str().into()),
            ("Version", "version", self.version.as_str().into()),
            ("Repository", "repository", self.repository.as_str().into()),
            ("Condition", "condition", self.condition.as_str().into()),
            ("Tags", "tags", Value::list(self.tags.iter().map(|tag| tag.as_str().into()))),
            ("Enabled", "enabled", self.is_enabled.into()),
            ("ImportValues", "import-values", Value::list(self.import_values.iter().cloned())),
            ("Alias", "alias", self.alias.as_str().into()),
        ]
    }

    fn to_value(&self) -> Value {
        self.fields().into_iter().map(|(name, _, value)| (name, value)).collect::<Map>().into()
    }

    /// As Helm writes it out.
    pub fn as_written(&self) -> Value {
        let fields = self.fields().into_iter().map(|(_, name, value)| (name, value));
        Map::of_fields(fields.filter(|(name, value)| value.is_true() || matches!(*name, "name" | "repository"))).into()
    }
}

impl Lock {
    pub fn read(file: &File, host: &dyn Host) -> Result<Self> {
        let root = document(file, host)?;
        Ok(Self { digest: text(&root, "digest")?, dependencies: dependencies(&root)? })
    }
}

fn dependencies(root: &Node) -> Result<Vec<Dependency>> {
    each(root, "dependencies", |item| {
        item.as_map().ok_or_else(|| item.error("a dependency must be a map"))?;
        Ok(Dependency {
            name: line(item, "name")?,
            version: line(item, "version")?,
            repository: line(item, "repository")?,
            condition: line(item, "condition")?,
            tags: each(item, "tags", string)?,
            is_enabled: flag(item, "enabled")?,
            import_values: each(item, "import-values", decode::node)?,
            alias: text(item, "alias")?,
            origin: item.origin.clone(),
        })
    })
}

fn document(file: &File, host: &dyn Host) -> Result<Node> {
    match decode::documents(&file.origin, &file.to_vec(host)?)?.into_iter().next() {
        Some(root) if root.as_map().is_none() => Err(root.error(format!("expected a map, found {}", root.type_name()))),
        root => Ok(root.unwrap_or_else(|| Node::null().with_origin(Origin::file(&file.origin)))),
    }
}

fn field<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    let entry = node.as_map()?.entries.iter().rev().find(|entry| entry.key.eq_ignore_ascii_case(name))?;
    Some(&entry.value).filter(|value| !value.is_null())
}

fn string(node: &Node) -> Result<String> {
    Ok(match node.resolve().ok_or_else(|| node.error(format!("expected a string, found {}", node.type_name())))? {
        Resolved::Str(text) => text.to_owned(),
        Resolved::Null => String::new(),
        Resolved::Bool(flag) => flag.to_string(),
        Resolved::Int(number) => number.to_string(),
        // With the digits of a float32, so `1.10` is "1.1".
        Resolved::Float(number) => format::float((number as f32).to_string().parse().unwrap_or(number), 'g', None),
    })
}

fn text(node: &Node, name: &str) -> Result<String> {
    field(node, name).map_or(Ok(String::new()), string)
}

/// With a plain space for any other, and nothing unprintable.
fn line(node: &Node, name: &str) -> Result<String> {
    Ok(text(node, name)?
        .chars()
        .map(|c| if c.is_whitespace() { ' ' } else { c })
        .filter(|&c| format::is_printable(c))
        .collect())
}

fn flag(node: &Node, name: &str) -> Result<bool> {
    field(node, name).map_or(Ok(false), Node::deserialize_into)
}

fn each<T>(node: &Node, name: &str, read: impl Fn(&Node) -> Result<T>) -> Result<Vec<T>> {
    let Some(list) = field(node, name) else { return Ok(Vec::new()) };
    list.as_list().ok_or_else(|| list.error(format!("`{name}` must be a list")))?.iter().map(read).collect()
}
