//! A chunk: its bytes, its types and its clock. It needs no other chunk.

use super::framer::Contents;
use super::layout::{Op, Types};
use super::pool::Pools;
use super::report::{Journal, Place};
use super::{Events, Finding, FindingKind, cursor};
use crate::schema::metadata::{Metadata, Type};
use crate::wire::{ChunkHeader, METADATA_RECORD, RecordingId, Seal};
use bytes::Bytes;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

/// A part of a recording that can be read alone, on any thread.
pub struct Chunk {
    bytes: Bytes,
    header: ChunkHeader,
    /// `None` when a tick is a nanosecond.
    ticks_per_ns: Option<f64>,
    pub(super) types: Arc<Types>,
    /// The stretches that hold records to read. Damage lies between them.
    pub(super) segments: Vec<Range<usize>>,
    /// Whether the segments are the whole chunk, so that the header's offsets can be followed.
    pub(super) whole: bool,
    /// When a growing chunk is followed, the events before this offset were handed out earlier.
    pub(super) seen: usize,
    pub(super) pools: Pools,
    seals: Vec<Seal>,
    run: RecordingId,
    place: Place,
    journal: Journal,
    /// One bit for each [`Fault`] that has been reported.
    faults: AtomicU8,
}

/// Damage that shows only when the bytes are decoded. Each kind is reported once for a chunk.
#[derive(Clone, Copy)]
pub(super) enum Fault {
    Record,
    UndeclaredType,
    Value,
    Pool,
    Chain,
    Metadata,
    Slow,
}

impl Chunk {
    pub(super) fn new(
        bytes: Bytes,
        contents: Contents,
        run: RecordingId,
        place: Place,
        journal: Journal,
    ) -> Self {
        let Contents { header, types, segments, whole, seen, seals } = contents;
        let rate = header.ticks_per_second;
        let ticks_per_ns = (rate != 1_000_000_000).then_some(rate as f64 / 1e9);
        let (pools, faults) = (Pools::new(types.layouts.len()), AtomicU8::new(0));
        Self {
            bytes,
            header,
            ticks_per_ns,
            types,
            segments,
            whole,
            seen,
            pools,
            seals,
            run,
            place,
            journal,
            faults,
        }
    }

    /// Every event, in the order stored.
    #[inline]
    pub fn events(&self) -> Events<'_> {
        Events::new(self, None)
    }

    /// The events whose type is `wanted`, which is asked once for each event type.
    /// The others are passed over by their size.
    pub fn events_of(&self, mut wanted: impl FnMut(&Type) -> bool) -> Events<'_> {
        let types = self.metadata().types.iter();
        Events::new(self, Some(types.map(|ty| ty.is_event() && wanted(ty)).collect()))
    }

    /// The types that it declares. Their ids mean nothing in another chunk.
    #[inline]
    pub fn metadata(&self) -> &Metadata {
        &self.types.metadata
    }

    /// The type with this id.
    pub fn type_by_id(&self, id: u64) -> Option<&Type> {
        Some(&self.metadata().types[self.types.by_id(id)?.index as usize])
    }

    /// Whether any value of the type at this index can be decoded.
    pub(crate) fn admits(&self, type_index: usize) -> bool {
        self.types.layouts[type_index].own.op != Op::Invalid
    }

    /// Its header. For a sealed chunk this is the copy in its last good seal.
    pub fn header(&self) -> &ChunkHeader {
        &self.header
    }

    /// When it starts, in nanoseconds since the Unix epoch.
    pub fn start_ns(&self) -> i64 {
        self.header.start_unix_ns
    }

    /// When it ends, in nanoseconds since the Unix epoch.
    pub fn end_ns(&self) -> i64 {
        self.header.end_unix_ns()
    }

    /// The run of a process that it belongs to. For a sealed chunk this is the id in its seals.
    /// Other chunks share an id when the clock of one goes on where that of the other stopped.
    pub fn run(&self) -> RecordingId {
        self.run
    }

    /// The seals whose checksum matched, in order. Empty for another producer's chunk.
    pub fn seals(&self) -> &[Seal] {
        &self.seals
    }

    /// The name of the input that it came from.
    pub fn file(&self) -> &str {
        &self.place.file
    }

    /// Where it starts in that input, counted after unpacking.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.place.offset
    }

    /// Its bytes as they were found, header and any damage included.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether [`Self::bytes`] are exactly the chunk that [`Self::header`] describes, with no
    /// part skipped and none missing.
    pub fn is_whole(&self) -> bool {
        self.whole && self.bytes.starts_with(&self.header.to_bytes()[..ChunkHeader::STATE_OFFSET])
    }

    /// Decodes every event and pool entry, so that the report has all that is wrong with them.
    pub fn check(&self) {
        for event in self.events() {
            event.bytes();
        }
        self.check_all_but_events();
        self.report_incomplete();
    }

    /// Decodes what no event may lead to: every pool entry, and each earlier copy of the metadata.
    pub(crate) fn check_all_but_events(&self) {
        let records = cursor::records(&self.bytes, &self.segments);
        for record in records.filter(|record| record.type_id == METADATA_RECORD) {
            let mut source = record.body;
            if cursor::skip_numbers(&mut source, 3).is_none()
                || (*source != *self.types.source && Types::compile(source).is_err())
            {
                self.fault(Fault::Metadata, record.bytes);
            }
        }
        for index in 0..self.types.layouts.len() {
            self.offsets(index as u32);
        }
    }

    /// An importer that found its input cut or broken says so in an event. That is damage to the
    /// log, but not to a recording that was saved from it.
    pub(crate) fn report_incomplete(&self) {
        if !self.journal.lock().imported {
            return;
        }
        for notice in self.events_of(|ty| ty.name == "vmrec.Notice") {
            if notice.get("code").as_name().as_deref() == Some("incomplete") {
                let message = notice.get("message").as_name().unwrap_or_default();
                let finding = self.place.finding(FindingKind::Damage, 0..0, message);
                self.journal.add(Finding { run: Some(self.run), ..finding });
            }
        }
    }

    /// A reading of its tick counter, in nanoseconds since the Unix epoch.
    #[inline(always)]
    pub fn unix_ns(&self, ticks: i64) -> i64 {
        if ticks == i64::MIN {
            return ticks;
        }
        let since_start = self.span_ns(ticks.wrapping_sub(self.header.start_ticks));
        self.header.start_unix_ns.saturating_add(since_start)
    }

    /// A number of its ticks, in nanoseconds. The division is in `f64`, to match the JDK.
    #[inline(always)]
    pub(crate) fn span_ns(&self, ticks: i64) -> i64 {
        match self.ticks_per_ns {
            Some(rate) if ticks != i64::MIN && ticks != i64::MAX => (ticks as f64 / rate) as i64,
            _ => ticks,
        }
    }

    #[cold]
    pub(super) fn undecodable(&self, at: &[u8]) {
        self.fault(Fault::Value, &at[..0]);
    }

    #[cold]
    pub(super) fn fault(&self, fault: Fault, at: &[u8]) {
        let bit = 1 << fault as u8;
        if self.faults.fetch_or(bit, Ordering::Relaxed) & bit != 0 {
            return;
        }
        let (message, events_lost) = match fault {
            Fault::Record => ("a record has an impossible size; what follows it was skipped", true),
            Fault::UndeclaredType => ("events of a type that is not declared were skipped", true),
            Fault::Value => ("an event does not fit its type; such fields read as null", false),
            Fault::Pool => ("a constant pool is broken; some names and stacks read as null", false),
            Fault::Metadata => ("a copy of the metadata is broken; another was used", false),
            Fault::Slow => {
                ("huge pool entries are used past the limit, and then read as null", false)
            }
            Fault::Chain => {
                ("the chain of constant pools is broken; they were searched for", false)
            }
        };
        let start = cursor::offset_in(&self.bytes, at).min(self.bytes.len());
        self.journal.add(Finding {
            run: Some(self.run),
            lost: events_lost.then(|| self.start_ns()..self.end_ns()),
            ..self.place.finding(FindingKind::Damage, start..start + at.len(), message)
        });
    }
}

impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Chunk");
        out.field("place", &self.place).field("header", &self.header).finish_non_exhaustive()
    }
}
