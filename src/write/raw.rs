//! Frames encoded events and pool entries into sealed chunks. It looks inside neither.
//!
//! A flush is: the metadata if it is new to the chunk, a checkpoint with the new pool entries, the
//! events, and the seal. The caller adds every entry that a chunk's events use to that chunk.

use super::{Flush, Sink};
use crate::schema::metadata::{Field, Metadata, Type};
use crate::wire::{
    CHECKPOINT_ENDS_FLUSH, CHECKPOINT_RECORD, ChunkHeader, METADATA_RECORD, RecordingId, Seal,
    varint,
};
use foldhash::HashSet;
use std::collections::BTreeMap;
use std::io;

/// When a chunk starts, and how its ticks count from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Start {
    /// The start, in nanoseconds since the Unix epoch.
    pub unix_ns: i64,
    /// The tick counter at that time.
    pub ticks: i64,
    /// The rate of the tick counter.
    pub ticks_per_second: i64,
}

impl Start {
    /// Ticks are nanoseconds since this time.
    pub const fn nanos_since(unix_ns: i64) -> Self {
        Self { unix_ns, ticks: 0, ticks_per_second: 1_000_000_000 }
    }
}

/// What a flush ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ends {
    /// Only itself.
    Flush,
    /// Its chunk. The next one starts where it ends.
    Chunk,
    /// Its chunk, which is marked as the producer's last.
    Recording,
}

/// Writes sealed chunks from parts that are already encoded.
#[derive(Debug)]
pub struct RawWriter<S> {
    sink: S,
    recording: RecordingId,
    flushes: u64,
    start: Start,
    /// The header as the chunk's last flush left it, if it has had one.
    open: Option<ChunkHeader>,
    metadata: Vec<u8>,
    metadata_is_written: bool,
    seal_type: u64,
    keys: HashSet<(u64, u64)>,
    /// For each pool's type, the count and bytes of the entries that wait for a flush.
    pools: BTreeMap<u64, (u64, Vec<u8>)>,
    pool_bytes: usize,
    events: Vec<u8>,
}

impl<S: Sink> RawWriter<S> {
    /// A writer whose first chunk begins at `start` and declares `metadata`.
    pub fn new(sink: S, recording: RecordingId, start: Start, metadata: &Metadata) -> Self {
        let mut writer = Self {
            sink,
            recording,
            flushes: 0,
            start,
            open: None,
            metadata: Vec::new(),
            metadata_is_written: false,
            seal_type: 0,
            keys: HashSet::default(),
            pools: BTreeMap::new(),
            pool_bytes: 0,
            events: Vec::new(),
        };
        writer.set_metadata(metadata);
        writer
    }

    /// Sets the start of the next chunk, and the recording that it belongs to. Call it between chunks.
    pub fn restart(&mut self, recording: RecordingId, start: Start) {
        assert!(self.open.is_none(), "the chunk before must be closed");
        (self.recording, self.start) = (recording, start);
    }

    /// Replaces the types. Within a chunk, the new ones must include the old, with the same ids.
    pub fn set_metadata(&mut self, metadata: &Metadata) {
        let mut metadata = metadata.clone();
        let byte = id_or_declare(&mut metadata, "byte", Vec::new());
        let payload =
            Field { name: "payload".to_owned(), type_id: byte, array: true, ..Field::default() };
        self.seal_type = id_or_declare(&mut metadata, Seal::TYPE_NAME, vec![payload]);
        let encoded = metadata.encode();
        self.metadata_is_written &= encoded == self.metadata;
        self.metadata = encoded;
    }

    /// Adds a pool entry, unless the chunk has that key. Returns whether it was new.
    pub fn add_entry(&mut self, type_id: u64, key: u64, value: &[u8]) -> bool {
        let new = self.keys.insert((type_id, key));
        if new {
            let (count, bytes) = self.pools.entry(type_id).or_default();
            *count += 1;
            varint::push(bytes, key);
            bytes.extend_from_slice(value);
            self.pool_bytes += varint::len(key) + value.len();
        }
        new
    }

    /// The events that wait for a flush. Append whole records to it.
    pub fn events(&mut self) -> &mut Vec<u8> {
        &mut self.events
    }

    /// About how many bytes wait for a flush.
    pub fn pending_len(&self) -> u64 {
        (self.pool_bytes + self.events.len()) as u64
    }

    /// About how large the chunk is, with what waits for a flush.
    pub fn chunk_len(&self) -> u64 {
        self.open.map_or(0, |header| header.size) + self.pending_len()
    }

    /// The number that the next flush's seal will carry.
    pub fn next_flush(&self) -> u64 {
        self.flushes
    }

    /// Sets the number of the next flush, to go on from another writer's last.
    pub fn set_next_flush(&mut self, number: u64) {
        self.flushes = number;
    }

    /// The start of the chunk that is open, or else of the next.
    pub fn start(&self) -> Start {
        self.start
    }

    /// The recording that the seals name.
    pub fn recording(&self) -> RecordingId {
        self.recording
    }

    /// The sink.
    pub fn sink(&mut self) -> &mut S {
        &mut self.sink
    }

    /// Gives up the sink. Whatever waits for a flush is dropped.
    pub fn into_sink(self) -> S {
        self.sink
    }

    /// Writes what waits, then `more_events` without copying them, then a seal. The chunk then
    /// lasts at least until the tick `until`.
    pub fn flush(&mut self, more_events: &[&[u8]], until: i64, ends: Ends) -> io::Result<()> {
        let mut header = self.next_header(until, ends);
        let start_offset = header.size;
        let front = self.metadata_and_pools(&mut header);
        let mut parts = [&[&front[..], &self.events], more_events].concat();
        header.size += parts.iter().map(|part| part.len() as u64).sum::<u64>();
        let seal = self.seal(&mut header, start_offset, &parts);
        parts.push(&seal);
        let closes_chunk = ends != Ends::Flush;
        self.sink.write(&Flush {
            header,
            opens_chunk: self.open.is_none(),
            closes_chunk,
            parts: &parts,
        })?;

        self.flushes = self.flushes.wrapping_add(1);
        self.events.clear();
        self.pools.clear();
        self.pool_bytes = 0;
        self.metadata_is_written = !closes_chunk;
        self.open = (!closes_chunk).then_some(header);
        if closes_chunk {
            self.keys.clear();
            // Where Unix time ends the ticks stop too, or the two clocks would part.
            self.start.unix_ns = header.end_unix_ns();
            let duration_ns = self.start.unix_ns - header.start_unix_ns;
            self.start.ticks = end_ticks(&ChunkHeader { duration_ns, ..header });
        }
        Ok(())
    }

    /// The header after this flush, but for its size and offsets.
    fn next_header(&self, until: i64, ends: Ends) -> ChunkHeader {
        let Start { unix_ns, ticks, ticks_per_second } = self.start;
        let before = self.open.unwrap_or(ChunkHeader {
            major: 2,
            minor: 1,
            size: ChunkHeader::LEN as u64,
            checkpoint_offset: 0,
            metadata_offset: 0,
            start_unix_ns: unix_ns,
            // JMC drops a chunk that starts when the one before it does.
            duration_ns: 1,
            start_ticks: ticks,
            ticks_per_second,
            state: ChunkHeader::FINISHED,
            flags: ChunkHeader::VARINTS,
        });
        let elapsed = (i128::from(until) - i128::from(ticks)) * 1_000_000_000
            / i128::from(ticks_per_second.max(1));
        let marked_open = ends == Ends::Flush && self.sink.marks_open_chunks();
        ChunkHeader {
            duration_ns: elapsed.clamp(before.duration_ns.into(), i64::MAX.into()) as i64,
            state: if marked_open { (self.flushes % 254) as u8 + 1 } else { ChunkHeader::FINISHED },
            flags: before.flags | if ends == Ends::Recording { ChunkHeader::LAST_CHUNK } else { 0 },
            ..before
        }
    }

    /// The records that go before the events, which start at the header's size.
    fn metadata_and_pools(&self, header: &mut ChunkHeader) -> Vec<u8> {
        let mut out = Vec::new();
        if !self.metadata_is_written {
            header.metadata_offset = header.size;
            // The JDK keeps the previous chunk's types unless this id differs.
            let id = crc32fast::hash(&self.metadata) ^ crc32fast::hash(&self.recording.0);
            let mut head = Vec::new();
            for number in [METADATA_RECORD, header.start_ticks as u64, 0, u64::from(id) + 1] {
                varint::push(&mut head, number);
            }
            varint::push(&mut out, varint::record_size(head.len() + self.metadata.len()) as u64);
            out.extend(head.iter().chain(&self.metadata));
        }
        if !self.pools.is_empty() {
            let mut pools = Vec::with_capacity(self.pool_bytes + 64);
            varint::push(&mut pools, self.pools.len() as u64);
            for (type_id, (count, entries)) in &self.pools {
                varint::push(&mut pools, *type_id);
                varint::push(&mut pools, *count);
                pools.extend_from_slice(entries);
            }
            out.extend(checkpoint_head(header, header.size + out.len() as u64, 0, pools.len()));
            out.extend(pools);
        }
        out
    }

    /// The seal that follows `parts`, which end at the header's size.
    fn seal(&self, header: &mut ChunkHeader, start_offset: u64, parts: &[&[u8]]) -> Vec<u8> {
        let mut pool = Vec::new();
        let (pools, entries, key) = (1, 1, 1);
        for number in [pools, self.seal_type, entries, key, Seal::PAYLOAD_LEN as u64] {
            varint::push(&mut pool, number);
        }
        let mut seal = checkpoint_head(
            header,
            header.size,
            CHECKPOINT_ENDS_FLUSH,
            pool.len() + Seal::PAYLOAD_LEN,
        );
        seal.extend(pool);
        header.size += (seal.len() + Seal::PAYLOAD_LEN) as u64;
        Seal { header: *header, recording: self.recording, flush: self.flushes, start_offset }
            .push_payload(&mut seal);
        let mut crc = crc32fast::Hasher::new();
        parts.iter().for_each(|part| crc.update(part));
        crc.update(&seal);
        seal.extend(crc.finalize().to_be_bytes());
        seal
    }
}

fn end_ticks(header: &ChunkHeader) -> i64 {
    let ticks =
        i128::from(header.duration_ns) * i128::from(header.ticks_per_second) / 1_000_000_000;
    header.start_ticks.wrapping_add(ticks as i64)
}

/// A checkpoint at `offset` up to its pools, which it makes the newest in the header's chain. Its
/// time is the flush's, which is how a JDK that follows the chunk knows how far it has come.
fn checkpoint_head(header: &mut ChunkHeader, offset: u64, kind: u8, pools_len: usize) -> Vec<u8> {
    let to_previous = match std::mem::replace(&mut header.checkpoint_offset, offset) {
        0 => 0,
        previous => previous.wrapping_sub(offset),
    };
    let mut fields = Vec::new();
    for number in [CHECKPOINT_RECORD, end_ticks(header) as u64, 0, to_previous] {
        varint::push(&mut fields, number);
    }
    fields.push(kind);
    let mut head = Vec::new();
    varint::push(&mut head, varint::record_size(fields.len() + pools_len) as u64);
    head.extend(fields);
    head
}

/// The id of the type with this name. One that is missing is declared with the highest id below
/// 2^21 that is free, so that types declared later do not run into it.
fn id_or_declare(metadata: &mut Metadata, name: &str, fields: Vec<Field>) -> u64 {
    if let Some(ty) = metadata.type_named(name) {
        return ty.id;
    }
    let taken: HashSet<_> = metadata.types.iter().map(|ty| ty.id).collect();
    let id = (2..1 << 21).rev().chain(1 << 21..).find(|id| !taken.contains(id)).unwrap_or(u64::MAX);
    metadata.types.push(Type { id, name: name.to_owned(), fields, ..Type::default() });
    id
}
