//! Reads some fields of one struct. Fields have no offsets, so each is found from the one before.

use super::layout::{Op, Slot};
use super::{Chunk, FieldHandle, Object, Value, cursor};
use std::ops::Range;

/// Reads several fields of an [`Event`](super::Event) in one pass.
///
/// Each method gives what the event's own does. They may be called in any order, but only in the
/// order of the fields is nothing passed over twice.
///
/// ```
/// # use vmrec::{events::GcPause, read::*, write::{At, ChunkWriter}};
/// # let mut writer = ChunkWriter::new(Vec::new(), 0);
/// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
/// # let bytes = writer.finish()?.into_inner();
/// # let chunk = Reader::from_bytes(bytes).next().unwrap()?;
/// let pause = chunk.metadata().type_named("jdk.GCPhasePause").unwrap();
/// let [gc_id, name] = ["gcId", "name"].map(|name| FieldHandle::new(pause, name));
/// let mut scan = chunk.events_of(|ty| ty.id == pause.id).next().unwrap().scan();
/// assert_eq!(scan.time(), 0..7_000_000);
/// assert_eq!(scan.at(gc_id).as_u64(), Some(4));
/// assert_eq!(scan.at(name).as_str().as_deref(), Some("mark"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scan<'a> {
    object: Object<'a>,
    /// The position of the field that `rest` starts with, or [`LOST`].
    next: usize,
    rest: &'a [u8],
}

/// A position past every field, so that the next one is sought from the start.
const LOST: usize = usize::MAX;

impl<'a> Scan<'a> {
    #[inline(always)]
    pub(super) fn new(object: Object<'a>) -> Self {
        Self { object, next: 0, rest: object.bytes }
    }

    /// See [`Object::at`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn at(&mut self, handle: impl Into<Option<FieldHandle>>) -> Value<'a> {
        self.value_in(self.object.position(handle.into()))
    }

    /// `self.at(handle).as_u64()`, in a few instructions for the usual types.
    #[inline(always)]
    pub(crate) fn u64_at(&mut self, handle: Option<FieldHandle>) -> Option<u64> {
        self.usually(handle, Value::as_u64, |slot, number| match slot.op {
            Op::UnsignedLong => Some(number),
            Op::UnsignedInt => Some((number as u32).into()),
            _ => None,
        })
    }

    /// `self.at(handle).as_duration_ns()`, in a few instructions for nanoseconds.
    #[inline(always)]
    pub(crate) fn duration_at(&mut self, handle: Option<FieldHandle>) -> Option<i64> {
        self.usually(handle, Value::as_duration_ns, |slot, number| {
            let is_plain = slot.op == Op::Span && slot.scale == 1 && slot.narrow == 0;
            i64::try_from(number).ok().filter(|_| is_plain)
        })
    }

    /// Takes a field as a varint if `quick` knows what that means, and else as a value.
    #[inline(always)]
    fn usually<T>(
        &mut self,
        handle: Option<FieldHandle>,
        convert: fn(Value<'a>) -> Option<T>,
        quick: impl Fn(&Slot, u64) -> Option<T>,
    ) -> Option<T> {
        let slot = self.seek(self.object.position(handle))?;
        let mut rest = self.rest;
        let found;
        (found, self.rest) = match cursor::number(&mut rest).and_then(|it| quick(slot, it)) {
            None => converted(self.object.chunk, slot, self.rest, convert),
            found => (found, rest),
        };
        found
    }

    /// A field as it is stored, or no bytes if it is not there. In one chunk, equal bytes in one
    /// field are equal values, so they make a cheap key for a cache.
    #[inline(always)]
    pub fn bytes_at(&mut self, handle: impl Into<Option<FieldHandle>>) -> &'a [u8] {
        let Some(slot) = self.seek(self.object.position(handle.into())) else { return &[] };
        let start = self.rest;
        if self.object.chunk.types.skip(*slot, &mut self.rest).is_none() {
            self.give_up();
            return &[];
        }
        &start[..start.len() - self.rest.len()]
    }

    /// See [`Event::time`](super::Event::time).
    #[inline(always)]
    pub fn time(&mut self) -> Range<i64> {
        let Range { start, end } = self.ticks();
        self.object.chunk.unix_ns(start)..self.object.chunk.unix_ns(end)
    }

    /// See [`Event::thread_key`](super::Event::thread_key).
    #[inline(always)]
    pub fn thread_key(&mut self) -> Option<u64> {
        self.key_in(self.object.layout.thread)
    }

    /// See [`Event::stack_key`](super::Event::stack_key).
    #[inline(always)]
    pub fn stack_key(&mut self) -> Option<u64> {
        self.key_in(self.object.layout.stack)
    }

    #[inline(always)]
    pub(super) fn ticks(&mut self) -> Range<i64> {
        let Object { chunk, layout, .. } = self.object;
        let start = self.number_in(layout.start);
        let duration = if let Some(at) = layout.duration { self.number_in(at) } else { Some(0) };
        let (Some(start), Some(duration)) = (start, duration) else {
            self.give_up();
            return chunk.header().start_ticks..chunk.header().start_ticks;
        };
        start as i64..start.wrapping_add(duration) as i64
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn value_in(&mut self, position: Option<usize>) -> Value<'a> {
        match self.seek(position) {
            Some(slot) => self.object.chunk.take_or_report(slot, &mut self.rest),
            None => Value::Null,
        }
    }

    #[inline(always)]
    pub(super) fn key_in(&mut self, position: Option<usize>) -> Option<u64> {
        self.number_in(position.filter(|&at| {
            self.object.layout.slots.get(at).is_some_and(|slot| slot.op == Op::Key)
        })?)
    }

    #[inline(always)]
    fn number_in(&mut self, position: usize) -> Option<u64> {
        if !self.seek(Some(position))?.op.is_varint() {
            self.next = LOST;
        }
        let number = cursor::number(&mut self.rest);
        if number.is_none() {
            self.give_up();
        }
        number
    }

    /// Goes to the start of a field, which the caller must then take.
    #[inline(always)]
    fn seek(&mut self, position: Option<usize>) -> Option<&'a Slot> {
        let (position, Object { chunk, layout, bytes, .. }) = (position?, self.object);
        let slot = layout.slots.get(position)?;
        if position != self.next {
            let (from, bytes) =
                if position > self.next { (self.next, self.rest) } else { (0, bytes) };
            let Some(rest) = chunk.types.after_fields(&layout.slots[from..position], bytes) else {
                self.give_up();
                return None;
            };
            self.rest = rest;
        }
        self.next = position + 1;
        Some(slot)
    }

    #[inline(always)]
    fn give_up(&mut self) {
        self.next = LOST;
        self.object.chunk.undecodable(self.object.bytes);
    }
}

#[inline(never)]
fn converted<'a, T>(
    chunk: &'a Chunk,
    slot: &Slot,
    mut bytes: &'a [u8],
    convert: fn(Value<'a>) -> Option<T>,
) -> (Option<T>, &'a [u8]) {
    (convert(chunk.take_or_report(slot, &mut bytes)), bytes)
}
