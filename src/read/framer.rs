//! Finds where the next chunk ends and which of its bytes can be trusted.
//!
//! A sound chunk is taken at its header's word, with no walk over its records. Anything else is
//! cut off at the next thing that looks like a header, and salvaged.

use super::buffer::Buffer;
use super::layout::Types;
use super::report::Place;
use super::runs::continues;
use super::{Finding, FindingKind, cursor, sealed};
use crate::limits::read::MAX_CHUNK_BYTES;
use crate::wire::{ChunkHeader, METADATA_RECORD, RecordingId, Seal};
use memchr::memmem;
use std::ops::Range;
use std::sync::Arc;

const HEADER: usize = ChunkHeader::LEN;
/// How many distinct metadata records are kept compiled: joined files alternate between a few.
const CACHED_TYPES: usize = 4;

/// What can be read of a chunk.
pub(super) struct Contents {
    pub header: ChunkHeader,
    pub types: Arc<Types>,
    pub segments: Vec<Range<usize>>,
    pub whole: bool,
    pub seen: usize,
    pub seals: Vec<Seal>,
}

/// The next stretch of a stream.
pub(super) struct Framed {
    pub len: usize,
    pub contents: Option<Contents>,
    pub findings: Vec<Finding>,
}

impl Framed {
    /// Drops what concerns the first `seen` bytes, which an earlier look at the chunk has covered.
    pub fn leave_out(&mut self, seen: usize, place: &Place) {
        if seen == 0 {
            return;
        }
        self.findings.retain(|finding| finding.bytes.end > place.offset + seen as u64);
        self.contents.take_if(|contents| {
            contents.seen = seen;
            contents.seals.retain(|seal| seal.header.size > seen as u64);
            contents.segments.last().is_none_or(|segment| segment.end <= seen)
        });
    }
}

type Previous = (ChunkHeader, Option<RecordingId>, Arc<Types>);

#[derive(Default)]
pub(super) struct Framer {
    compiled: Vec<Arc<Types>>,
    /// The chunk before, whose types stand in for lost ones.
    previous: Option<Previous>,
    /// Up to this offset lie bytes that a false size has claimed. Sizes there are checked before
    /// they are followed, or a file of false sizes would take quadratic time.
    pub doubt_until: u64,
}

impl Framer {
    /// Looks at what `buffer` starts with, which must be something.
    pub fn next(&mut self, buffer: &mut Buffer, place: &Place) -> Framed {
        let framed = self.sound(buffer).unwrap_or_else(|| {
            let len = distance_to_next_header(buffer);
            self.salvage(&buffer.fill(len)[..len], place)
        });
        if let Some(Contents { header, seals, types, .. }) = &framed.contents {
            self.previous = Some((*header, seals.first().map(|it| it.recording), types.clone()));
        }
        framed
    }

    fn sound(&mut self, buffer: &mut Buffer) -> Option<Framed> {
        let header = plausible_header(buffer.fill(HEADER))?;
        let len = usize::try_from(header.size).ok().filter(|&len| len <= MAX_CHUNK_BYTES)?;
        if buffer.offset < self.doubt_until && distance_to_next_header(buffer) != len {
            return None;
        }
        let doubt_before = self.doubt_until;
        self.doubt_until = doubt_before.max(buffer.offset + header.size);
        let (chunk, after) = buffer.fill(len + HEADER).split_at_checked(len)?;
        if !after.is_empty() && plausible_header(after).is_none() {
            return None;
        }
        let seals = match Seal::at_end_of(chunk) {
            Some(_) => sealed::verify(chunk)?,
            None => Vec::new(),
        };
        let record = cursor::record_at(chunk, header.metadata_offset)?;
        let types = self.compile(record).ok()?;
        // The JDK's tools drop the seals and leave the metadata last.
        let rewritten = header.metadata_offset + record.bytes.len() as u64 == header.size;
        let unsealed_by_right =
            header.state == ChunkHeader::FINISHED && (!types.declares_seal || rewritten);
        if seals.is_empty() && !unsealed_by_right {
            return None;
        }
        self.doubt_until = doubt_before;
        let segments = vec![Range { start: HEADER, end: len }];
        let contents = Contents { header, types, segments, whole: true, seen: 0, seals };
        Some(Framed { len, contents: Some(contents), findings: Vec::new() })
    }

    fn salvage(&mut self, bytes: &[u8], place: &Place) -> Framed {
        let sealed::Search { flushes, sealed, len } = sealed::search(bytes);
        let chunk = &bytes[..len];
        let mut findings = sealed::judge(chunk, &flushes, place);
        let contents = if flushes.is_empty() {
            self.salvage_unsealed(chunk, sealed, place, &mut findings)
        } else {
            self.salvage_flushes(chunk, &flushes, place, &mut findings)
        };
        Framed { len, contents, findings }
    }

    fn salvage_flushes(
        &mut self,
        chunk: &[u8],
        flushes: &[sealed::Flush],
        place: &Place,
        findings: &mut Vec<Finding>,
    ) -> Option<Contents> {
        let Seal { header, recording, .. } = flushes.last()?.seal;
        let segments: Vec<_> = flushes.iter().map(|flush| flush.bytes.clone()).collect();
        let is_explained = findings.iter().any(|finding| finding.kind == FindingKind::Damage);
        let mut damage = |lost, message: &str| {
            let finding = place.finding(FindingKind::Damage, 0..chunk.len(), message);
            findings.push(Finding { run: Some(recording), lost, ..finding });
        };
        let earlier = self.lender(chunk).filter(|(_, id, _)| *id == Some(recording));
        let types = self.newest_types(chunk, &segments).ok();
        let types = types.or(earlier.map(|(_, _, types)| types)).or_else(|| {
            let types = self.compile(cursor::record_at(chunk, header.metadata_offset)?).ok()?;
            damage(
                None,
                "the only metadata is in a damaged flush, so names and units may be wrong",
            );
            Some(types)
        });
        let Some(types) = types.filter(|_| header.ticks_per_second > 0) else {
            let lost = Some(header.start_unix_ns..header.end_unix_ns());
            damage(lost, "the chunk's metadata or clock cannot be read, so it was skipped");
            return None;
        };
        let named = cursor::record_at(chunk, header.metadata_offset);
        if !is_explained && named.is_none_or(|record| self.compile(record).is_err()) {
            damage(None, "the header does not lead to readable metadata; another copy was used");
        }
        let seals = flushes.iter().map(|flush| flush.seal).collect();
        Some(Contents { header, types, segments, whole: false, seen: 0, seals })
    }

    fn salvage_unsealed(
        &mut self,
        chunk: &[u8],
        has_seal: bool,
        place: &Place,
        findings: &mut Vec<Finding>,
    ) -> Option<Contents> {
        let Some(header) = plausible_header(chunk) else {
            findings.push(place.finding(FindingKind::Damage, 0..chunk.len(), not_a_chunk(chunk)));
            return None;
        };
        let finished = header.state == ChunkHeader::FINISHED && header.metadata_offset != 0;
        let cut = header.size > chunk.len() as u64 && header.metadata_offset != 0;
        let size = if finished && !cut { (header.size as usize).max(HEADER) } else { chunk.len() };
        let mut rest = &chunk[HEADER..size];
        while cursor::record(&mut rest).is_some() {}
        let end = size - rest.len();
        let segments = vec![Range { start: HEADER, end }];

        let named = cursor::record_at(chunk, header.metadata_offset).filter(|_| finished);
        let types = named.and_then(|record| self.compile(record).ok());
        let own_types = types.map_or_else(|| self.newest_types(chunk, &segments), Ok);
        let earlier = self.lender(chunk).filter(|(before, ..)| continues(before, &header));
        let earlier_run = earlier.as_ref().and_then(|(_, run, _)| *run);
        let types = own_types.clone().or_else(|why| earlier.map(|(.., types)| types).ok_or(why));
        let sealed = has_seal || types.as_ref().is_ok_and(|types| types.declares_seal);

        // Our writer puts the header before a chunk's first flush, and sets its state after it.
        let is_opening = header.state == ChunkHeader::UPDATING && cut && !has_seal;
        if is_opening && (sealed || types.is_err()) {
            let finding =
                place.finding(FindingKind::Unfinished, 0..chunk.len(), sealed::HALF_A_FLUSH);
            findings.push(Finding { run: earlier_run, ..finding });
            return None;
        }

        let cause = if cut {
            format!(
                "the recording was cut short: the chunk claims {} bytes but {} remain",
                header.size,
                chunk.len()
            )
        } else if sealed {
            "no flush of the chunk passes its checksum".to_owned()
        } else if !finished {
            "the chunk is unfinished: its writer is still running or was stopped".to_owned()
        } else if end < size {
            "a record has an impossible size".to_owned()
        } else if size < chunk.len() {
            "bytes that are no chunk follow this one".to_owned()
        } else {
            "the chunk's header or metadata is damaged".to_owned()
        };
        let (at, remedy) = match &types {
            _ if sealed => (0, "it was skipped".to_owned()),
            Err(why) => (0, format!("its metadata cannot be read ({why}), so it was skipped")),
            Ok(_) if own_types.is_err() => {
                (end, "it was read with the types of the chunk before".to_owned())
            }
            Ok(_) => (end, "the events up to here were read".to_owned()),
        };
        let flushed = if header.metadata_offset == 0 { 0 } else { header.size };
        let damaged =
            finished || cut || sealed || (end as u64) < flushed || (types.is_err() && flushed > 0);
        let kind = if damaged { FindingKind::Damage } else { FindingKind::Unfinished };
        let incomplete = damaged && (at as u64) < header.size;
        findings.push(Finding {
            run: earlier_run,
            lost: incomplete.then(|| header.start_unix_ns..header.end_unix_ns()),
            ..place.finding(kind, at..chunk.len(), format_args!("{cause}; {remedy}"))
        });
        let types = types.ok().filter(|_| !sealed)?;
        Some(Contents { header, types, segments, whole: false, seen: 0, seals: Vec::new() })
    }

    /// The chunk before, unless it has far more types than `chunk` has bytes: each chunk costs
    /// time in proportion to its types, and a file of bare headers must not cost that for each.
    fn lender(&self, chunk: &[u8]) -> Option<Previous> {
        self.previous.clone().filter(|(.., types)| types.layouts.len() <= chunk.len() + 1024)
    }

    /// Each metadata record repeats the types of those before it, so the last one is enough.
    fn newest_types(
        &mut self,
        chunk: &[u8],
        segments: &[Range<usize>],
    ) -> Result<Arc<Types>, &'static str> {
        let records = cursor::records(chunk, segments);
        let all: Vec<_> = records.filter(|record| record.type_id == METADATA_RECORD).collect();
        let mut attempts = all.into_iter().rev().map(|record| self.compile(record));
        let newest = attempts.next().unwrap_or(Err("there is none"));
        newest.or_else(|why| attempts.find(Result::is_ok).unwrap_or(Err(why)))
    }

    /// Producers reuse metadata ids, so it is the bytes that are compared.
    fn compile(&mut self, record: cursor::Record) -> Result<Arc<Types>, &'static str> {
        let mut source = record.body;
        if record.type_id != METADATA_RECORD || cursor::skip_numbers(&mut source, 3).is_none() {
            return Err("it is not where the header says");
        }
        if let Some(types) = self.compiled.iter().find(|types| *types.source == *source) {
            return Ok(types.clone());
        }
        let types = Arc::new(Types::compile(source)?);
        self.compiled.truncate(CACHED_TYPES - 1);
        self.compiled.insert(0, types.clone());
        Ok(types)
    }
}

pub(crate) fn plausible_header(bytes: &[u8]) -> Option<ChunkHeader> {
    ChunkHeader::from_bytes(bytes.first_chunk()?).filter(|header| {
        matches!(header.major, 1 | 2) && header.ticks_per_second > 0 && header.size >= HEADER as u64
    })
}

fn not_a_chunk(bytes: &[u8]) -> String {
    let len = bytes.len();
    if len < HEADER && ChunkHeader::MAGIC.starts_with(&bytes[..len.min(4)]) {
        format!(
            "the recording was cut short: {len} of the {HEADER} bytes of a chunk's header remain"
        )
    } else {
        format!("{len} bytes that do not start with a valid chunk header were skipped")
    }
}

/// The length of what `buffer` starts with: up to the next header, the end, or the limit.
fn distance_to_next_header(buffer: &mut Buffer) -> usize {
    let (mut from, mut wanted) = (1, 4096);
    loop {
        let bytes = buffer.fill(wanted + Seal::PAYLOAD_LEN);
        let ended = bytes.len() <= wanted;
        let searched = &bytes[..bytes.len().min(wanted + ChunkHeader::MAGIC.len())];
        let mut starts = memmem::find_iter(&searched[from..], &ChunkHeader::MAGIC);
        if let Some(at) = starts.find(|at| starts_chunk(bytes, from + at)) {
            return from + at;
        }
        if ended || wanted >= MAX_CHUNK_BYTES {
            return wanted.min(bytes.len());
        }
        (from, wanted) = (wanted, wanted + wanted.min(16 << 20));
    }
}

/// Seals and HotSpot's checkpoints hold copies of the header, which end where their size says.
fn starts_chunk(bytes: &[u8], at: usize) -> bool {
    let Some(header) = plausible_header(&bytes[at..]) else { return false };
    let in_seal = bytes.get(at..at + Seal::PAYLOAD_LEN).and_then(Seal::at_end_of).is_some();
    let ends_chunk = [HEADER, Seal::PAYLOAD_LEN].iter().any(|len| header.size == (at + len) as u64);
    !in_seal && !ends_chunk
}
