//! Validation: the only way to make a [`Rendered`].

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    sync::Arc,
};

use holdfast_manifest::{Diagnostic, Node, Origin, Resolved, Value, check_object, packed::Packed, split_api_version};

use crate::{HOOK_ANNOTATIONS, ObjectId, Reason, Redactor, Refusal, unresolved};

/// Well-formed, distinct objects. There is at least one, unless the Application allows none.
#[derive(Clone, Debug)]
pub struct Rendered {
    objects: Arc<[Object]>,
}

#[derive(Clone, Debug)]
pub struct Object {
    /// With the namespace as it was written, if it was.
    pub id: ObjectId,
    packed: Arc<Packed>,
    redactor: Option<Arc<Redactor>>,
}

impl Object {
    pub fn node(&self) -> Node {
        self.packed.unpack().expect("validation unpacked it before")
    }

    pub fn origin(&self) -> Origin {
        self.packed.origin()
    }

    /// Every key and scalar.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.packed.texts()
    }

    /// Masks the secrets that went into its render, if any did.
    pub fn redactor(&self) -> Option<&Arc<Redactor>> {
        self.redactor.as_ref()
    }
}

impl Rendered {
    pub fn validate(output: &[Arc<Packed>], allow_empty: bool) -> Result<Self, Refusal> {
        let mut unresolved = Vec::new();
        let objects = distinct_objects(output, allow_empty, |node, packed| {
            check_values(node)?;
            unresolved.extend(unresolved::check(node, &packed.text).err());
            identify(node)
        });
        if !unresolved.is_empty() {
            return Err(Reason::UnresolvedSecret.listing(&unresolved));
        }
        Ok(Self { objects: objects?.into() })
    }

    /// For showing only: placeholders and ciphertext may be left in it.
    pub fn preview(output: &[Arc<Packed>], allow_empty: bool) -> Result<Self, Refusal> {
        let objects = distinct_objects(output, allow_empty, |node, _| check_values(node).and_then(|()| identify(node)));
        Ok(Self { objects: objects?.into() })
    }

    /// The same objects, marked as made with secrets.
    pub fn tainted(&self, redactor: &Arc<Redactor>) -> Self {
        Self {
            objects: self
                .objects
                .iter()
                .map(|object| Object { redactor: Some(redactor.clone()), ..object.clone() })
                .collect(),
        }
    }

    /// Joins the renders of several sources. As in Argo CD a later source's object replaces an earlier one's;
    /// those are returned too.
    pub fn merge(mut parts: Vec<Self>) -> (Self, Vec<ObjectId>) {
        if parts.len() == 1 {
            return (parts.remove(0), Vec::new());
        }
        let mut seen = HashSet::new();
        let latest_first = parts.iter().flat_map(Self::objects).rev();
        let (kept, replaced): (Vec<_>, Vec<_>) = latest_first.partition(|object| seen.insert(&object.id));
        (
            Self { objects: kept.into_iter().rev().cloned().collect() },
            replaced.into_iter().map(|object| object.id.clone()).collect(),
        )
    }

    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Whether both hold the same objects, from the same places.
    pub fn same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.objects, &other.objects)
            || self.objects.iter().map(|object| &object.packed).eq(other.objects.iter().map(|object| &object.packed))
    }
}

/// The checks for a stage that another follows. Names may still hold variables.
pub fn check_stage(output: &[Arc<Packed>], allow_empty: bool) -> Result<(), Refusal> {
    let as_written = |node: &Node, _: &Packed| {
        let [api_version, kind, namespace, name] =
            [node.api_version(), node.kind(), node.namespace(), node.name()].map(Option::unwrap_or_default);
        Ok(ObjectId::new(split_api_version(api_version).0, kind, namespace, name))
    };
    distinct_objects(output, allow_empty, as_written).map(drop)
}

fn distinct_objects(
    output: &[Arc<Packed>],
    allow_empty: bool,
    mut identify: impl FnMut(&Node, &Packed) -> Result<ObjectId, Diagnostic>,
) -> Result<Vec<Object>, Refusal> {
    if output.is_empty() && !allow_empty {
        return Err(Reason::EmptyRender.because("the render has no objects"));
    }
    let (mut accepted, mut faults) = (Vec::with_capacity(output.len()), Vec::new());
    let mut reason = Reason::MalformedObject;
    for (at, packed) in output.iter().enumerate() {
        let checked = packed.unpack().and_then(|mut node| {
            if node.as_map().is_none() {
                reason = Reason::NotAnObject;
            }
            name_hook(&mut node, packed)?;
            check_object(&node)?;
            Ok(Object { id: identify(&node, packed)?, packed: packed.clone(), redactor: None })
        });
        match checked.map_err(|fault| fault.or_at(&packed.origin())) {
            Ok(object) => accepted.push(object),
            Err(fault) if fault.origin.file.is_none() => faults.push(format!("object {}: {fault}", at + 1)),
            Err(fault) => faults.push(fault.to_string()),
        }
    }
    if !faults.is_empty() {
        return Err(reason.listing(&faults));
    }
    collapse(accepted, |object| (&object.id, object.origin()), |a, b| a.node() == b.node())
}

/// A hook may have only a `generateName`. Its place in git gives the rest, so that it has an identity to record.
/// Its content would do too, but could hold a secret.
fn name_hook(node: &mut Node, packed: &Packed) -> Result<(), Diagnostic> {
    let prefix = node.at(&["metadata", "generateName"]).and_then(Node::as_str);
    let is_hook = || HOOK_ANNOTATIONS.iter().any(|key| node.annotation(key).is_some());
    if let Some(prefix) = prefix.filter(|_| node.at(&["metadata", "name"]).is_none() && is_hook()) {
        let name = format!(
            "{}{:.5}",
            &prefix[..prefix.floor_char_boundary(58)],
            blake3::hash(packed.origin().to_string().as_bytes()).to_hex()
        );
        node.map_at(&["metadata"])?.insert("name", name);
    }
    Ok(())
}

/// Keeps the first of identical duplicates, and refuses those that differ.
pub fn collapse<T>(
    objects: Vec<T>,
    place: impl Fn(&T) -> (&ObjectId, Origin),
    same: impl Fn(&T, &T) -> bool,
) -> Result<Vec<T>, Refusal> {
    let mut first = HashMap::with_capacity(objects.len());
    let (mut keep, mut conflicts) = (vec![false; objects.len()], Vec::new());
    for (at, object) in objects.iter().enumerate() {
        let (id, origin) = place(object);
        match first.entry(id) {
            Entry::Vacant(slot) => keep[*slot.insert(at)] = true,
            Entry::Occupied(earlier) if same(&objects[*earlier.get()], object) => {}
            Entry::Occupied(earlier) => {
                let earlier = place(&objects[*earlier.get()]).1;
                conflicts.push(format!("{id} is declared twice with different content: at {earlier} and at {origin}"));
            }
        }
    }
    if !conflicts.is_empty() {
        return Err(Reason::ConflictingDuplicates.listing(&conflicts));
    }
    Ok(objects.into_iter().zip(keep).filter_map(|(object, keep)| keep.then_some(object)).collect())
}

/// These four fields become a URL, so they must be able to.
fn identify(object: &Node) -> Result<ObjectId, Diagnostic> {
    let field = |path: &[&str], valid: fn(&str) -> bool| match object.at(path).filter(|field| !field.is_null()) {
        None => Ok(""),
        Some(field) => field.as_str().filter(|text| valid(text)).ok_or_else(|| {
            let found = field.as_str().map_or_else(|| field.type_name().to_owned(), |text| format!("{text:?}"));
            field.error(format!("{found} is not a valid `{}`", path.join(".")))
        }),
    };
    let api_version = field(&["apiVersion"], |text| {
        let (group, version) = split_api_version(text);
        !version.is_empty() && is_label(version) && group.split('.').all(is_label) && !text.starts_with(['/', '.'])
    })?;
    let kind = field(&["kind"], |text| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))?;
    let namespace = field(&["metadata", "namespace"], is_label)?;
    let name = field(&["metadata", "name"], |text| {
        !matches!(text, "." | "..") && !text.contains(|c: char| matches!(c, '/' | '%') || c.is_control())
    })?;
    for key in ["labels", "annotations"] {
        if let Some(marks) = object.at(&["metadata", key]).filter(|marks| marks.as_map().is_none() && !is_blank(marks))
        {
            return Err(marks.error(format!("`metadata.{key}` must be a map, not {}", marks.type_name())));
        }
    }
    Ok(ObjectId::new(split_api_version(api_version).0, kind, namespace, name))
}

fn is_label(text: &str) -> bool {
    text.len() <= 63 && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// The ways in which templates write "none".
fn is_blank(node: &Node) -> bool {
    node.is_null() || node.as_str() == Some("") || node.as_list().is_some_and(<[Node]>::is_empty)
}

/// Refuses what JSON cannot carry.
fn check_values(node: &Node) -> Result<(), Diagnostic> {
    match &node.value {
        Value::List(items) => items.iter().try_for_each(check_values),
        Value::Map(map) => match map.duplicate() {
            Some((_, again)) => {
                Err(node.origin.at_line(again.line).error(format!("the key `{}` appears twice", again.key)))
            }
            None => map.iter().try_for_each(|(_, value)| check_values(value)),
        },
        Value::Scalar(scalar) => match scalar.resolve() {
            Resolved::Float(number) if !number.is_finite() => {
                Err(node.error(format!("Kubernetes has no such number as `{}`; quote it", scalar.text)))
            }
            _ => Ok(()),
        },
    }
}
