//! `replacements`: copies a field of one object into fields of others.

mod embedded;
mod path;
mod reprint;

use std::mem::discriminant;

use holdfast_sdk::{Diagnostic, Host, Node, Origin, Resolved, Scalar, Text, Value};

pub use self::path::Path;
use crate::{
    Result,
    fields::{Fields, Located, Rules, wrong_type},
    folder::Folder,
    id::{Gvk, or},
    led_from,
    resource::Resource,
    resources::Resources,
    scalars::{self, raw, text_at},
    select::Selector,
    warn,
};

const DEFAULT_FIELD: &str = "metadata.name";
/// A replacement may copy a map into itself, and so double it each time.
const MAX_COPIED: usize = 1_000_000;

/// A replacement, or the path of a file of them.
pub struct Entry {
    path: Located,
    inline: Replacement,
}

struct Replacement {
    origin: Origin,
    source: Option<Source>,
    source_value: Option<Located>,
    targets: Vec<Target>,
}

struct Source {
    gvk: Gvk,
    name: Text,
    namespace: Text,
    field: Located,
    options: Options,
}

struct Target {
    origin: Origin,
    select: Option<Selector>,
    reject: Vec<Selector>,
    fields: Vec<Located>,
    options: Options,
}

#[derive(Default)]
struct Options {
    delimiter: Text,
    index: i64,
    create: bool,
}

impl Entry {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        Ok(Self { path: fields.located("path")?, inline: Replacement::read(fields)? })
    }
}

pub fn apply(entries: &[Entry], folder: &Folder, resources: &mut Resources) -> Result<()> {
    for Entry { path, inline } in entries {
        if path.is_empty() {
            inline.apply(folder.host, resources)?;
            continue;
        }
        if inline.source.is_some() || !inline.targets.is_empty() {
            return Err(path.error("a replacement has a `path`, or a `source` and `targets`, but not both"));
        }
        let file = folder.source(path)?.settings(folder.host)?;
        for item in file.as_list().unwrap_or(std::slice::from_ref(&file)) {
            Rules::Lenient(folder.host).record(item, Replacement::read)?.apply(folder.host, resources)?;
        }
    }
    Ok(())
}

impl Replacement {
    fn read(fields: &mut Fields) -> Result<Self> {
        let source = |source: &mut Fields| {
            Ok(Source {
                gvk: Gvk::read(source)?,
                name: source.text("name")?,
                namespace: source.text("namespace")?,
                field: source.located("fieldPath")?,
                options: Options::read(source)?,
            })
        };
        let target = |target: &mut Fields| {
            Ok(Target {
                origin: target.origin.clone(),
                select: target.record("select", Selector::read)?,
                reject: target.records("reject", Selector::read)?,
                fields: target.texts("fieldPaths")?,
                options: Options::read(target)?,
            })
        };
        Ok(Self {
            origin: fields.origin.clone(),
            source: fields.record("source", source)?,
            source_value: fields.get("sourceValue").map(|_| fields.located("sourceValue")).transpose()?,
            targets: fields.records("targets", target)?,
        })
    }

    fn apply(&self, host: &dyn Host, resources: &mut Resources) -> Result<()> {
        let value = match (&self.source, &self.source_value) {
            _ if self.targets.is_empty() => Err(Diagnostic::new("the replacement has no `targets`")),
            (Some(source), None) => source.value(resources),
            (None, Some(value)) => Ok(Node::from(Scalar::plain(value.text.clone())).with_origin(value.origin.clone())),
            _ => Err(Diagnostic::new("a replacement needs one of `source` and `sourceValue`")),
        };
        let value = value.map_err(|fault| led_from(fault, "in the replacement at", &self.origin))?;
        self.targets.iter().try_for_each(|target| target.apply(&value, host, resources))
    }
}

impl Options {
    fn read(parent: &mut Fields) -> Result<Self> {
        let options = parent.record("options", |fields| {
            // Kustomize accepts this and has never done anything with it.
            fields.text("encoding")?;
            Ok(Self {
                delimiter: fields.text("delimiter")?,
                index: fields.integer("index")?,
                create: fields.flag("create")?,
            })
        })?;
        Ok(options.unwrap_or_default())
    }

    fn split<'a>(&self, field: &'a Node) -> Result<Vec<&'a str>> {
        field.as_scalar().ok_or_else(|| wrong_type(field, "text to split at the `delimiter`"))?;
        Ok(raw(field).split(self.delimiter.as_str()).collect())
    }
}

impl Source {
    fn value(&self, resources: &Resources) -> Result<Node> {
        let found: Vec<_> = match self.name.as_str() {
            "" => resources.iter().filter(|(_, other)| self.matches(other)).take(2).collect(),
            name => resources.named(name).filter(|(_, other)| self.matches(other)).take(2).collect(),
        };
        let source = match found[..] {
            [(_, only)] => only,
            [] => {
                let nearest = resources.nearest(&self.gvk.kind, &self.name);
                return Err(Diagnostic::new(format!("the source matches nothing; {nearest}")));
            }
            [(_, first), (_, second), ..] => {
                return Err(Diagnostic::new(format!("the source may be {} or {}", first.id, second.id)));
            }
        };
        let path = or(&self.field, DEFAULT_FIELD);
        let field = Path::dotted(path).get(&source.node)?.filter(|field| !scalars::is_empty(field));
        let field = field.ok_or_else(|| self.field.error(format!("{} has no `{path}`", source.id)))?;
        if size(field) > MAX_COPIED {
            return Err(self.field.error(format!("`{path}` holds more than {MAX_COPIED} values")));
        }
        let mut value = field.clone();
        if !self.options.delimiter.is_empty() {
            let (parts, index) = (self.options.split(field)?, self.options.index);
            let part = usize::try_from(index).ok().and_then(|at| parts.get(at));
            let part =
                part.ok_or_else(|| self.field.error(format!("`{path}` has no part {index}, of {}", parts.len())))?;
            let scalar = scalars::scalar_mut(&mut value)?;
            *scalar = Scalar { text: (*part).into(), quoted: scalar.quoted || part.is_empty() };
        }
        Ok(value)
    }

    fn matches(&self, resource: &Resource) -> bool {
        let current = crate::id::Alias { scope: or(&resource.id.namespace, "default"), ..resource.id.alias() };
        resource.former().chain([current]).any(|alias| {
            self.gvk.selects_as(&resource.id.gvk, alias.kind)
                && (self.name.is_empty() || self.name == alias.name)
                && (self.namespace.is_empty() || self.namespace == alias.scope)
        })
    }
}

impl Target {
    fn apply(&self, value: &Node, host: &dyn Host, resources: &mut Resources) -> Result<()> {
        let select = self.select.as_ref().ok_or_else(|| self.origin.error("the target has no `select`"))?;
        let slots = select.among(resources, |resource| {
            select.matches_any_id(resource)
                && select.matches_marks(resource)
                && !self.reject.iter().any(|reject| reject.rejects(resource))
        });
        if slots.is_empty() {
            let [kind, name] = &select.wanted;
            warn(host, &select.origin, format!("the target matches nothing; {}", resources.nearest(kind, name)));
        }
        let default = [Located { text: DEFAULT_FIELD.into(), origin: self.origin.clone() }];
        for field in if self.fields.is_empty() { &default[..] } else { &self.fields } {
            let path = Path::dotted(field);
            for &slot in &slots {
                let copied =
                    resources.edit(slot, |resource| match self.copy(value, &path, &mut resource.node, host)? {
                        0 if self.options.create => {
                            Err(field.error(format!("`{}` fits nowhere in {}", field.text, resource.id)))
                        }
                        0 => {
                            Err(field
                                .error(format!("{} has no `{}`; `options.create` adds it", resource.id, field.text)))
                        }
                        _ => Ok(()),
                    });
                copied.map_err(|fault| led_from(fault, "in the replacement at", &field.origin))?;
            }
        }
        Ok(())
    }

    /// Gives the number of fields that the path found.
    fn copy(&self, value: &Node, path: &Path, object: &mut Node, host: &dyn Host) -> Result<usize> {
        let Options { delimiter, index, create } = &self.options;
        if let Some(found) = embedded::edit(object, path, *create, value)? {
            return Ok(found);
        }
        path.each_noting(object, *create, &|at| embedded::warn_unreached(host, at), &mut |field, is_new| {
            if delimiter.is_empty() {
                return assign(field, is_new, value);
            }
            let (mut parts, part) = (self.options.split(field)?, text_at(value, &[]));
            match usize::try_from(*index) {
                Err(_) => parts.insert(0, part),
                Ok(at) if at < parts.len() => parts[at] = part,
                Ok(_) => parts.push(part),
            }
            let joined = Node::from(Scalar::plain(parts.join(delimiter))).with_origin(value.origin.clone());
            assign(field, is_new, &joined)
        })
    }
}

/// A scalar takes the value's text and keeps its own type. A new one has none, so the text decides.
fn assign(field: &mut Node, is_new: bool, value: &Node) -> Result<()> {
    let found = field.type_name();
    let (Value::Scalar(old), false) = (&mut field.value, is_new && value.as_scalar().is_none()) else {
        *field = value.clone();
        return Ok(());
    };
    let text = raw(value);
    let quoted = match (scalars::meaning(old), scalars::plain_meaning(text)) {
        // A quoted placeholder must stay a string when a later stage fills it.
        (_, new) if is_new => {
            matches!(new, Resolved::Str(_)) && value.as_scalar().is_some_and(|it| it.quoted) && text.contains('$')
        }
        (Resolved::Str(_), _) => old.quoted || scalars::needs_quotes(text),
        (Resolved::Float(_), Resolved::Int(_)) => false,
        (old, new) if discriminant(&old) == discriminant(&new) => false,
        _ => return Err(field.origin.error(format!("this is {found}, and the value from {} is not", value.origin))),
    };
    *old = Scalar { text: text.into(), quoted };
    Ok(())
}

fn size(node: &Node) -> usize {
    match &node.value {
        Value::Scalar(scalar) => 1 + scalar.text.len() / 32,
        Value::List(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Map(map) => 1 + map.iter().map(|(_, value)| size(value)).sum::<usize>(),
    }
}
