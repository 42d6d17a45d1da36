//! Makes the fields that name an object follow it when it is renamed.

use std::collections::{BTreeMap, HashMap};

use holdfast_sdk::{Node, Text, Value};

use crate::{
    Result,
    config::{Config, Reference},
    field_spec::{self, Create},
    fields::wrong_type,
    id::Gvk,
    resource::Resource,
    resources::{Resources, Slot},
    scalars::{self, raw, text_at},
};

pub fn follow(resources: &mut Resources, config: &Config) -> Result<()> {
    let references = config.references();
    let by_original_scope = by_original_scope(resources);
    let mut by_kind: BTreeMap<Gvk, Vec<&Reference>> = BTreeMap::new();
    for slot in resources.all() {
        let resource = &resources[slot];
        let gvk = Gvk { kind: resource.original().kind.into(), ..resource.id.gvk.clone() };
        let own = by_kind
            .entry(gvk)
            .or_insert_with_key(|gvk| references.iter().filter(|reference| reference.field.gvk.selects(gvk)).collect());
        if own.is_empty() {
            continue;
        }
        resources.edit_among(slot, |object, resources| {
            let referrer = Referrer::new(object, &resources[slot], resources, &by_original_scope)?;
            own.iter().try_for_each(|reference| {
                let update = &mut |field: &mut Node| referrer.update(field, reference);
                field_spec::visit(object, &reference.field.path, Create::Nothing, update)
            })
        })?;
    }
    Ok(())
}

/// For each namespace that objects started in, one of them for each namespace that they are in now.
fn by_original_scope(resources: &Resources) -> HashMap<Text, Vec<Slot>> {
    let moves: BTreeMap<_, _> = resources
        .iter()
        .filter(|(_, resource)| !resource.id.cluster_scoped)
        .map(|(slot, resource)| ((resource.original().scope, resource.id.namespace.as_str()), slot))
        .collect();
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    moves.into_iter().for_each(|((scope, _), slot)| index.entry(scope.into()).or_default().push(slot));
    index
}

struct Referrer<'a> {
    this: &'a Resource,
    resources: &'a Resources<'a>,
    by_original_scope: &'a HashMap<Text, Vec<Slot>>,
    /// A RoleBinding also sees into the namespaces of its service accounts.
    subject_namespaces: Vec<Text>,
    role: Option<Gvk>,
}

impl<'a> Referrer<'a> {
    fn new(
        object: &Node,
        this: &'a Resource,
        resources: &'a Resources<'a>,
        by_original_scope: &'a HashMap<Text, Vec<Slot>>,
    ) -> Result<Self> {
        let subjects = object.get("subjects").filter(|_| this.id.gvk.kind == "RoleBinding").and_then(Node::as_list);
        let mut placed = subjects.into_iter().flatten().filter(|subject| subject.get("namespace").is_some());
        if let Some(kind) = placed.find_map(|subject| subject.get("kind").filter(|kind| kind.is_null())) {
            return Err(wrong_type(kind, "a kind"));
        }
        let accounts = subjects.into_iter().flatten().filter(|subject| subject.kind() == Some("ServiceAccount"));
        let namespaces = accounts.filter_map(|account| account.get("namespace")).map(|namespace| {
            if namespace.is_null() { Err(wrong_type(namespace, "a namespace")) } else { Ok(raw(namespace).into()) }
        });
        let role = object.at(&["roleRef", "apiGroup"]).zip(object.at(&["roleRef", "kind"]));
        let role = role.map(|(group, kind)| Gvk { group: raw(group).into(), kind: raw(kind).into(), ..Gvk::default() });
        Ok(Self { this, resources, by_original_scope, subject_namespaces: namespaces.collect::<Result<_>>()?, role })
    }

    fn update(&self, field: &mut Node, reference: &Reference) -> Result<()> {
        match &mut field.value {
            Value::List(items) => items.iter_mut().try_for_each(|item| self.update_one(item, reference)),
            _ => self.update_one(field, reference),
        }
    }

    /// A reference is a name, or a map with a name and perhaps a namespace.
    fn update_one(&self, field: &mut Node, reference: &Reference) -> Result<()> {
        match &field.value {
            Value::List(_) => return Err(wrong_type(field, "a name")),
            Value::Scalar(_) if field.is_null() => {}
            Value::Scalar(scalar) => {
                if let Some(target) = self.find(field, &scalar.text, reference)? {
                    scalars::scalar_mut(field)?.text = target.id.name.clone();
                }
            }
            Value::Map(map) => {
                let name = map.get("name").ok_or_else(|| field.error("the reference has no `name`"))?;
                if let Some(target) = self.find(field, raw(name), reference)? {
                    let map = field.map_at(&[])?;
                    scalars::set_string(map.slot("name"), &target.id.name)?;
                    if !target.id.namespace.is_empty() {
                        scalars::set_string(map.slot("namespace"), &target.id.namespace)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn find(&self, field: &Node, name: &str, reference: &Reference) -> Result<Option<&'a Resource>> {
        let was = |other: &Resource, gvk: &Gvk| other.former().any(|alias| gvk.selects_as(&other.id.gvk, alias.kind));
        let role = self.role.as_ref().filter(|_| reference.field.path.ends_with("roleRef/name"));
        let mut candidates: Vec<_> = (self.resources.named(name).map(|(_, other)| other))
            .filter(|other| self.may_refer_to(other) && other.former().any(|alias| alias.name == name))
            .filter(|other| was(other, &reference.target) && role.is_none_or(|role| was(other, role)))
            .collect();

        if field.get("namespace").is_some() && !candidates.is_empty() {
            // It means where the target started if any object started there, and else where the target is now.
            let namespace = text_at(field, &["namespace"]);
            let mut started_there = self.by_original_scope.get(namespace).into_iter().flatten();
            let is_original = started_there.any(|&slot| self.sees(&self.resources[slot]));
            candidates.retain(|other| namespace == if is_original { other.original().scope } else { other.id.scope() });
        }
        // Of several, take the one that came through the same overlays as the referrer.
        for none_matches_all in [true, false] {
            if candidates.len() > 1 {
                candidates.retain(|other| self.shares_affixes(other, none_matches_all));
            }
        }
        let Some((first, others)) = candidates.split_first() else { return Ok(None) };
        let differs = |other: &&&Resource| {
            other.id.name != first.id.name || (field.as_map().is_some() && other.id.namespace != first.id.namespace)
        };
        match others.iter().find(differs) {
            Some(second) => Err(field.error(format!("`{name}` is ambiguous: it may be {} or {}", first.id, second.id))),
            None => Ok(Some(first)),
        }
    }

    fn is_near(&self, other: &Resource) -> bool {
        self.this.id.cluster_scoped || other.id.cluster_scoped || self.this.id.scope() == other.id.scope()
    }

    fn sees(&self, other: &Resource) -> bool {
        self.is_near(other) || self.subject_namespaces.contains(&other.id.namespace)
    }

    fn may_refer_to(&self, other: &Resource) -> bool {
        if other.id.gvk.kind == "ServiceAccount" { self.sees(other) } else { self.is_near(other) }
    }

    fn shares_affixes(&self, other: &Resource, none_matches_all: bool) -> bool {
        let end_alike = |ours: &[Text], theirs: &[Text]| match (ours.is_empty(), theirs.is_empty()) {
            (true, false) | (false, true) => none_matches_all,
            _ => ours.ends_with(theirs) || theirs.ends_with(ours),
        };
        let (ours, theirs) = (&self.this.history, &other.history);
        end_alike(&ours.prefixes, &theirs.prefixes) && end_alike(&ours.suffixes, &theirs.suffixes)
    }
}
