//! Values for event types that are declared at run time.

use super::encode::{Encode, Nullable};
use super::{Class, Latin1, Method, Record, Stack, Symbol, Thread, Utf16};
use crate::schema::{DefError, EventDef, FieldDef, FieldType};
use std::time::{Duration, SystemTime};

/// The value of one field of a type that is declared at run time. Most come from `.into()`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is for the field type of its name")]
pub enum Value<'a> {
    /// For an optional field.
    Null,
    Bool(bool),
    /// For any type of integer that it fits, or a `char`.
    Int(i128),
    /// For `f32` or `f64`.
    Float(f64),
    Str(&'a str),
    Utf16(Utf16<'a>),
    Latin1(Latin1<'a>),
    Symbol(&'a Symbol),
    Duration(Duration),
    Timestamp(SystemTime),
    Thread(&'a Thread),
    Stack(&'a Stack),
    Method(&'a Method),
    Class(&'a Class),
    /// A struct's fields, or an array's elements.
    List(&'a [Value<'a>]),
}

macro_rules! conversions {
    ($($variant:ident: $($ty:ty),*;)*) => {$($(
        impl<'a> From<$ty> for Value<'a> {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

conversions! {
    Bool: bool;
    Int: i8, u8, i16, u16, i32, u32, i64, u64;
    Float: f32, f64;
    Str: &'a str;
    Utf16: Utf16<'a>;
    Latin1: Latin1<'a>;
    Symbol: &'a Symbol;
    Duration: Duration;
    Timestamp: SystemTime;
    Thread: &'a Thread;
    Stack: &'a Stack;
    Method: &'a Method;
    Class: &'a Class;
    List: &'a [Value<'a>];
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// Is shown each value in its encoded order.
pub(crate) trait Visit {
    fn value(&mut self, value: impl Encode);
}

/// Values that match their fields.
pub(crate) struct Checked<'a> {
    fields: &'a [FieldDef],
    values: &'a [Value<'a>],
    measure: Measure,
}

#[derive(Default)]
struct Measure {
    bound: usize,
    has_entries: bool,
}

impl Visit for Measure {
    fn value(&mut self, value: impl Encode) {
        self.bound = self.bound.saturating_add(value.bound());
        self.has_entries |= !value.entries(&mut |_| false);
    }
}

impl<'a> Checked<'a> {
    /// An event of the type `def`, unless the values do not match its fields.
    pub(crate) fn record(
        def: &'a EventDef,
        stack: Option<&'a Stack>,
        values: &'a [Value<'a>],
    ) -> Result<Record<'a, Self>, DefError> {
        if values.len() != def.fields.len() {
            let message =
                format!("it has {} fields but was given {} values", def.fields.len(), values.len());
            return Err(DefError::new(&def.name, message));
        }
        let mut measure = Measure::default();
        for (field, value) in def.fields.iter().zip(values) {
            walk_field(field, value, &mut measure).ok_or_else(|| {
                let (name, ty, brackets) =
                    (&field.name, field.ty.word(), if field.array { "[]" } else { "" });
                DefError::new(
                    &def.name,
                    format!("field `{name}` is of type {ty}{brackets} and cannot hold {value:?}"),
                )
            })?;
        }
        let fields = Self { fields: &def.fields, values, measure };
        Ok(Record { timed: def.timed, has_stack: def.stack, stack, fields })
    }

    pub(super) fn measured(&self) -> usize {
        self.measure.bound
    }

    pub(super) fn has_entries(&self) -> bool {
        self.measure.has_entries
    }

    pub(super) fn walk(&self, visit: &mut impl Visit) {
        walk_fields(self.fields, self.values, visit);
    }
}

fn walk_fields(fields: &[FieldDef], values: &[Value], visit: &mut impl Visit) -> Option<()> {
    fields.iter().zip(values).try_for_each(|(field, value)| walk_field(field, value, visit))
}

/// Returns `None` at the first value that does not match.
#[inline]
fn walk_field(field: &FieldDef, value: &Value, visit: &mut impl Visit) -> Option<()> {
    match value {
        Value::List(elements) if field.array => {
            visit.value(elements.len() as u64);
            elements.iter().try_for_each(|element| walk_value(&field.ty, element, visit))
        }
        Value::Null if field.optional => {
            walk_null(&field.ty, visit);
            Some(())
        }
        _ if field.array => None,
        _ => walk_value(&field.ty, value, visit),
    }
}

#[inline]
fn walk_value(ty: &FieldType, value: &Value, visit: &mut impl Visit) -> Option<()> {
    use {FieldType as T, Value as V};
    match (ty, *value) {
        (T::Bool, V::Bool(value)) => visit.value(value),
        (T::I8, V::Int(value)) => visit.value(i8::try_from(value).ok()?),
        (T::U8, V::Int(value)) => visit.value(u8::try_from(value).ok()?),
        (T::I16, V::Int(value)) => visit.value(i16::try_from(value).ok()?),
        (T::U16 | T::Char, V::Int(value)) => visit.value(u16::try_from(value).ok()?),
        (T::I32, V::Int(value)) => visit.value(i32::try_from(value).ok()?),
        (T::U32, V::Int(value)) => visit.value(u32::try_from(value).ok()?),
        (T::I64, V::Int(value)) => visit.value(i64::try_from(value).ok()?),
        (T::U64, V::Int(value)) => visit.value(u64::try_from(value).ok()?),
        (T::F32, V::Float(value)) => visit.value(value as f32),
        (T::F64, V::Float(value)) => visit.value(value),
        (T::String | T::Utf16 | T::Latin1, V::Str(text)) => visit.value(text),
        (T::String | T::Utf16 | T::Latin1, V::Utf16(text)) => visit.value(text),
        (T::String | T::Utf16 | T::Latin1, V::Latin1(text)) => visit.value(text),
        (T::Symbol, V::Symbol(value)) => visit.value(value),
        (T::Duration, V::Duration(value)) => visit.value(value),
        (T::Timestamp, V::Timestamp(value)) => visit.value(value),
        (T::Thread, V::Thread(value)) => visit.value(value),
        (T::Stack, V::Stack(value)) => visit.value(value),
        (T::Method, V::Method(value)) => visit.value(value),
        (T::Class, V::Class(value)) => visit.value(value),
        (T::Struct(def), V::List(values)) if values.len() == def.fields.len() => {
            walk_fields(&def.fields, values, visit)?;
        }
        _ => return None,
    }
    Some(())
}

fn walk_null(ty: &FieldType, visit: &mut impl Visit) {
    use FieldType as T;
    visit.value(super::encode::Raw(match ty {
        T::I32 => i32::NULL,
        T::I64 | T::Duration | T::Timestamp => i64::NULL,
        T::F32 => f32::NULL,
        T::F64 => f64::NULL,
        T::String | T::Utf16 | T::Latin1 => <&str>::NULL,
        _ => <&Symbol>::NULL,
    }));
}
