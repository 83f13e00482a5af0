//! Events, and the walk that finds them in a chunk.

use super::chunk::Fault;
use super::{Chunk, Error, ErrorKind, Object, Scan, Stack, Thread, cursor};
use crate::wire::CHECKPOINT_RECORD;
use std::ops::{Deref, Range};
use std::{fmt, slice};

/// One event. It dereferences to the [`Object`] that holds its fields.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    fields: Object<'a>,
    record: &'a [u8],
}

impl<'a> Event<'a> {
    /// The name of its type, such as `jdk.GCPhasePause`.
    #[inline]
    pub fn name(&self) -> &'a str {
        &self.fields.ty().name
    }

    /// When it starts and ends, in nanoseconds since the Unix epoch. Empty for an instant.
    /// A file may hold a negative duration, and then the end is before the start.
    #[inline]
    pub fn time(&self) -> Range<i64> {
        self.scan().time()
    }

    #[inline]
    pub(crate) fn ticks(&self) -> Range<i64> {
        self.scan().ticks()
    }

    /// A way to read several of its fields that is faster than asking for each.
    #[inline(always)]
    pub fn scan(&self) -> Scan<'a> {
        Scan::new(self.fields)
    }

    /// When it starts, in nanoseconds since the Unix epoch. That may be before its chunk does.
    #[inline]
    pub fn start_ns(&self) -> i64 {
        self.time().start
    }

    /// When it ends, in nanoseconds since the Unix epoch.
    #[inline]
    pub fn end_ns(&self) -> i64 {
        self.time().end
    }

    /// How long it lasts, in nanoseconds.
    #[inline]
    pub fn duration_ns(&self) -> i64 {
        let time = self.time();
        time.end.saturating_sub(time.start)
    }

    /// The thread that it is about: its `sampledThread`, or else its `eventThread`.
    pub fn thread(&self) -> Option<Thread<'a>> {
        self.fields.value_at(self.fields.layout.thread).as_thread()
    }

    /// The key of [`Self::thread`], without a look at the pool.
    #[inline]
    pub fn thread_key(&self) -> Option<u64> {
        self.scan().thread_key()
    }

    /// Its stack trace.
    pub fn stack(&self) -> Option<Stack<'a>> {
        self.fields.value_at(self.fields.layout.stack).as_stack()
    }

    /// The key of [`Self::stack`], without a look at the pool.
    #[inline]
    pub fn stack_key(&self) -> Option<u64> {
        self.scan().stack_key()
    }

    /// An error about this event, with its file and offset.
    pub(crate) fn error(&self, kind: ErrorKind, message: impl fmt::Display) -> Error {
        let message = format_args!("{}: {message}", self.name());
        Error { offset: Some(self.offset()), ..Error::new(self.chunk().file(), kind, message) }
    }

    /// The whole record as it is stored: size, type id and fields.
    #[inline]
    pub fn record(&self) -> &'a [u8] {
        self.record
    }

    /// Where the record starts in its file, counted after unpacking.
    #[inline]
    pub fn offset(&self) -> u64 {
        let chunk = self.fields.chunk;
        chunk.offset() + cursor::offset_in(chunk.bytes(), self.record) as u64
    }
}

impl<'a> Deref for Event<'a> {
    type Target = Object<'a>;

    #[inline(always)]
    fn deref(&self) -> &Object<'a> {
        &self.fields
    }
}

impl fmt::Debug for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fields.fmt(f)
    }
}

/// The events of a chunk in the order stored, which is not the order of time.
#[derive(Clone)]
pub struct Events<'a> {
    chunk: &'a Chunk,
    rest: &'a [u8],
    segments: slice::Iter<'a, Range<usize>>,
    /// By type index. `None` is every type.
    wanted: Option<Box<[bool]>>,
}

impl<'a> Events<'a> {
    pub(super) fn new(chunk: &'a Chunk, wanted: Option<Box<[bool]>>) -> Self {
        let mut segments = chunk.segments.iter();
        if wanted.as_ref().is_some_and(|wanted| !wanted.contains(&true)) {
            segments = [].iter();
        }
        Self { chunk, rest: &[], segments, wanted }
    }

    /// The event whose [`Event::offset`] this is.
    pub(crate) fn at(chunk: &'a Chunk, offset: u64) -> Option<Event<'a>> {
        let record = cursor::record_at(chunk.bytes(), offset.checked_sub(chunk.offset())?)?;
        let layout = chunk.types.by_id(record.type_id)?;
        Some(Event { fields: Object::new(chunk, layout, record.body, None), record: record.bytes })
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = Event<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Event<'a>> {
        let chunk = self.chunk;
        loop {
            let Some(record) = cursor::record(&mut self.rest) else {
                if !self.rest.is_empty() {
                    chunk.fault(Fault::Record, self.rest);
                    self.rest = &[];
                }
                let Range { start, end } = *self.segments.next()?;
                self.rest = chunk.bytes().get(start.max(chunk.seen)..end).unwrap_or_default();
                continue;
            };
            if record.type_id <= CHECKPOINT_RECORD {
                continue;
            }
            match chunk.types.by_id(record.type_id) {
                Some(layout) if layout.is_event => {
                    if self.wanted.as_ref().is_none_or(|wanted| wanted[layout.index as usize]) {
                        let fields = Object::new(chunk, layout, record.body, None);
                        return Some(Event { fields, record: record.bytes });
                    }
                }
                _ => chunk.fault(Fault::UndeclaredType, record.bytes),
            }
        }
    }
}
