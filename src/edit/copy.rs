//! Copies the chosen events of one chunk onto the output's clock, with the pool entries that they
//! use. No other byte is copied, which is what makes a cut fit to remove secrets.

use super::select::{Selector, is_thread};
use super::shape::{Key, Spot, Spots};
use super::source::Source;
use super::stand_in::stand_in;
use super::types::Types;
use crate::read::Event;
use crate::wire::{RecordingId, Seal, varint};
use foldhash::HashSet;
use std::ops::Range;
use std::sync::Arc;

/// Damage to a file costs the flush that it is in, so flushes are kept to this size.
const FLUSH_SIZE: usize = 256 << 10;

/// How many keys are remembered as asked for. Stacks name the same methods over and over.
const RECENT_KEYS: usize = 1 << 12;
/// The pool of a place among those that is free.
const NO_POOL: u32 = u32::MAX;

/// What is left of one chunk.
pub(super) struct Piece {
    pub run: RecordingId,
    pub types: Arc<Types>,
    pub origin_ns: i64,
    /// In Unix nanoseconds. `None` if the chunk has no place in the output.
    pub time: Option<Range<i64>>,
    /// The first and the last seal of the chunk that it came from.
    pub seals: Option<[Seal; 2]>,
    /// Never empty.
    pub batches: Vec<Batch>,
    pub counts: Counts,
}

/// What becomes one flush.
#[derive(Default)]
pub(super) struct Batch {
    /// The index of each entry's type, its key, and where it lies in `values`.
    pub entries: Vec<(usize, u64, Range<usize>)>,
    pub values: Vec<u8>,
    pub events: Vec<u8>,
    /// When its latest event ends, in Unix nanoseconds.
    pub latest_ns: Option<i64>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub kept: u64,
    pub removed: u64,
    pub repeated: u64,
    pub undecodable: u64,
}

pub(super) fn copy(source: &Source, selector: &Selector) -> Piece {
    let (chunk, pools) = (&*source.chunk, source.types.ids.len());
    let mut copier = Copier {
        source,
        selector,
        numbers: Numbers {
            source,
            wanted: Vec::new(),
            recent: Box::new([(NO_POOL, 0); RECENT_KEYS]),
            start: 0,
            end_ns: 0,
        },
        seen: vec![HashSet::default(); pools],
        batch: Batch::default(),
    };
    let (mut batches, mut counts) = (Vec::new(), Counts::default());
    let (mut is_chosen, mut repeated) = (selector.within(source), &source.repeated[..]);
    for event in chunk.events() {
        while repeated.first().is_some_and(|bytes| bytes.end <= event.offset()) {
            repeated = &repeated[1..];
        }
        if repeated.first().is_some_and(|bytes| bytes.start <= event.offset()) {
            counts.repeated += 1;
        } else if !is_chosen(&event) {
            counts.removed += 1;
        } else if copier.event(&event).is_none() {
            counts.undecodable += 1;
        } else {
            counts.kept += 1;
            if copier.batch.events.len() + copier.batch.values.len() >= FLUSH_SIZE {
                batches.push(std::mem::take(&mut copier.batch));
            }
        }
    }
    batches.push(copier.batch);

    let (from, to) = (*selector.time.start(), *selector.time.end());
    let time = source.new_from_ns.map(|start| start..chunk.end_ns().max(start));
    let time = time.filter(|time| counts.kept > 0 || (time.start <= to && time.end >= from));
    Piece {
        run: source.run,
        types: source.types.clone(),
        origin_ns: source.origin_ns,
        time: time.map(|time| time.start.max(from).min(to)..time.end.max(from).min(to)),
        seals: chunk.seals().first().zip(chunk.seals().last()).map(|(first, last)| [*first, *last]),
        batches,
        counts,
    }
}

struct Copier<'a> {
    source: &'a Source,
    selector: &'a Selector,
    numbers: Numbers<'a>,
    /// By pool, the keys that have been dealt with.
    seen: Vec<HashSet<u64>>,
    batch: Batch,
}

impl Copier<'_> {
    #[inline]
    fn event(&mut self, event: &Event) -> Option<()> {
        let (types, index, out) = (&self.source.types, event.type_index(), &mut self.batch.events);
        let mut fields = event.record();
        let _size_and_type = (varint::take(&mut fields), varint::take(&mut fields));
        let start = out.len();
        out.push(0);
        varint::push(out, types.ids[index][0]);
        if types.shapes.copy(index, fields, out, &mut self.numbers).is_none() {
            out.truncate(start);
            self.numbers.forget();
            // Enters the fault in the reader's report.
            event.bytes();
            return None;
        }
        match varint::record_size(out.len() - start - 1) {
            size @ ..0x80 => out[start] = size as u8,
            size => {
                let mut bytes = Vec::with_capacity(varint::MAX_LEN);
                varint::push(&mut bytes, size as u64);
                out.splice(start..=start, bytes);
            }
        }
        self.batch.latest_ns = self.batch.latest_ns.max(Some(self.numbers.end_ns));
        while let Some((Key { pool, is_descriptor }, key)) = self.numbers.wanted.pop() {
            if self.seen[pool as usize].insert(key) {
                self.entry(pool as usize, key, is_descriptor);
            }
        }
        Some(())
    }

    fn entry(&mut self, pool: usize, key: u64, is_descriptor: bool) {
        let (source, types) = (self.source, &self.source.types);
        let made;
        let bytes = match source.entry(pool, key) {
            Some(entry)
                if is_thread(&types.source.types[pool])
                    && self.selector.removes(entry.value().as_thread()) =>
            {
                return;
            }
            Some(entry) => entry.bytes(),
            None if source.is_partial && key != 0 => {
                made = stand_in(types, pool, is_descriptor).unwrap_or_default();
                &made
            }
            None => return,
        };
        let Batch { entries, values, .. } = &mut self.batch;
        let start = values.len();
        match types.shapes.copy(pool, bytes, values, &mut self.numbers) {
            Some(()) => entries.push((pool, key, start..values.len())),
            None => values.truncate(start),
        }
    }
}

/// Turns the numbers inside values into the output's, and collects the keys among them.
struct Numbers<'a> {
    source: &'a Source,
    wanted: Vec<(Key, u64)>,
    /// Pools and keys that have been wanted, each at its [`place`].
    recent: Box<[(u32, u64); RECENT_KEYS]>,
    /// The start of the event at hand, in its own ticks.
    start: i64,
    end_ns: i64,
}

impl Spots for Numbers<'_> {
    #[inline(always)]
    fn key(&mut self, key: Key, value: u64) {
        let recent = &mut self.recent[place(key, value)];
        if *recent != (key.pool, value) {
            *recent = (key.pool, value);
            self.wanted.push((key, value));
        }
    }

    #[inline(always)]
    fn change(&mut self, spot: Spot, number: u64) -> u64 {
        let Source { chunk, types, origin_ns, .. } = self.source;
        let ticks = number as i64;
        let changed = match spot {
            Spot::TypeId => return types.id(number, 0).unwrap_or(number),
            Spot::Start => {
                (self.start, self.end_ns) = (ticks, chunk.unix_ns(ticks));
                self.end_ns.wrapping_sub(*origin_ns)
            }
            // Like a reader, this rounds the end and not the length.
            Spot::Duration if ticks != i64::MAX && self.start != i64::MIN => {
                let start_ns = self.end_ns;
                self.end_ns = chunk.unix_ns(self.start.wrapping_add(ticks));
                self.end_ns.wrapping_sub(start_ns)
            }
            Spot::Duration | Spot::Span => chunk.span_ns(ticks),
            Spot::Stamp => chunk.unix_ns(ticks).wrapping_sub(*origin_ns),
        };
        // The least long stands for no value.
        if ticks == i64::MIN { number } else { changed as u64 }
    }
}

impl Numbers<'_> {
    /// Drops the keys of an event that was not copied after all.
    #[cold]
    fn forget(&mut self) {
        self.wanted.drain(..).for_each(|(key, value)| self.recent[place(key, value)].0 = NO_POOL);
    }
}

/// Fibonacci hashing, which spreads keys that count up and keys that differ only in high bits.
#[inline(always)]
fn place(key: Key, value: u64) -> usize {
    let mixed = (value ^ u64::from(key.pool) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (64 - RECENT_KEYS.ilog2())) as usize
}
