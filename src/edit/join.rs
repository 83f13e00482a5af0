//! Writes pieces one after another as sealed chunks that the JDK and JMC read as we do.

use super::copy::{Batch, Piece};
use super::types::Types;
use crate::limits::edit::MAX_WATCHED_KEYS;
use crate::schema::metadata::Metadata;
use crate::wire::RecordingId;
use crate::write::Sink;
use crate::write::raw::{Ends, RawWriter, Start};
use foldhash::HashMap;
use foldhash::quality::RandomState;
use std::hash::BuildHasher;
use std::io;
use std::ops::Range;
use std::sync::Arc;

pub(super) struct Joiner<S> {
    raw: RawWriter<S>,
    /// Whether each chunk is to be a finished recording by itself.
    splits: bool,
    /// The tick at which the open chunk ends. Its last flush says whether its run goes on, so that
    /// waits for the next piece.
    open_until: Option<i64>,
    next_flushes: HashMap<RecordingId, u64>,
    /// For each start time that a chunk has, the next one to try.
    starts: HashMap<i64, i64>,
    declared: Option<(Arc<Types>, usize)>,
    /// Which of their two ids the pools have.
    side: usize,
    /// A digest of each entry that was written since the pools took those ids.
    entries: HashMap<(u64, u64), u64>,
    digests: RandomState,
}

impl<S: Sink> Joiner<S> {
    pub fn new(sink: S, splits: bool) -> Self {
        let nobody = RecordingId([0; 16]);
        Self {
            raw: RawWriter::new(sink, nobody, Start::nanos_since(0), &Metadata::default()),
            splits,
            open_until: None,
            next_flushes: HashMap::default(),
            starts: HashMap::default(),
            declared: None,
            side: 0,
            entries: HashMap::default(),
            digests: RandomState::default(),
        }
    }

    /// Writes a piece as the chunk that covers `time`.
    pub fn add(&mut self, piece: &Piece, time: Range<i64>) -> io::Result<()> {
        let goes_on = self.raw.recording() == piece.run;
        self.close(if goes_on && !self.splits { Ends::Chunk } else { Ends::Recording })?;
        self.declare(piece, goes_on);

        let ticks = |unix_ns: i64| unix_ns.wrapping_sub(piece.origin_ns);
        let unix_ns = self.unused_start(time.start);
        self.raw.restart(piece.run, Start { ticks: ticks(unix_ns), ..Start::nanos_since(unix_ns) });
        // A false number must leave room to count on.
        let first_flush = piece.seals.map_or(0, |[first, _]| first.flush.min(u64::MAX / 2));
        self.raw.set_next_flush(*self.next_flushes.get(&piece.run).unwrap_or(&first_flush));

        let Some((last, batches)) = piece.batches.split_last() else { return Ok(()) };
        for batch in batches {
            self.add_entries(&piece.types, batch);
            let until = batch.latest_ns.unwrap_or(time.start).clamp(time.start, time.end);
            self.raw.flush(&[&batch.events], ticks(until), Ends::Flush)?;
        }
        self.add_entries(&piece.types, last);
        self.raw.events().extend_from_slice(&last.events);
        self.open_until = Some(ticks(time.end));
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<S> {
        self.close(Ends::Recording)?;
        Ok(self.raw.into_sink())
    }

    fn close(&mut self, ends: Ends) -> io::Result<()> {
        if let Some(until) = self.open_until.take() {
            self.raw.flush(&[], until, ends)?;
            self.next_flushes.insert(self.raw.recording(), self.raw.next_flush());
        }
        Ok(())
    }

    fn declare(&mut self, piece: &Piece, goes_on: bool) {
        let is_fresh = self.entries.is_empty();
        let must_move = !is_fresh && (!goes_on || self.entries.len() > MAX_WATCHED_KEYS);
        if must_move || !self.watch(piece) {
            self.side ^= 1;
            self.entries.clear();
            self.watch(piece);
        }
        let is_same =
            |(types, side): &(_, _)| Arc::ptr_eq(types, &piece.types) && *side == self.side;
        if !self.declared.as_ref().is_some_and(is_same) {
            self.raw.set_metadata(&piece.types.metadata(self.side));
            self.declared = Some((piece.types.clone(), self.side));
        }
    }

    /// Notes the entries of a piece. Returns `false` at one whose key has had another value.
    fn watch(&mut self, piece: &Piece) -> bool {
        piece.batches.iter().all(|batch| {
            batch.entries.iter().all(|(pool, key, bytes)| {
                let digest = self.digests.hash_one(&batch.values[bytes.clone()]);
                *self.entries.entry((piece.types.ids[*pool][0], *key)).or_insert(digest) == digest
            })
        })
    }

    fn add_entries(&mut self, types: &Types, batch: &Batch) {
        for (pool, key, bytes) in &batch.entries {
            self.raw.add_entry(types.ids[*pool][self.side], *key, &batch.values[bytes.clone()]);
        }
    }

    /// JMC drops a chunk that starts in the same nanosecond as another.
    fn unused_start(&mut self, wanted: i64) -> i64 {
        let mut start = wanted;
        while let Some(&next) = self.starts.get(&start) {
            start = next;
        }
        self.starts.extend([wanted, start].map(|taken| (taken, start.wrapping_add(1))));
        start
    }
}
