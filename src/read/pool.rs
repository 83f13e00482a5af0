//! Constant pools. Most of a profile's bytes are pools that most questions never touch, so they
//! are located on the first reference, and each is indexed on the first reference into it.

use super::chunk::Fault;
use super::cursor::{self, Record};
use super::layout::{Layout, Op, Slot};
use super::offsets::Offsets;
use super::text::{self, Stored};
use super::{Chunk, Value};
use crate::limits::read::{MAX_SLOW_RATIO, SLOW_ENTRY_BYTES};
use crate::schema::metadata::Type;
use crate::wire::CHECKPOINT_RECORD;
use foldhash::HashMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Where one type's entries are, oldest first: for each run, how many and the bytes that they start.
type Runs = Vec<(usize, Range<usize>)>;

/// What has been found out about a chunk's pools, by type index.
pub(super) struct Pools {
    runs: OnceLock<Box<[Runs]>>,
    offsets: Box<[OnceLock<Box<Offsets>>]>,
    /// The bytes that have been passed over in slow entries.
    spent: AtomicUsize,
}

impl Pools {
    pub fn new(types: usize) -> Self {
        let offsets = (0..types).map(|_| OnceLock::new()).collect();
        Self { runs: OnceLock::new(), offsets, spent: AtomicUsize::new(0) }
    }
}

/// The constant pool of one type in one chunk.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    chunk: &'a Chunk,
    layout: &'a Layout,
}

/// One entry of a [`Pool`].
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pool: Pool<'a>,
    key: u64,
    bytes: &'a [u8],
}

/// A key inside a value: a pooled field, or a string that is kept in the pool of strings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The id of the pool's type.
    pub type_id: u64,
    /// The key.
    pub key: u64,
    /// Where the key's varint lies in the value's bytes.
    pub bytes: Range<usize>,
}

impl<'a> Pool<'a> {
    /// The type of its entries.
    pub fn ty(&self) -> &'a Type {
        &self.chunk.metadata().types[self.layout.index as usize]
    }

    /// The entry with this key. Of two with one key it is the older, as in the JDK.
    pub fn get(&self, key: u64) -> Option<Entry<'a>> {
        let start = self.chunk.entry_bytes(self.layout.index, key)?;
        let mut rest = start;
        self.chunk.types.skip(self.layout.own, &mut rest)?;
        Some(Entry { pool: *self, key, bytes: &start[..start.len() - rest.len()] })
    }

    /// The entries in the order stored, one for each key.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let pool = *self;
        let keys = self.chunk.offsets(self.layout.index).into_iter().flat_map(Offsets::keys);
        keys.filter_map(move |key| pool.get(key))
    }
}

impl<'a> Entry<'a> {
    /// Its key.
    pub fn key(&self) -> u64 {
        self.key
    }

    /// Its value as it is stored, without the key.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Its value.
    pub fn value(&self) -> Value<'a> {
        self.pool.chunk.value_of((self.pool.layout.own, self.bytes, Some(self.key)))
    }

    /// Calls `visit` with each pool reference in [`Self::bytes`].
    pub fn references(&self, visit: impl FnMut(Reference)) {
        self.pool.chunk.references(self.pool.layout.own, self.bytes, visit);
    }
}

impl Chunk {
    /// The pool of the type with this id. It is empty if the chunk has no entries of that type.
    pub fn pool(&self, type_id: u64) -> Option<Pool<'_>> {
        Some(Pool { chunk: self, layout: self.types.by_id(type_id)? })
    }

    /// The pools that have entries.
    pub fn pools(&self) -> impl Iterator<Item = Pool<'_>> {
        let all = self.types.layouts.iter().zip(self.runs());
        all.filter(|(_, runs)| !runs.is_empty()).map(|(layout, _)| Pool { chunk: self, layout })
    }

    /// The chunk's bytes from the start of an entry's value on.
    #[inline(always)]
    pub(super) fn entry_bytes(&self, type_index: u32, key: u64) -> Option<&[u8]> {
        let offsets = self.offsets(type_index)?;
        let bytes = self.bytes().get(offsets.get(key)?..)?;
        (offsets.slow.is_empty() || self.affords(offsets, key, bytes)).then_some(bytes)
    }

    /// A reference takes two bytes, so without a limit time would grow as the square of the size.
    #[cold]
    fn affords(&self, offsets: &Offsets, key: u64, entry: &[u8]) -> bool {
        let Some(&cost) = offsets.slow.get(&key) else { return true };
        let limit = self.bytes().len().saturating_mul(MAX_SLOW_RATIO);
        let spend = |spent: usize| spent.checked_add(cost).filter(|&spent| spent <= limit);
        let spent = self.pools.spent.try_update(Relaxed, Relaxed, spend);
        spent.inspect_err(|_| self.fault(Fault::Slow, &entry[..0])).is_ok()
    }

    #[inline(always)]
    pub(super) fn offsets(&self, type_index: u32) -> Option<&Offsets> {
        let offsets = self.pools.offsets.get(type_index as usize)?;
        Some(if let Some(offsets) = offsets.get() { offsets } else { self.index_once(type_index) })
    }

    #[cold]
    fn index_once(&self, type_index: u32) -> &Offsets {
        let index = || self.index_pool(type_index, &self.runs()[type_index as usize]).into();
        self.pools.offsets[type_index as usize].get_or_init(index)
    }

    fn runs(&self) -> &[Runs] {
        self.pools.runs.get_or_init(|| {
            let mut runs: Box<[_]> = vec![Runs::new(); self.types.layouts.len()].into();
            for checkpoint in self.checkpoints() {
                if self.locate_pools(checkpoint.body, &mut runs).is_none() {
                    self.fault(Fault::Pool, checkpoint.bytes);
                }
            }
            runs
        })
    }

    /// Oldest first. The chain from the header finds them without a walk over the events.
    fn checkpoints(&self) -> Vec<Record<'_>> {
        self.whole.then(|| self.checkpoint_chain()).flatten().unwrap_or_else(|| {
            if self.whole {
                self.fault(Fault::Chain, &self.bytes()[..0]);
            }
            let records = cursor::records(self.bytes(), &self.segments);
            records.filter(|record| record.type_id == CHECKPOINT_RECORD).collect()
        })
    }

    fn checkpoint_chain(&self) -> Option<Vec<Record<'_>>> {
        let (mut chain, mut offset, mut before) =
            (Vec::new(), self.header().checkpoint_offset, self.bytes());
        while offset != 0 {
            let record = cursor::record_at(before, offset)?;
            let mut body = Some(record.body).filter(|_| record.type_id == CHECKPOINT_RECORD)?;
            cursor::skip_numbers(&mut body, 2)?;
            chain.push(record);
            // Each must end before the last one starts, so the chain cannot loop.
            before = &before[..offset as usize];
            offset = match cursor::number(&mut body)? {
                0 => 0,
                delta => offset.checked_add_signed(delta as i64)?,
            };
        }
        chain.reverse();
        Some(chain)
    }

    fn locate_pools(&self, mut body: &[u8], runs: &mut [Runs]) -> Option<()> {
        cursor::skip_numbers(&mut body, 3)?;
        cursor::fixed::<1>(&mut body)?;
        for pools_left in (0..cursor::count(&mut body)?).rev() {
            let (type_id, count) = (cursor::number(&mut body)?, cursor::count(&mut body)?);
            if count == 0 {
                continue;
            }
            let layout = self.types.by_id(type_id)?;
            let start = cursor::offset_in(self.bytes(), body);
            runs[layout.index as usize].push((count, start..start + body.len()));
            // Entries have no length. The last pool, often the only one, needs no walk.
            for _ in 0..if pools_left > 0 { count } else { 0 } {
                cursor::number(&mut body)?;
                self.types.skip(layout.own, &mut body)?;
            }
        }
        Some(())
    }

    fn index_pool(&self, type_index: u32, runs: &[(usize, Range<usize>)]) -> Offsets {
        let slot = self.types.layouts[type_index as usize].own;
        let (mut entries, mut slow) = (Vec::new(), HashMap::default());
        for (count, bytes) in runs {
            let mut rest = &self.bytes()[bytes.clone()];
            let indexed = (0..*count).try_for_each(|_| {
                let key = cursor::number(&mut rest)?;
                let value = rest;
                self.types.skip(slot, &mut rest)?;
                entries.push((key, cursor::offset_in(self.bytes(), value) as u32));
                if value.len() - rest.len() > SLOW_ENTRY_BYTES
                    && let cost = self.types.cost(slot, value)
                    && cost > SLOW_ENTRY_BYTES
                {
                    slow.entry(key).or_insert(cost);
                }
                Some(())
            });
            if indexed.is_none() {
                self.fault(Fault::Pool, rest);
            }
        }
        Offsets::new(&entries, slow)
    }

    pub(super) fn references(
        &self,
        slot: Slot,
        value: &[u8],
        mut visit: impl FnMut(Reference),
    ) -> bool {
        let mut found = |target: u32, key, from: &[u8], to: &[u8]| {
            if let Some(ty) = self.metadata().types.get(target as usize) {
                let bytes = value.len() - from.len()..value.len() - to.len();
                visit(Reference { type_id: ty.id, key, bytes });
            }
        };
        let decoded = self.walk(slot, &mut &*value, &mut found).is_some();
        if !decoded {
            self.undecodable(value);
        }
        decoded
    }

    fn walk(
        &self,
        slot: Slot,
        bytes: &mut &[u8],
        found: &mut impl FnMut(u32, u64, &[u8], &[u8]),
    ) -> Option<()> {
        let start = *bytes;
        match slot.op {
            Op::Key => found(slot.target, cursor::number(bytes)?, start, bytes),
            Op::String => {
                if let Stored::Pooled(key) = text::take(bytes)? {
                    found(slot.target, key, &start[1..], bytes);
                }
            }
            Op::Struct => {
                for &field in &self.types.layouts[slot.target as usize].slots {
                    self.walk(field, bytes, found)?;
                }
            }
            Op::Array => {
                for _ in 0..cursor::count(bytes)? {
                    self.walk(slot.with(slot.element), bytes, found)?;
                }
            }
            _ => self.types.skip(slot, bytes)?,
        }
        Some(())
    }
}
