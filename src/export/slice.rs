//! One chunk as a timeline of its own.

use super::Error;
use super::ledger::Entry;
use super::seams::{self, Piece};
use crate::read::{self, Chunk, Report};
use crate::timeline::{Joined, Load, Part, Run, Symbols, Timeline, UNNUMBERED, no_such_event};
use std::mem;

/// One chunk's spans, frames and gaps, with ids of their own.
#[derive(Default)]
pub(super) struct Slice {
    pub run: Run,
    pub symbols: Symbols,
    pub source: String,
    /// Whether frames carry numbers. Otherwise they count from one in each chunk, which says nothing.
    pub has_frame_numbers: bool,
    /// The events of its first and last safepoints, for [`seams::Seams`]. They are not in `run`.
    pub outer_safepoints: Vec<Piece>,
    pub unknown_frame: Option<read::Error>,
}

impl Slice {
    pub fn of(chunk: &Chunk, load: &Load) -> Result<Self, Error> {
        let mut part = Part::of(chunk, load);
        let has_frame_numbers = part.draft.run.frames.iter().all(|it| it.number != UNNUMBERED);
        let outer_safepoints = seams::take_outer(&mut part);
        // Another chunk may have it.
        let unknown_frame = (load.frame_event.as_ref().zip(part.other_types.take()))
            .map(|(wanted, types)| no_such_event(chunk.file(), wanted, &types));
        let mut joined = Joined::default();
        joined.add(part);
        let Timeline { mut runs, symbols, .. } = joined.finish(&Report::default(), load)?;
        let (run, source) = (runs.pop().unwrap_or_default(), chunk.file().to_owned());
        Ok(Self { run, symbols, source, has_frame_numbers, outer_safepoints, unknown_frame })
    }

    /// A time of its run, in nanoseconds since 1970.
    #[inline]
    pub fn unix_ns(&self, time: i64) -> i64 {
        self.run.start_unix_ns.saturating_add(time)
    }

    /// Takes out what the ledger keeps.
    pub fn take_entry(&mut self) -> Entry {
        let mut gaps = mem::take(&mut self.run.gaps);
        for gap in &mut gaps {
            (gap.start, gap.end) = (self.unix_ns(gap.start), self.unix_ns(gap.end));
        }
        let time = self.unix_ns(0)..self.unix_ns(self.run.duration);
        let outer = self.outer_safepoints.iter().map(Piece::time);
        Entry {
            id: self.run.id.clone(),
            source: self.source.clone(),
            labels: self.run.labels.clone(),
            time: outer.fold(time, |all, it| all.start.min(it.start)..all.end.max(it.end)),
            gaps,
            notices: mem::take(&mut self.run.notices),
            unknown_frame: self.unknown_frame.take(),
        }
    }
}
