use serde::{Serialize, Serializer};

use crate::{Node, Resolved, Value};

/// Writes what Kubernetes would read, with keys in their written order.
impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::List(items) => serializer.collect_seq(items),
            Value::Map(map) => serializer.collect_map(map.iter()),
            Value::Scalar(scalar) => match scalar.resolve() {
                Resolved::Null => serializer.serialize_unit(),
                Resolved::Bool(flag) => serializer.serialize_bool(flag),
                Resolved::Int(number) => serializer.serialize_i64(number),
                Resolved::Float(number) => serializer.serialize_f64(number),
                Resolved::Str(text) => serializer.serialize_str(text),
            },
        }
    }
}
