use std::{any::Any, borrow::Cow, fmt::Debug, ops::Deref, rc::Rc};

use crate::{Map, MapKind, Result, format};

/// How deep a value may nest. It is also what ends the walk of a map that contains itself.
pub const MAX_NESTING: usize = 200;

#[derive(Clone, Debug, Default)]
pub enum Value {
    /// A nil in a map or list, or a key that is not there. Asking for a field of it is an error.
    #[default]
    Nil,
    /// What a pipeline makes of a nil. Its fields are missing too.
    Missing,
    Bool(bool),
    Int(i64, IntKind),
    Float(f64),
    Str(Rc<str>),
    List(List),
    Map(Map),
    Object(Rc<dyn Object>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntKind {
    Int,
    Int64,
    Uint64,
    Uint8,
}

/// A Go slice. No template function changes one.
#[derive(Clone, Debug, Default)]
pub struct List {
    items: Rc<[Value]>,
    pub kind: ListKind,
    /// Empty, and `null` in JSON.
    pub is_nil: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ListKind {
    #[default]
    Any,
    Strings,
    Ints,
    Lists,
    /// Helm's named list of API versions, which has a method.
    VersionSet,
}

/// A value of any other Go type. Its members come from the [`Library`](crate::Library).
pub trait Object: Any + Debug {
    fn type_name(&self) -> &'static str;

    /// Its `reflect.Kind`.
    fn kind(&self) -> &'static str {
        if self.type_name().starts_with('*') { "ptr" } else { "struct" }
    }

    /// As `%v` prints it.
    fn display(&self) -> String;

    /// What JSON has in its place.
    fn data(&self) -> Value;

    fn is_empty(&self) -> bool {
        false
    }

    /// Its content, if it is a `[]byte`.
    fn as_bytes(&self) -> Option<&[u8]> {
        None
    }

    /// Its value, if it is a named integer.
    fn as_int(&self) -> Option<i64> {
        None
    }
}

impl dyn Object {
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

impl List {
    pub fn new(kind: ListKind, items: impl IntoIterator<Item = Value>) -> Self {
        Self { items: items.into_iter().collect(), kind, is_nil: false }
    }

    /// For Go code that appends to a slice which it never made.
    pub fn nil_if_empty(self) -> Self {
        Self { is_nil: self.is_empty(), ..self }
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items
    }
}

impl Value {
    pub fn int(number: i64) -> Self {
        Self::Int(number, IntKind::Int)
    }

    pub fn int64(number: i64) -> Self {
        Self::Int(number, IntKind::Int64)
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        List::new(ListKind::Any, items).into()
    }

    pub fn strings<S: Into<Value>>(items: impl IntoIterator<Item = S>) -> Self {
        List::new(ListKind::Strings, items.into_iter().map(Into::into)).into()
    }

    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil | Self::Missing)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    pub fn downcast<T: Object>(&self) -> Option<&T> {
        if let Self::Object(object) = self { object.downcast() } else { None }
    }

    /// Whether `if` takes its branch.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil | Self::Missing => false,
            Self::Bool(flag) => *flag,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Object(object) => !object.is_empty(),
        }
    }

    /// As `%v` prints it.
    pub fn display(&self) -> Cow<'_, str> {
        match self {
            Self::Str(text) => Cow::Borrowed(text),
            _ => {
                let mut out = String::new();
                format::display(self, &mut out);
                out.into()
            }
        }
    }

    /// As `%T` prints it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil | Self::Missing => "<nil>",
            Self::List(list) => match list.kind {
                ListKind::Any => "[]interface {}",
                ListKind::Strings => "[]string",
                ListKind::Ints => "[]int",
                ListKind::Lists => "[][]interface {}",
                ListKind::VersionSet => "common.VersionSet",
            },
            Self::Map(map) => match map.kind {
                MapKind::Any | MapKind::Fields => "map[string]interface {}",
                MapKind::Values => "common.Values",
                MapKind::Strings | MapKind::NilStrings => "map[string]string",
            },
            Self::Object(object) => object.type_name(),
            _ => self.kind(),
        }
    }

    /// Its `reflect.Kind`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil | Self::Missing => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, IntKind::Int) => "int",
            Self::Int(_, IntKind::Int64) => "int64",
            Self::Int(_, IntKind::Uint64) => "uint64",
            Self::Int(_, IntKind::Uint8) => "uint8",
            Self::Float(_) => "float64",
            Self::Str(_) => "string",
            Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Object(object) => object.kind(),
        }
    }

    /// As `reflect.DeepEqual`: the types must be the same too.
    pub fn deep_equals(&self, other: &Self) -> bool {
        self.equals_within(other, MAX_NESTING)
    }

    fn equals_within(&self, other: &Self, depth: usize) -> bool {
        let same = |a: &Self, b: &Self| depth > 0 && a.equals_within(b, depth - 1);
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a, a_kind), Self::Int(b, b_kind)) => a == b && a_kind == b_kind,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::List(a), Self::List(b)) => {
                (a.kind, a.is_nil, a.len()) == (b.kind, b.is_nil, b.len())
                    && (Rc::ptr_eq(&a.items, &b.items) || a.iter().zip(b.iter()).all(|(a, b)| same(a, b)))
            }
            (Self::Map(a), Self::Map(b)) => {
                (a.kind, a.len()) == (b.kind, b.len())
                    && (a.is(b)
                        || a.entries().iter().zip(b.entries().iter()).all(|(a, b)| a.0 == b.0 && same(&a.1, &b.1)))
            }
            (Self::Object(a), Self::Object(b)) => a.type_name() == b.type_name() && a.display() == b.display(),
            _ => self.is_nil() && other.is_nil(),
        }
    }

    /// A copy that shares no map with this value. `count` grows by the number of values visited.
    pub fn deep_copy(&self, count: &mut usize) -> Result<Self> {
        self.copy_within(MAX_NESTING, count)
    }

    fn copy_within(&self, depth: usize, count: &mut usize) -> Result<Self> {
        *count += 1;
        Ok(match self {
            Self::List(_) | Self::Map(_) if depth == 0 || *count > crate::MAX_ITEMS * 4 => return Err(too_large()),
            Self::Map(map) => map.map_values(|value| value.copy_within(depth - 1, count))?.into(),
            Self::List(list) if list.iter().any(|item| matches!(item, Self::Map(_) | Self::List(_))) => {
                let items = list.iter().map(|item| item.copy_within(depth - 1, count)).collect::<Result<Vec<_>>>()?;
                List::new(list.kind, items).into()
            }
            _ => self.clone(),
        })
    }

    /// Roughly the steps that it took to make this, if nothing else holds it.
    pub(crate) fn cost(&self) -> usize {
        match self {
            Self::Str(text) if Rc::strong_count(text) == 1 => text.len() / 32,
            Self::List(list) if Rc::strong_count(&list.items) == 1 => list.len() / 2,
            Self::Map(map) if map.is_new() => map.len(),
            _ => 0,
        }
    }
}

pub(crate) fn too_large() -> crate::Error {
    format!("the value contains itself, nests more than {MAX_NESTING} deep or is too large").into()
}

macro_rules! conversions {
    ($($variant:ident($source:ty)),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

conversions!(Bool(bool), Float(f64), Str(&str), Str(String), Str(Cow<'_, str>), Str(Rc<str>), List(List), Map(Map));
