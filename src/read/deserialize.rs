//! Events into a user's types, through serde.

use super::{Error, ErrorKind, Event, Object, Value};
use crate::limits::read::{MAX_DESERIALIZE_DEPTH, MAX_EXPANDED_BYTES};
use serde::de::value::{Error as Failure, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, Visitor};
use std::borrow::Cow;
use std::cell::Cell;

impl<'a> Event<'a> {
    /// Fills a type of yours from the fields of the same names. Others are passed over.
    ///
    /// A timespan fills a `Duration`, a timestamp a `SystemTime`, and either an integer with
    /// nanoseconds. Null, and a time that is not available, fill `None`. A string fills an enum.
    ///
    /// ```
    /// # use vmrec::{events::GcPause, read::Reader, write::{At, ChunkWriter}};
    /// # let mut writer = ChunkWriter::new(Vec::new(), 0);
    /// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
    /// # let chunk = Reader::from_bytes(writer.finish()?.into_inner()).next().unwrap()?;
    /// # let event = chunk.events().next().unwrap();
    /// #[derive(serde::Deserialize)]
    /// #[serde(rename_all = "camelCase")]
    /// struct Pause {
    ///     duration: std::time::Duration,
    ///     gc_id: u32,
    ///     name: String,
    /// }
    ///
    /// let pause: Pause = event.deserialize()?;
    /// assert_eq!((pause.duration.as_millis(), pause.gc_id, &*pause.name), (7, 4, "mark"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn deserialize<T: de::Deserialize<'a>>(&self) -> Result<T, Error> {
        let budget = Cell::new(MAX_EXPANDED_BYTES);
        let root = Node { value: Value::Object(**self), depth: 0, budget: &budget };
        T::deserialize(root).map_err(|failure| {
            let kind = if budget.get() == 0 { ErrorKind::Limit } else { ErrorKind::Mismatch };
            self.error(kind, failure)
        })
    }
}

#[derive(Clone, Copy)]
struct Node<'a, 'b> {
    value: Value<'a>,
    depth: usize,
    budget: &'b Cell<usize>,
}

impl<'a> Node<'a, '_> {
    fn child(self, value: Value<'a>) -> Self {
        Self { value, depth: self.depth + 1, ..self }
    }

    /// Pool entries may refer to each other in cycles, or so that they double at each step.
    fn spend(self, bytes: usize) -> Result<(), Failure> {
        let left = self.budget.get().saturating_sub(bytes);
        self.budget.set(if self.depth > MAX_DESERIALIZE_DEPTH { 0 } else { left });
        match self.budget.get() {
            0 => Err(Failure::custom("it expands past the limit on depth or size")),
            _ => Ok(()),
        }
    }

    fn visit_fields<V: Visitor<'a>>(
        self,
        object: Object<'a>,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        visitor.visit_map(Map { parent: self, fields: object.fields(), pending: ("", Value::Null) })
    }
}

impl<'a> Deserializer<'a> for Node<'a, '_> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Failure> {
        self.spend(size_of::<Value>())?;
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Int(value) | Value::Duration(value) | Value::Timestamp(value) => {
                visitor.visit_i64(value)
            }
            Value::Unsigned(value) => visitor.visit_u64(value),
            Value::Float(value) => visitor.visit_f32(value),
            Value::Double(value) => visitor.visit_f64(value),
            Value::Char(unit) => visitor
                .visit_char(char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER)),
            Value::String(text) => {
                let text = text.to_str();
                self.spend(text.len())?;
                match text {
                    Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
                    Cow::Owned(text) => visitor.visit_string(text),
                }
            }
            Value::Object(object) => self.visit_fields(object, visitor),
            Value::Array(array) => {
                SeqDeserializer::new(array.iter().map(|value| self.child(value)))
                    .deserialize_any(visitor)
            }
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.value {
            Value::Null | Value::Duration(i64::MIN) | Value::Timestamp(i64::MIN) => {
                visitor.visit_none()
            }
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        match (name, self.value) {
            ("Duration", Value::Duration(ns @ 0..))
            | ("SystemTime", Value::Timestamp(ns @ 0..)) => {
                let parts = [ns / 1_000_000_000, ns % 1_000_000_000];
                SeqDeserializer::new(parts.into_iter()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        match self.value.as_str() {
            Some(name) => visitor.visit_enum(name.into_deserializer()),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map identifier
    }
}

impl<'a> IntoDeserializer<'a, Failure> for Node<'a, '_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Map<'a, 'b> {
    parent: Node<'a, 'b>,
    fields: super::Fields<'a>,
    pending: (&'a str, Value<'a>),
}

impl<'a> de::MapAccess<'a> for Map<'a, '_> {
    type Error = Failure;

    fn next_key_seed<K: DeserializeSeed<'a>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Failure> {
        let Some((field, value)) = self.fields.next() else { return Ok(None) };
        self.pending = (&field.name, value);
        self.parent.spend(field.name.len())?;
        seed.deserialize(de::value::BorrowedStrDeserializer::new(&field.name)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Result<V::Value, Failure> {
        let (name, value) = self.pending;
        seed.deserialize(self.parent.child(value)).map_err(|failure| {
            match self.parent.budget.get() {
                0 => failure,
                _ => Failure::custom(format_args!("`{name}`: {failure}")),
            }
        })
    }
}
