use compact_str::ToCompactString;

use crate::{Diagnostic, Map, Origin, Resolved, Scalar};

/// A YAML value and where it was written. A Kubernetes object is a node that holds a map.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Map),
}

/// Origins do not count.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Node {
    pub fn null() -> Self {
        Scalar::plain("null").into()
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// A fault at this node's file and line.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.origin.error(message)
    }

    pub fn as_scalar(&self) -> Option<&Scalar> {
        if let Value::Scalar(scalar) = &self.value { Some(scalar) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        if let Value::List(items) = &self.value { Some(items) } else { None }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut Vec<Node>> {
        if let Value::List(items) = &mut self.value { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = &self.value { Some(map) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Value::Map(map) = &mut self.value { Some(map) } else { None }
    }

    pub fn resolve(&self) -> Option<Resolved<'_>> {
        self.as_scalar().map(Scalar::resolve)
    }

    /// The text, if this means a string: `"3"` does, and `3` does not.
    pub fn as_str(&self) -> Option<&str> {
        if let Resolved::Str(text) = self.resolve()? { Some(text) } else { None }
    }

    pub fn is_null(&self) -> bool {
        self.resolve() == Some(Resolved::Null)
    }

    /// What this is, for messages: "a list", "a number".
    pub fn type_name(&self) -> &'static str {
        match (&self.value, self.resolve()) {
            (Value::List(_), _) => "a list",
            (_, None) => "a map",
            (_, Some(Resolved::Null)) => "null",
            (_, Some(Resolved::Bool(_))) => "a boolean",
            (_, Some(Resolved::Int(_) | Resolved::Float(_))) => "a number",
            (_, Some(Resolved::Str(_))) => "a string",
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.as_map_mut()?.get_mut(key)
    }

    /// The node at the end of a path of keys.
    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The map at the end of a path of keys. Missing and null steps become maps; anything else is a fault.
    pub fn map_at(&mut self, path: &[&str]) -> Result<&mut Map, Diagnostic> {
        if self.is_null() {
            self.value = Value::Map(Map::default());
        }
        let found = self.type_name();
        match (&mut self.value, path) {
            (Value::Map(map), []) => Ok(map),
            (Value::Map(map), [key, rest @ ..]) => map.slot(key).map_at(rest),
            _ => Err(self.origin.error(format!("expected a map, found {found}"))),
        }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { value, origin: Origin::default() }
    }
}

impl From<Scalar> for Node {
    fn from(scalar: Scalar) -> Self {
        Value::Scalar(scalar).into()
    }
}

impl From<Map> for Node {
    fn from(map: Map) -> Self {
        Value::Map(map).into()
    }
}

impl From<Vec<Node>> for Node {
    fn from(items: Vec<Node>) -> Self {
        Value::List(items).into()
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Scalar::string(text).into()
    }
}

impl From<String> for Node {
    fn from(text: String) -> Self {
        Scalar::string(text).into()
    }
}

impl From<i64> for Node {
    fn from(number: i64) -> Self {
        Scalar::plain(number.to_compact_string()).into()
    }
}

impl From<bool> for Node {
    fn from(flag: bool) -> Self {
        Scalar::plain(flag.to_compact_string()).into()
    }
}

impl From<serde_json::Value> for Node {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().map(Node::from).collect::<Vec<_>>().into(),
            Json::Object(map) => map.into_iter().map(|(key, value)| (key, value.into())).collect::<Map>().into(),
            Json::Null | Json::Bool(_) | Json::Number(_) => Scalar::plain(json.to_compact_string()).into(),
        }
    }
}
