//! The step that takes the chunks in order, and notes what each needs of those before it.

use super::types::{Registry, Types, is_rewritten};
use crate::limits::edit::{MAX_EARLIER_BYTES, MAX_EARLIER_CHUNKS};
use crate::read::{Chunk, Entry};
use crate::wire::{RecordingId, Seal};
use foldhash::{HashMap, HashSet};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// A chunk that can now be copied on any thread.
pub(super) struct Source {
    pub chunk: Arc<Chunk>,
    pub types: Arc<Types>,
    pub run: RecordingId,
    /// The Unix time at which the output's ticks, which are nanoseconds, are zero.
    pub origin_ns: i64,
    /// When its first flush that is no repeat starts. `None` if the input has had them all.
    pub new_from_ns: Option<i64>,
    /// The offsets in its file of the flushes that the input has had before, in order.
    pub repeated: Vec<Range<u64>>,
    /// Whether pool entries that it needs may have been lost.
    pub is_partial: bool,
    /// Chunks in which keys mean what they do in this one, newest first.
    earlier: Vec<Arc<Chunk>>,
}

impl Source {
    /// The entry with a key in the pool of the type at `index`.
    pub fn entry(&self, index: usize, key: u64) -> Option<Entry<'_>> {
        let ty = &self.types.source.types[index];
        let earlier = self.earlier.iter().filter(|_| key != 0).filter_map(|it| it.pool(ty.id));
        let alike = earlier.filter(|pool| pool.ty().name == ty.name);
        self.chunk.pool(ty.id).into_iter().chain(alike).find_map(|pool| pool.get(key))
    }
}

/// The last flush that could be read of a recording, as its recorder wrote it.
pub(super) struct Tail {
    pub seal: Seal,
    pub file: String,
    /// Where the flush ends in that file.
    pub offset: u64,
}

#[derive(Default)]
pub(super) struct Sources {
    pub registry: Registry,
    pub tails: HashMap<RecordingId, Tail>,
    origin_ns: Option<i64>,
    earlier: VecDeque<Arc<Chunk>>,
    /// Each flush by its run, number and checksum.
    flushes: HashSet<(RecordingId, u64, u32)>,
    /// The run of each chunk without seals, by its start and checksum.
    unsealed: HashMap<(i64, u32), RecordingId>,
    /// Runs that begin by repeating another, and so are that one.
    aliases: HashMap<RecordingId, RecordingId>,
}

impl Sources {
    /// `is_recovered` says that the chunk was put together from a crash's rings.
    pub fn admit(&mut self, chunk: Chunk, is_recovered: bool) -> Source {
        let (header, chunk) = (*chunk.header(), Arc::new(chunk));
        // The first clock is kept if it counts nanoseconds, so that most times stay as they are.
        let ticks = if header.ticks_per_second == 1_000_000_000 { header.start_ticks } else { 0 };
        let origin_ns = *self.origin_ns.get_or_insert(header.start_unix_ns.wrapping_sub(ticks));
        let (new_from_ns, repeated) = match chunk.seals() {
            [] => self.repeated_chunk(&chunk),
            _ => self.repeated_flushes(&chunk),
        };
        let is_partial = is_recovered || !chunk.is_whole();
        let alike = self.earlier.iter().filter(|it| is_partial && it.run() == chunk.run());
        let is_original = !is_rewritten(chunk.metadata());
        let earlier = alike.filter(|_| is_original).cloned().collect();
        if let Some(seal) = chunk.seals().last().filter(|_| is_original) {
            self.remember(&chunk, seal);
        }
        let (types, run) = (self.registry.types(&chunk), self.run(chunk.run()));
        Source { chunk, types, run, origin_ns, new_from_ns, repeated, is_partial, earlier }
    }

    /// The output's name for a run that the reader names.
    pub fn run(&self, run: RecordingId) -> RecordingId {
        *self.aliases.get(&run).unwrap_or(&run)
    }

    fn repeated_chunk(&mut self, chunk: &Chunk) -> (Option<i64>, Vec<Range<u64>>) {
        let identity = (chunk.start_ns(), crc32fast::hash(chunk.bytes()));
        let Some(&run) = self.unsealed.get(&identity) else {
            self.unsealed.insert(identity, self.run(chunk.run()));
            return (Some(chunk.start_ns()), Vec::new());
        };
        self.aliases.insert(chunk.run(), run);
        (None, vec![Range { start: 0, end: u64::MAX }])
    }

    fn repeated_flushes(&mut self, chunk: &Chunk) -> (Option<i64>, Vec<Range<u64>>) {
        let (mut new_from_ns, mut repeated) = (None, Vec::new());
        let mut start_ns = chunk.start_ns();
        for seal in chunk.seals() {
            // Where damage has moved a flush from its place, it counts as new.
            let bytes = chunk.bytes().get(..seal.header.size as usize);
            let crc = bytes.filter(|bytes| Seal::at_end_of(bytes) == Some(*seal));
            let crc = crc.and_then(<[u8]>::last_chunk).map(|crc| u32::from_be_bytes(*crc));
            if crc.is_some_and(|crc| !self.flushes.insert((seal.recording, seal.flush, crc))) {
                repeated
                    .push(chunk.offset() + seal.start_offset..chunk.offset() + seal.header.size);
            } else {
                new_from_ns.get_or_insert(start_ns);
            }
            start_ns = seal.header.end_unix_ns();
        }
        (new_from_ns, repeated)
    }

    fn remember(&mut self, chunk: &Arc<Chunk>, seal: &Seal) {
        if self.tails.get(&seal.recording).is_none_or(|tail| tail.seal.flush <= seal.flush) {
            let offset = chunk.offset().saturating_add(seal.header.size);
            let tail = Tail { seal: *seal, file: chunk.file().to_owned(), offset };
            self.tails.insert(seal.recording, tail);
        }
        self.earlier.push_front(chunk.clone());
        let mut bytes = 0;
        let fitting = self.earlier.iter().take_while(|chunk| {
            bytes += chunk.bytes().len();
            bytes <= MAX_EARLIER_BYTES
        });
        self.earlier.truncate(fitting.count().clamp(2, MAX_EARLIER_CHUNKS));
    }
}
