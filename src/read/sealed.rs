//! Checks the seals of a chunk, and works out what is left of one that fails.

use super::report::Place;
use super::{Finding, FindingKind};
use crate::wire::{ChunkHeader, Seal};
use memchr::memmem;
use std::ops::Range;

pub(super) const HALF_A_FLUSH: &str = "the recording is unfinished: half a flush was left out";

/// A flush whose checksum matches.
pub(super) struct Flush {
    pub bytes: Range<usize>,
    pub seal: Seal,
}

/// The flush that `chunk` ends with, by its seal's word. The checksum is not checked.
fn claimed_at_end(chunk: &[u8]) -> Option<Flush> {
    let seal = Seal::at_end_of(chunk)?;
    let len = usize::try_from(seal.header.size.checked_sub(seal.start_offset)?).ok()?;
    let start = chunk.len().checked_sub(len).filter(|_| len >= Seal::PAYLOAD_LEN)?;
    Some(Flush { bytes: start..chunk.len(), seal })
}

/// The seals of a chunk in which nothing is wrong. Each says where the one before it ends.
pub(super) fn verify(chunk: &[u8]) -> Option<Vec<Seal>> {
    let mut seals = Vec::<Seal>::new();
    let mut rest = chunk;
    while rest.len() > ChunkHeader::LEN {
        let Flush { bytes, seal } = claimed_at_end(rest)?;
        let fits = seals.last().is_none_or(|next| follows(&seal, next));
        if !fits
            || seal.header.size != rest.len() as u64
            || !Seal::crc_matches(&rest[bytes.clone()])
        {
            return None;
        }
        seals.push(seal);
        rest = &rest[..bytes.start];
    }
    seals.reverse();
    (rest == seals.last()?.header.to_bytes()).then_some(seals)
}

fn follows(seal: &Seal, next: &Seal) -> bool {
    same_chunk(seal, next) && seal.flush.checked_add(1) == Some(next.flush)
}

fn same_chunk(a: &Seal, b: &Seal) -> bool {
    (a.recording, a.header.start_unix_ns) == (b.recording, b.header.start_unix_ns)
}

/// What a search of damaged bytes for seals found.
pub(super) struct Search {
    pub flushes: Vec<Flush>,
    /// Whether there is any seal, good or not.
    pub sealed: bool,
    /// Where the chunk ends: before the bytes do, if a chunk that has lost its header follows.
    pub len: usize,
}

pub(super) fn search(bytes: &[u8]) -> Search {
    let mut found = Search { flushes: Vec::new(), sealed: false, len: bytes.len() };
    // True flushes do not overlap, so this only stops seals that were made to waste time.
    let mut budget = 4 * bytes.len();
    for magic in memmem::find_iter(bytes, &Seal::MAGIC) {
        let Some(to_end) = bytes.get(..magic + Seal::MAGIC.len() + Seal::CRC_LEN) else { break };
        found.sealed |= Seal::at_end_of(to_end).is_some();
        let Some(flush) = claimed_at_end(to_end) else { continue };
        let last = found.flushes.last();
        let free_from = last.map_or(0, |last| last.bytes.end);
        if flush.bytes.start < free_from || flush.bytes.len() > budget {
            continue;
        }
        budget -= flush.bytes.len();
        if !Seal::crc_matches(&bytes[flush.bytes.clone()]) {
            continue;
        }
        if last.is_some_and(|last| {
            !same_chunk(&last.seal, &flush.seal) || flush.seal.flush <= last.seal.flush
        }) {
            let base = (flush.bytes.start as u64).saturating_sub(flush.seal.start_offset);
            found.len = free_from.max(base as usize);
            break;
        }
        found.flushes.push(flush);
    }
    found
}

/// Says what is wrong with a chunk that has at least one good flush.
pub(super) fn judge(chunk: &[u8], flushes: &[Flush], place: &Place) -> Vec<Finding> {
    let Some(last) = flushes.last() else { return Vec::new() };
    let mut findings = Vec::new();
    let mut add = |kind, bytes, lost, message: &str| {
        let run = Some(last.seal.recording);
        findings.push(Finding { run, lost, ..place.finding(kind, bytes, message) });
    };

    let (mut offset, mut time) = (ChunkHeader::LEN, last.seal.header.start_unix_ns);
    let mut previous: Option<&Seal> = None;
    for Flush { bytes, seal } in flushes {
        let in_turn = match previous {
            Some(previous) => follows(previous, seal),
            None => seal.start_offset == ChunkHeader::LEN as u64,
        };
        if bytes.start != offset || !in_turn {
            let lost = (!in_turn).then(|| time..seal.header.end_unix_ns());
            let message = "a flush fails its checksum and was skipped; \
                names and stacks that it introduced read as null in the rest of the chunk";
            add(FindingKind::Damage, offset.min(bytes.start)..bytes.start, lost, message);
        }
        (offset, time, previous) = (bytes.end, seal.header.end_unix_ns(), Some(seal));
    }

    let stored = chunk.first_chunk().and_then(ChunkHeader::from_bytes);
    let updating = stored.is_some_and(|header| header.state == ChunkHeader::UPDATING);
    let vouched =
        updating || flushes.iter().any(|it| chunk.starts_with(&it.seal.header.to_bytes()));
    let closed = last.seal.header.is_last();
    let tail = offset..chunk.len();
    // A header that is ahead of the good flushes tells what is missing, unless it is itself wrong.
    let ahead = stored.filter(|header| {
        header.size > last.seal.header.size && header.checkpoint_offset >= last.seal.header.size
    });
    match ahead {
        Some(header) if !updating => {
            let message = if header.size > chunk.len() as u64 {
                format!(
                    "the recording was cut short: the chunk claims {} bytes but {} remain; \
                    it was read up to its last whole flush",
                    header.size,
                    chunk.len()
                )
            } else {
                "a flush fails its checksum and was skipped".to_owned()
            };
            add(FindingKind::Damage, tail, Some(time..header.end_unix_ns().max(time)), &message);
            return findings;
        }
        _ if !vouched => {
            let message = "the chunk's header is damaged; the copy in its last seal was used";
            add(FindingKind::Damage, 0..ChunkHeader::LEN, None, message);
        }
        _ if tail.is_empty() && stored != Some(last.seal.header) => {
            let message =
                "the recording is unfinished: its header does not count the last flush yet";
            add(FindingKind::Unfinished, tail.clone(), None, message);
        }
        _ => {}
    }
    if !tail.is_empty() && closed {
        add(FindingKind::Damage, tail, None, "bytes that are no chunk follow the recording");
    } else if !tail.is_empty() {
        add(FindingKind::Unfinished, tail, None, HALF_A_FLUSH);
    }
    findings
}
