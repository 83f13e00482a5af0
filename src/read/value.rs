//! A field's value, and the step that decodes one.

use super::layout::{Op, Slot};
use super::limits::MAX_NESTING;
use super::text::{self, Stored};
use super::{Array, Chunk, Class, Method, Object, Stack, Text, Thread, cursor};
use std::borrow::Cow;
use std::time::Duration;

/// The value of a field. Pool references are resolved, and a simple type is its only field.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A null string, a key that no pool holds, a field that is not there, or damage.
    Null,
    /// A `boolean`.
    Bool(bool),
    /// A signed integer of any width.
    Int(i64),
    /// An integer that is marked as unsigned.
    Unsigned(u64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// A `char`, which is one UTF-16 unit.
    Char(u16),
    /// Nanoseconds. `i64::MIN` means "not available" and `i64::MAX` "forever".
    Duration(i64),
    /// Nanoseconds since the Unix epoch. `i64::MIN` means "not available".
    Timestamp(i64),
    /// A string.
    String(Text<'a>),
    /// A struct, inline or from a pool.
    Object(Object<'a>),
    /// An array.
    Array(Array<'a>),
}

impl<'a> Value<'a> {
    /// Whether this is [`Value::Null`].
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    /// The boolean.
    pub fn as_bool(self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(value) } else { None }
    }

    /// The integer, if it fits.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(value),
            Self::Unsigned(value) => value.try_into().ok(),
            _ => None,
        }
    }

    /// The integer, if it is not negative.
    #[inline]
    pub fn as_u64(self) -> Option<u64> {
        match self {
            Self::Int(value) => value.try_into().ok(),
            Self::Unsigned(value) => Some(value),
            _ => None,
        }
    }

    /// Any number.
    pub fn as_f64(self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(value as f64),
            Self::Unsigned(value) => Some(value as f64),
            Self::Float(value) => Some(value.into()),
            Self::Double(value) => Some(value),
            _ => None,
        }
    }

    /// The timespan in nanoseconds, if it is available.
    #[inline]
    pub fn as_duration_ns(self) -> Option<i64> {
        match self {
            Self::Duration(ns) if ns != i64::MIN => Some(ns),
            _ => None,
        }
    }

    /// The timespan, if it is available and not negative.
    pub fn as_duration(self) -> Option<Duration> {
        Some(Duration::from_nanos(self.as_duration_ns()?.try_into().ok()?))
    }

    /// The timestamp in nanoseconds since the Unix epoch, if it is available.
    #[inline]
    pub fn as_unix_ns(self) -> Option<i64> {
        match self {
            Self::Timestamp(ns) if ns != i64::MIN => Some(ns),
            _ => None,
        }
    }

    /// The string.
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        if let Self::String(text) = self { Some(text.to_str()) } else { None }
    }

    /// The struct.
    #[inline]
    pub fn as_object(self) -> Option<Object<'a>> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The array.
    #[inline]
    pub fn as_array(self) -> Option<Array<'a>> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// The field of a struct, or null: `event.get("heapSpace").get("committedSize")`.
    pub fn get(self, name: &str) -> Self {
        self.as_object().map_or(Self::Null, |object| object.get(name))
    }

    /// The struct, read as a thread.
    pub fn as_thread(self) -> Option<Thread<'a>> {
        self.as_object().map(Thread)
    }

    /// The struct, read as a stack trace.
    pub fn as_stack(self) -> Option<Stack<'a>> {
        self.as_object().map(Stack)
    }

    /// The struct, read as a method.
    pub fn as_method(self) -> Option<Method<'a>> {
        self.as_object().map(Method)
    }

    /// The struct, read as a class.
    pub fn as_class(self) -> Option<Class<'a>> {
        self.as_object().map(Class)
    }
}

impl Chunk {
    /// Takes one value off `bytes`, or returns `None` if they do not hold one.
    #[inline(always)]
    pub(super) fn take<'a>(&'a self, slot: Slot, bytes: &mut &'a [u8]) -> Option<Value<'a>> {
        Some(match slot.op {
            Op::Bool => Value::Bool(cursor::fixed(bytes)? != [0]),
            Op::Byte => Value::Int(i8::from_be_bytes(cursor::fixed(bytes)?).into()),
            Op::UnsignedByte => Value::Unsigned(u8::from_be_bytes(cursor::fixed(bytes)?).into()),
            Op::Float => Value::Float(f32::from_be_bytes(cursor::fixed(bytes)?)),
            Op::Double => Value::Double(f64::from_be_bytes(cursor::fixed(bytes)?)),
            Op::Char => Value::Char(cursor::number(bytes)? as u16),
            Op::Short => Value::Int((cursor::number(bytes)? as i16).into()),
            Op::UnsignedShort => Value::Unsigned((cursor::number(bytes)? as u16).into()),
            Op::Int => Value::Int((cursor::number(bytes)? as i32).into()),
            Op::UnsignedInt => Value::Unsigned((cursor::number(bytes)? as u32).into()),
            Op::Long => Value::Int(cursor::number(bytes)? as i64),
            Op::UnsignedLong => Value::Unsigned(cursor::number(bytes)?),
            Op::TickSpan => Value::Duration(self.span_ns(cursor::number(bytes)? as i64)),
            Op::TickStamp => Value::Timestamp(self.unix_ns(cursor::number(bytes)? as i64)),
            Op::Span | Op::Stamp => self.time(slot, cursor::number(bytes)?),
            Op::String => match text::take(bytes)? {
                Stored::Inline(text) => Value::String(text),
                Stored::Pooled(key) => self.pooled_string(key).map_or(Value::Null, Value::String),
                Stored::Null => Value::Null,
            },
            Op::Key => self.resolve(slot, cursor::number(bytes)?),
            Op::Struct | Op::Array => {
                // A copy, so that the caller's `bytes` can stay in registers.
                let mut rest = *bytes;
                let value = self.compound(slot, &mut rest)?;
                *bytes = rest;
                value
            }
            Op::Invalid => return None,
        })
    }

    fn time(&self, slot: Slot, raw: u64) -> Value<'_> {
        let count = (raw as i64) << slot.narrow >> slot.narrow;
        let ns = match slot.scale {
            0 if slot.op == Op::Span => self.span_ns(count),
            0 => self.unix_ns(count),
            scale => count.saturating_mul(scale.into()),
        };
        if slot.op == Op::Span { Value::Duration(ns) } else { Value::Timestamp(ns) }
    }

    fn compound<'a>(&'a self, slot: Slot, bytes: &mut &'a [u8]) -> Option<Value<'a>> {
        let mut start = *bytes;
        self.types.skip(slot, bytes)?;
        if slot.op == Op::Struct {
            return Some(self.unwrap(slot, start, None));
        }
        let len = cursor::count(&mut start)?;
        Some(Value::Array(Array::new(self, slot.with(slot.element), start, len)))
    }

    #[inline(always)]
    fn pooled_string(&self, key: u64) -> Option<Text<'_>> {
        match text::take(&mut self.entry_bytes(self.types.string?, key)?)? {
            Stored::Inline(text) => Some(text),
            Stored::Null | Stored::Pooled(_) => None,
        }
    }

    /// The value of the entry `key` in the pool of the slot's type.
    #[inline(always)]
    pub(super) fn resolve(&self, slot: Slot, key: u64) -> Value<'_> {
        let Some(bytes) = self.entry_bytes(slot.target, key) else { return Value::Null };
        let layout = &self.types.layouts[slot.target as usize];
        if slot.value == Op::Struct && !layout.simple {
            return Value::Object(Object::new(self, layout, bytes, Some(key)));
        }
        self.unwrap(slot.with(slot.value), bytes, Some(key))
    }

    /// Follows simple types to the value that they stand for. One that stands for itself is null.
    fn unwrap<'a>(
        &'a self,
        mut slot: Slot,
        mut bytes: &'a [u8],
        mut key: Option<u64>,
    ) -> Value<'a> {
        for _ in 0..MAX_NESTING {
            match slot.op {
                Op::Struct => {
                    let layout = &self.types.layouts[slot.target as usize];
                    if !layout.simple {
                        return Value::Object(Object::new(self, layout, bytes, key));
                    }
                    (slot, key) = (layout.slots[0], None);
                }
                Op::Key => {
                    key = cursor::number(&mut bytes);
                    let Some(entry) = key.and_then(|key| self.entry_bytes(slot.target, key)) else {
                        break;
                    };
                    (slot, bytes) = (slot.with(slot.value), entry);
                }
                _ => return self.take(slot, &mut bytes).unwrap_or(Value::Null),
            }
        }
        Value::Null
    }
}
