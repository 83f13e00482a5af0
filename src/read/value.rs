//! A field's value, and the step that decodes one.

use super::layout::{Op, Slot};
use super::text::{self, Stored};
use super::{Array, Chunk, Class, Method, Object, Stack, Text, Thread, cursor};
use crate::limits::read::MAX_NESTING;
use std::borrow::Cow;
use std::hint::cold_path;
use std::mem;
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

    /// The string, cut to [`MAX_NAME_BYTES`](crate::limits::read::MAX_NAME_BYTES). Whatever keeps a
    /// copy takes it from here, for any number of keys may lead to one long string.
    #[inline]
    pub(crate) fn as_name(self) -> Option<Cow<'a, str>> {
        if let Self::String(text) = self { Some(text.cut().to_str()) } else { None }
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

/// Where a value lies, once keys and simple types have been followed.
type Target<'a> = (Slot, &'a [u8], Option<u64>);

// All that makes a `Value` is inlined, and nothing that is called returns one. A caller's `match`
// on the value then fuses with the one on the op, and the value never passes through memory.
// Builds without optimisation would pay for that with very large stack frames.
impl Chunk {
    /// Takes one value off `bytes`. If they hold none, that is reported and no bytes are left.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn take_or_report<'a>(&'a self, slot: &Slot, bytes: &mut &'a [u8]) -> Value<'a> {
        match self.take(slot, bytes) {
            Some(value) => value,
            None => {
                cold_path();
                *bytes = &bytes[..0];
                self.undecodable(bytes);
                Value::Null
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take<'a>(&'a self, slot: &Slot, bytes: &mut &'a [u8]) -> Option<Value<'a>> {
        let (slot, start, key) = match slot.op {
            Op::Key => {
                let key = cursor::number(bytes)?;
                let Some(entry) = self.entry_bytes(slot.target, key) else {
                    return Some(Value::Null);
                };
                match self.types.layouts.get(slot.target as usize) {
                    Some(layout) if slot.value == Op::Struct && !layout.simple => {
                        return Some(Value::Object(Object::new(self, layout, entry, Some(key))));
                    }
                    _ => (slot.with(slot.value), entry, Some(key)),
                }
            }
            Op::Struct => (*slot, mem::replace(bytes, self.types.after(*slot, bytes)?), None),
            _ => return self.take_in_place(slot, bytes, None),
        };
        Some(self.value_of((slot, start, key)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn value_of<'a>(&'a self, target: Target<'a>) -> Value<'a> {
        let Some((slot, mut bytes, key)) = self.follow(target) else { return Value::Null };
        self.take_in_place(&slot, &mut bytes, key).unwrap_or(Value::Null)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_in_place<'a>(
        &'a self,
        slot: &Slot,
        bytes: &mut &'a [u8],
        key: Option<u64>,
    ) -> Option<Value<'a>> {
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
            Op::Span => Value::Duration(self.nanoseconds(slot, cursor::number(bytes)?)),
            Op::Stamp => Value::Timestamp(self.nanoseconds(slot, cursor::number(bytes)?)),
            Op::String => match text::take(bytes)? {
                Stored::Inline(text) => Value::String(text),
                Stored::Pooled(key) => match self.pooled_string(key) {
                    Some(text) => Value::String(text),
                    None => Value::Null,
                },
                Stored::Null => Value::Null,
            },
            Op::Struct => Value::Object(Object::new(
                self,
                self.types.layouts.get(slot.target as usize)?,
                bytes,
                key,
            )),
            Op::Array => {
                let mut elements = *bytes;
                if !slot.last {
                    *bytes = self.types.after(*slot, bytes)?;
                }
                let len = cursor::count(&mut elements)?;
                Value::Array(Array::new(self, slot.with(slot.element), elements, len))
            }
            Op::Key | Op::Invalid => return None,
        })
    }

    #[inline]
    fn nanoseconds(&self, slot: &Slot, raw: u64) -> i64 {
        let count = (raw as i64) << slot.narrow >> slot.narrow;
        match slot.scale {
            0 if slot.op == Op::Span => self.span_ns(count),
            0 => self.unix_ns(count),
            scale => count.saturating_mul(scale.into()),
        }
    }

    #[inline(always)]
    fn pooled_string(&self, key: u64) -> Option<Text<'_>> {
        match text::take(&mut self.entry_bytes(self.types.string?, key)?)? {
            Stored::Inline(text) => Some(text),
            Stored::Null | Stored::Pooled(_) => None,
        }
    }

    /// Follows simple types to the value that they stand for. One that stands for itself has none.
    #[inline(never)]
    fn follow<'a>(&'a self, (mut slot, mut bytes, mut key): Target<'a>) -> Option<Target<'a>> {
        for _ in 0..MAX_NESTING {
            match (slot.op, self.types.layouts.get(slot.target as usize)?) {
                (Op::Struct, layout) if layout.simple => (slot, key) = (layout.slots[0], None),
                (Op::Key, _) => {
                    key = cursor::number(&mut bytes);
                    (slot, bytes) = (slot.with(slot.value), self.entry_bytes(slot.target, key?)?);
                }
                _ => return Some((slot, bytes, key)),
            }
        }
        None
    }
}
