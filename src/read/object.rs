//! Structs and arrays: views that decode a field or an element when it is asked for.

use super::layout::{Layout, Op, Slot};
use super::{Chunk, Reference, Scan, Value, cursor};
use crate::schema::metadata::{Field, Type};
use std::fmt;

/// A field that was looked up by name once, for all the values of one type in one chunk.
///
/// ```
/// # use vmrec::{events::GcPause, read::*, write::{At, ChunkWriter}};
/// # let mut writer = ChunkWriter::new(Vec::new(), 0);
/// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
/// # let bytes = writer.finish()?.into_inner();
/// # let chunk = Reader::from_bytes(bytes).next().unwrap()?;
/// let pause = chunk.metadata().type_named("jdk.GCPhasePause").unwrap();
/// let gc_id = FieldHandle::new(pause, "gcId");
/// let ids = chunk.events_of(|ty| ty.id == pause.id).filter_map(|event| event.at(gc_id).as_u64());
/// assert_eq!(ids.collect::<Vec<_>>(), [4]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldHandle {
    type_id: u64,
    position: usize,
}

impl FieldHandle {
    /// The field of `ty` with this name.
    pub fn new(ty: &Type, name: &str) -> Option<Self> {
        let position = ty.fields.iter().position(|field| field.name == name)?;
        Some(Self { type_id: ty.id, position })
    }
}

/// A struct: an event's fields, a pool entry, or a value inside one of them.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub(super) chunk: &'a Chunk,
    pub(super) layout: &'a Layout,
    /// Starts with the first field, and may go on past the last.
    pub(super) bytes: &'a [u8],
    key: Option<u64>,
}

impl<'a> Object<'a> {
    #[inline(always)]
    pub(super) fn new(
        chunk: &'a Chunk,
        layout: &'a Layout,
        bytes: &'a [u8],
        key: Option<u64>,
    ) -> Self {
        Self { chunk, layout, bytes, key }
    }

    /// Its type.
    #[inline]
    pub fn ty(&self) -> &'a Type {
        &self.chunk.metadata().types[self.type_index()]
    }

    /// The place of its type in the chunk's `metadata().types`, for a table with a row per type.
    #[inline]
    pub fn type_index(&self) -> usize {
        self.layout.index as usize
    }

    /// Its key, if it came from a pool. A key names one value of one type in one chunk.
    #[inline]
    pub fn key(&self) -> Option<u64> {
        self.key
    }

    /// The chunk that holds it.
    pub fn chunk(&self) -> &'a Chunk {
        self.chunk
    }

    /// The field with this name, or null if there is none.
    pub fn get(&self, name: &str) -> Value<'a> {
        self.at(FieldHandle::new(self.ty(), name))
    }

    /// The field that a handle names. Null for `None` and for a handle of another type.
    #[inline]
    pub fn at(&self, handle: impl Into<Option<FieldHandle>>) -> Value<'a> {
        self.value_at(self.position(handle.into()))
    }

    /// The key in a pooled field, without a look at the pool.
    #[inline]
    pub(super) fn key_at(&self, handle: impl Into<Option<FieldHandle>>) -> Option<u64> {
        Scan::new(*self).key_in(self.position(handle.into()))
    }

    /// Every field with its value, in one pass.
    #[inline]
    pub fn fields(&self) -> Fields<'a> {
        let slots = &self.layout.slots;
        Fields {
            chunk: self.chunk,
            declared: &self.ty().fields[..slots.len()],
            slots,
            rest: self.bytes,
        }
    }

    /// Its fields as they are stored. Empty if they cannot be decoded.
    pub fn bytes(&self) -> &'a [u8] {
        let mut rest = self.bytes;
        if self.chunk.types.skip(self.layout.own, &mut rest).is_none() {
            self.chunk.undecodable(self.bytes);
            return &[];
        }
        &self.bytes[..self.bytes.len() - rest.len()]
    }

    /// Calls `visit` with each pool reference in [`Self::bytes`]. Returns whether they decode.
    pub fn references(&self, visit: impl FnMut(Reference)) -> bool {
        self.chunk.references(self.layout.own, self.bytes, visit)
    }

    #[inline(always)]
    pub(super) fn position(&self, handle: Option<FieldHandle>) -> Option<usize> {
        handle.filter(|handle| handle.type_id == self.layout.id).map(|handle| handle.position)
    }

    pub(super) fn value_at(&self, position: Option<usize>) -> Value<'a> {
        Scan::new(*self).value_in(position)
    }
}

/// Pool entries form cycles, so nested structs show only their type and key.
impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct(&self.ty().name);
        for (field, value) in self.fields() {
            match value {
                Value::Object(inner) => out.field(&field.name, &(&inner.ty().name, inner.key)),
                value => out.field(&field.name, &value),
            };
        }
        out.finish()
    }
}

/// The fields of an [`Object`], each with its value.
#[derive(Clone)]
pub struct Fields<'a> {
    chunk: &'a Chunk,
    declared: &'a [Field],
    slots: &'a [Slot],
    rest: &'a [u8],
}

impl<'a> Iterator for Fields<'a> {
    type Item = (&'a Field, Value<'a>);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn next(&mut self) -> Option<Self::Item> {
        let (slot, field) = (self.slots.split_off_first()?, self.declared.split_off_first()?);
        Some((field, self.chunk.take_or_report(slot, &mut self.rest)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.slots.len(), Some(self.slots.len()))
    }
}

impl ExactSizeIterator for Fields<'_> {}

/// An array. Iterate over it to decode its elements.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    pub(super) chunk: &'a Chunk,
    pub(super) element: Slot,
    pub(super) bytes: &'a [u8],
    len: usize,
}

impl<'a> Array<'a> {
    pub(super) fn new(chunk: &'a Chunk, element: Slot, bytes: &'a [u8], len: usize) -> Self {
        Self { chunk, element, bytes, len }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The layout of its elements, if they are structs of varints. Stack frames are, and they are
    /// most of what arrays hold.
    #[inline]
    pub(super) fn flat_layout(&self) -> Option<&'a Layout> {
        let layout = self.chunk.types.layouts.get(self.element.target as usize);
        layout.filter(|it| self.element.op == Op::Struct && it.varints > 0 && !it.simple)
    }

    /// The elements, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'a>> + use<'a> {
        let Self { chunk, element, mut bytes, len } = *self;
        let flat = self.flat_layout();
        (0..len).map(move |_| match flat {
            Some(layout) => {
                let object = Object::new(chunk, layout, bytes, None);
                if cursor::skip_numbers(&mut bytes, layout.varints).is_none() {
                    chunk.undecodable(bytes);
                }
                Value::Object(object)
            }
            None => chunk.take_or_report(&element, &mut bytes),
        })
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} elements]", self.len)
    }
}
