//! Tells which run of which process a chunk belongs to, and notices what is missing between chunks.

use super::framer::Contents;
use super::report::{Journal, Place};
use super::{Finding, FindingKind};
use crate::wire::{ChunkHeader, RecordingId, Seal};
use foldhash::{HashMap, HashSet};
use std::collections::VecDeque;

/// How many unsealed runs are remembered, for files in which the chunks of several alternate.
const OPEN_RUNS: usize = 256;
const MILLISECOND: f64 = 1e6;

#[derive(Default)]
pub(super) struct Runs {
    /// The last seal of each recording, and where it ends.
    sealed: HashMap<RecordingId, (Seal, Place)>,
    /// The last header of each of the other runs, and its id for strings, which producers differ in.
    inferred: VecDeque<(ChunkHeader, Option<u64>, RecordingId)>,
    inferred_ids: HashSet<RecordingId>,
    /// Whether events were reported lost since the last good flush.
    pub after_loss: bool,
}

impl Runs {
    pub fn assign(&mut self, contents: &Contents, place: &Place, journal: &Journal) -> RecordingId {
        let (Some(first), Some(last)) = (contents.seals.first(), contents.seals.last()) else {
            return self.infer(contents);
        };
        let len = contents.segments.last().map_or(0, |segment| segment.end);
        let end = Place { file: place.file.clone(), offset: place.offset + len as u64 };
        if let Some((before, _)) = self.sealed.insert(last.recording, (*last, end))
            && let Some(finding) = self.between(&before, first, place)
        {
            journal.add(Finding { run: Some(first.recording), ..finding });
        }
        last.recording
    }

    fn between(&self, before: &Seal, next: &Seal, place: &Place) -> Option<Finding> {
        if next.flush <= before.flush {
            let message = "this part of the recording is repeated or out of order; \
                events that occur twice are counted twice";
            return Some(place.finding(FindingKind::Notice, 0..0, message));
        }
        let missing = next.flush - before.flush - 1;
        let (from, to) = (before.header.end_unix_ns(), next.header.start_unix_ns);
        let at_start = next.start_offset == ChunkHeader::LEN as u64;
        if missing == 0 || ((self.after_loss || !at_start) && from >= to) {
            return None;
        }
        // A dump is complete in itself: what lies between two of them was never promised.
        let kind = if before.header.is_last() { FindingKind::Notice } else { FindingKind::Damage };
        let message = format!("{missing} of the recording's flushes are missing before this chunk");
        Some(Finding { lost: Some(from..to.max(from)), ..place.finding(kind, 0..0, message) })
    }

    fn infer(&mut self, contents: &Contents) -> RecordingId {
        let (header, types) = (contents.header, &contents.types);
        let string_id = types.string.map(|index| types.metadata.types[index as usize].id);
        let grew = |before: &ChunkHeader| {
            contents.seen > 0 && before.start_unix_ns == header.start_unix_ns
        };
        let nearest = (self.inferred.iter().enumerate())
            .filter(|(_, (before, id, _))| {
                *id == string_id && (grew(before) || continues(before, &header))
            })
            .min_by_key(|(_, (before, ..))| before.end_unix_ns().abs_diff(header.start_unix_ns))
            .map(|(index, _)| index);
        let run = match nearest.and_then(|index| self.inferred.remove(index)) {
            Some((.., run)) => run,
            None => self.new_id(&header),
        };
        self.inferred.truncate(OPEN_RUNS - 1);
        self.inferred.push_front((header, string_id, run));
        run
    }

    /// Made of the first chunk's clock, so that it is the same each time that the file is read.
    fn new_id(&mut self, header: &ChunkHeader) -> RecordingId {
        let clock = (header.start_unix_ns as u128) << 64 | u128::from(header.start_ticks as u64);
        let taken = self.inferred_ids.len() as u128;
        (0..)
            .map(|attempt| RecordingId(clock.wrapping_add(attempt * taken).to_be_bytes()))
            .find(|&id| self.inferred_ids.insert(id))
            .expect("the candidates never end")
    }

    /// Reports the recordings that stop without their last chunk.
    pub fn finish(&mut self, journal: &Journal) {
        let findings = journal.report().findings;
        let told: HashSet<_> = findings.iter().map(|it| (&it.file, it.bytes.start)).collect();
        for (run, (seal, end)) in self.sealed.drain() {
            if !seal.header.is_last() && !told.contains(&(&end.file, end.offset)) {
                let message =
                    "the recording is unfinished: its writer is still running or was stopped";
                let finding = end.finding(FindingKind::Unfinished, 0..0, message);
                journal.add(Finding { run: Some(run), ..finding });
            }
        }
    }
}

/// Whether `next` starts where `before` ends, by the wall clock and by the tick counter alike.
/// There is slack because some producers round to milliseconds and estimate their tick rate.
pub(super) fn continues(before: &ChunkHeader, next: &ChunkHeader) -> bool {
    let elapsed = next.start_unix_ns as f64 - before.start_unix_ns as f64;
    let gap = elapsed - before.duration_ns as f64;
    let rate = before.ticks_per_second as f64;
    let ticked = (next.start_ticks as f64 - before.start_ticks as f64) / rate * 1e9;
    before.major == next.major
        && next.start_unix_ns > before.start_unix_ns
        && (next.ticks_per_second as f64 / rate - 1.0).abs() < 0.01
        && (-2.0 * MILLISECOND..1000.0 * MILLISECOND).contains(&gap)
        && (ticked - elapsed).abs() < 20.0 * MILLISECOND + elapsed / 100.0
}
