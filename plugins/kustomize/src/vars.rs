//! `vars`: values taken from objects and put in place of `$(NAME)`.

use std::collections::BTreeMap;

use holdfast_sdk::{Host, Node, Resolved, Scalar, Text, Value, split_api_version};

use crate::{
    Result,
    config::{Config, Table},
    field_spec::Create,
    fields::{Fields, Located, wrong_type},
    id::{Gvk, Id},
    replace::Path,
    resource::Resource,
    resources::Resources,
    scalars, warn,
};

#[derive(Clone)]
pub struct Var {
    name: Located,
    object: Id,
    field_path: Text,
}

impl Var {
    pub fn read(fields: &mut Fields) -> Result<Self> {
        let object = fields.record("objref", |object| {
            let mut gvk = Gvk::read(object)?;
            let api_version = object.text("apiVersion")?;
            match split_api_version(&api_version) {
                ("", "") => {}
                ("", version) => gvk.version = version.into(),
                (group, version) => (gvk.group, gvk.version) = (group.into(), version.into()),
            }
            Ok(Id { gvk, name: object.text("name")?, namespace: object.text("namespace")?, cluster_scoped: false })
        })?;
        let field_path = fields.record("fieldref", |field| field.text("fieldPath"))?.filter(|path| !path.is_empty());
        Ok(Self {
            name: fields.located("name")?,
            object: object.unwrap_or_default(),
            field_path: field_path.unwrap_or("metadata.name".into()),
        })
    }

    fn comes_from(&self, resource: &Resource) -> bool {
        let Id { gvk, name, namespace, .. } = &self.object;
        if !namespace.is_empty() {
            return resource.is_or_was(&self.object);
        }
        resource.id.gvk.same_api(gvk) && resource.aliases().any(|alias| alias.name == name && alias.kind == gvk.kind)
    }

    /// `None` for a list or a map, which cannot stand in a string.
    fn value(&self, source: Option<&Resource>, resources: &Resources) -> Result<Option<Scalar>> {
        let Some(source) = source else {
            let nearest = resources.nearest(&self.object.gvk.kind, &self.object.name);
            return Err(self.name.error(format!("there is no {} to take the var from; {nearest}", self.object)));
        };
        let field = Path::with_subscripts(&self.field_path).get(&source.node);
        let field = field.map_err(|fault| crate::led_from(fault, "in the var at", &self.name.origin))?;
        let field = field.ok_or_else(|| self.name.error(format!("{} has no `{}`", source.id, self.field_path)))?;
        Ok(field.as_scalar().map(|scalar| match scalars::meaning(scalar) {
            Resolved::Str(_) if !scalar.quoted => scalar.clone(),
            Resolved::Str(_) | Resolved::Null => scalars::string(crate::folded::unmarked(&scalar.text)),
            Resolved::Bool(flag) => Scalar::plain(flag.to_string()),
            // Unlike YAML, this takes `0644` for decimal.
            Resolved::Int(number) => Scalar::plain(scalar.text.parse().unwrap_or(number).to_string()),
            Resolved::Float(number) => Scalar::plain(number.to_string()),
        }))
    }
}

#[derive(Default)]
pub struct Vars(BTreeMap<Text, Var>);

impl Vars {
    /// Ties each var to its object now, as outer overlays may bring in others of the same name.
    pub fn declare(&mut self, vars: &[Var], resources: &mut Resources) -> Result<()> {
        for var in vars {
            let sources: Vec<_> =
                resources.named(&var.object.name).filter(|(_, other)| var.comes_from(other)).collect();
            match sources[..] {
                [] => {}
                [(slot, _)] => resources.edit(slot, |source| {
                    source.vars.push(var.name.text.clone());
                    Ok(())
                })?,
                [(_, first), (_, second), ..] => {
                    return Err(var.name.error(format!("the var may come from {} or {}", first.id, second.id)));
                }
            }
            self.add(var.clone())?;
        }
        Ok(())
    }

    pub fn append(&mut self, other: Self) -> Result<()> {
        other.0.into_values().try_for_each(|var| self.add(var))
    }

    fn add(&mut self, var: Var) -> Result<()> {
        let name = var.name.clone();
        match self.0.insert(name.text.clone(), var) {
            Some(other) => Err(name.error(format!("the var {} is also declared at {}", name.text, other.name.origin))),
            None => Ok(()),
        }
    }

    pub fn expand(&self, resources: &mut Resources, config: &Config, host: &dyn Host) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let sources: BTreeMap<_, _> =
            resources.iter().flat_map(|(_, source)| source.vars.iter().map(move |name| (name, source))).collect();
        let mut values = Values::default();
        for (name, var) in &self.0 {
            if let Some(value) = var.value(sources.get(name).copied(), resources)? {
                values.0.insert(name, (value, false));
            }
        }
        let specs = config.specs(&Table::Vars);
        resources.edit_all(|resource| {
            specs.iter().try_for_each(|spec| spec.visit(resource, Create::Nothing, &mut |field| values.fill(field)))
        })?;
        for (name, var) in self.0.iter().filter(|(name, _)| !values.0.get(name.as_str()).is_some_and(|(_, used)| *used))
        {
            warn(host, &var.name.origin, format!("the var {name} replaced nothing"));
        }
        Ok(())
    }
}

/// Each var's value, and whether it has been used.
#[derive(Default)]
struct Values<'a>(BTreeMap<&'a str, (Scalar, bool)>);

impl Values<'_> {
    fn fill(&mut self, field: &mut Node) -> Result<()> {
        match &mut field.value {
            Value::Scalar(scalar) => self.fill_scalar(scalar),
            Value::Map(map) => {
                for entry in &mut map.entries {
                    if let Value::Scalar(scalar) = &mut entry.value.value {
                        self.fill_scalar(scalar);
                    }
                }
            }
            Value::List(items) => {
                for item in items {
                    match &mut item.value {
                        Value::Scalar(scalar) if matches!(scalars::meaning(scalar), Resolved::Str(_)) => {
                            self.fill_scalar(scalar);
                        }
                        _ => return Err(wrong_type(item, "a string")),
                    }
                }
            }
        }
        Ok(())
    }

    fn fill_scalar(&mut self, scalar: &mut Scalar) {
        let mut filled = String::new();
        let mut rest = scalar.text.as_str();
        while let Some((before, after)) = rest.split_once('$') {
            filled.push_str(before);
            let Some((name, beyond)) = after.strip_prefix('(').and_then(|inner| inner.split_once(')')) else {
                filled.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            match self.0.get_mut(name) {
                Some((value, used)) => {
                    *used = true;
                    // A var that is the whole value keeps its type.
                    if name.len() + "$()".len() == scalar.text.len() {
                        *scalar = value.clone();
                        return;
                    }
                    filled.push_str(&value.text);
                }
                None => filled.extend(["$(", name, ")"]),
            }
            rest = beyond;
        }
        if rest.len() < scalar.text.len() && filled.clone() + rest != scalar.text {
            *scalar = scalars::string(filled + rest);
        }
    }
}
