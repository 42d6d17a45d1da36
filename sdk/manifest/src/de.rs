//! Reads typed values from nodes, so that a wrong or unknown field is reported at its line.

use std::{fmt::Display, slice};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor, value};

use crate::{Diagnostic, Entry, Node, Resolved, Value};

impl Node {
    pub fn deserialize_into<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Diagnostic> {
        T::deserialize(self).map_err(|fault| fault.or_at(&self.origin))
    }
}

impl de::Error for Diagnostic {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }
}

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Diagnostic;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match &self.value {
            Value::List(items) => visitor.visit_seq(Items(items.iter())),
            Value::Map(map) => visitor.visit_map(Entries { rest: map.entries.iter(), current: self }),
            Value::Scalar(scalar) => match scalar.resolve() {
                Resolved::Null => visitor.visit_unit(),
                Resolved::Bool(flag) => visitor.visit_bool(flag),
                Resolved::Int(number) => visitor.visit_i64(number),
                Resolved::Float(number) => visitor.visit_f64(number),
                Resolved::Str(text) => visitor.visit_borrowed_str(text),
            },
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match self.as_scalar().filter(|_| self.as_str().is_none() && !self.is_null()) {
            Some(scalar) => {
                Err(self.error(format!("expected a string, but `{}` is {}; quote it", scalar.text, self.type_name())))
            }
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        self.deserialize_str(visitor)
    }

    // As in Go, a key with no value stands for an empty list or map.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.is_null() { visitor.visit_seq(Items([].iter())) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match &self.value {
            // Serde would fill a struct from a list, by position.
            Value::List(_) => Err(de::Error::invalid_type(de::Unexpected::Seq, &"a map")),
            _ if self.is_null() => visitor.visit_map(Entries { rest: [].iter(), current: self }),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Diagnostic> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Diagnostic> {
        match self.as_str() {
            Some(variant) => visitor.visit_enum(value::BorrowedStrDeserializer::new(variant)),
            None => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf
        unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'de>(slice::Iter<'de, Node>);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Diagnostic;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Diagnostic> {
        self.0.next().map(|item| seed.deserialize(item).map_err(|fault| fault.or_at(&item.origin))).transpose()
    }
}

struct Entries<'de> {
    rest: slice::Iter<'de, Entry>,
    current: &'de Node,
}

impl<'de> de::MapAccess<'de> for Entries<'de> {
    type Error = Diagnostic;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Diagnostic> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.current = &entry.value;
        seed.deserialize(value::BorrowedStrDeserializer::new(&entry.key))
            .map(Some)
            .map_err(|fault: Diagnostic| fault.or_at(&entry.value.origin.at_line(entry.line)))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Diagnostic> {
        seed.deserialize(self.current).map_err(|fault| fault.or_at(&self.current.origin))
    }
}
