//! What the input lacked, written down as events: the output is sound, and still owns up to it.

use super::copy::Piece;
use crate::events::{DataLoss, Notice};
use crate::read::{Finding, FindingKind, Report, Verdict};
use crate::wire::{RecordingId, Seal};
use crate::write::{At, ChunkWriter, StreamSink};
use std::collections::BTreeMap;
use std::io;
use std::ops::{Range, RangeInclusive};

/// Parts of a run that lie closer than this are taken to touch.
const SLACK_NS: i64 = 1_000_000;

/// The code of a notice that keeps a result from being complete, as a gap does.
const INCOMPLETE: &str = "incomplete";
const INFO: &str = "info";

struct Gap {
    time: Range<i64>,
    /// Zero if the number is not known.
    events: u64,
    bytes: u64,
    reason: String,
}

#[derive(Default)]
struct Run {
    /// The time and the seals that each of its chunks had.
    chunks: Vec<(Range<i64>, Option<[Seal; 2]>)>,
    gaps: Vec<Gap>,
    /// The code and the message of each.
    notices: Vec<(&'static str, String)>,
}

#[derive(Default)]
pub(super) struct Marks {
    runs: BTreeMap<RecordingId, Run>,
    last_run: Option<RecordingId>,
}

impl Marks {
    pub fn runs(&self) -> u64 {
        self.runs.len() as u64
    }

    /// Notes a piece that went into the output.
    pub fn add_piece(&mut self, piece: &Piece, time: Range<i64>) {
        self.last_run = Some(piece.run);
        let run = self.runs.entry(piece.run).or_default();
        run.chunks.push((time.clone(), piece.seals));
        if let events @ 1.. = piece.counts.undecodable {
            let reason = "events that did not fit their type were dropped".into();
            run.gaps.push(Gap { time, events, bytes: 0, reason });
        }
    }

    /// Notes damage, after the last piece. The name of its file is left out, as no part of the run.
    pub fn add_finding(&mut self, finding: &Finding, run: Option<RecordingId>) {
        let Finding { kind, bytes, lost, message, .. } = finding;
        let Some(run) = self.run(run).filter(|_| *kind == FindingKind::Damage) else { return };
        let reason = format!("the original was damaged: {message}");
        match *lost {
            Some(Range { start, end }) => {
                let bytes = bytes.end.saturating_sub(bytes.start);
                run.gaps.push(Gap { time: start..end.max(start), events: 0, bytes, reason });
            }
            None => run.notices.push((INCOMPLETE, reason)),
        }
    }

    pub fn add_gap(&mut self, run: RecordingId, time: Range<i64>, reason: &str) {
        if let Some(run) = self.run(Some(run)) {
            let time = time.start..time.end.max(time.start);
            run.gaps.push(Gap { time, events: 0, bytes: 0, reason: reason.into() });
        }
    }

    /// Notes the findings that were too many to list.
    pub fn add_unlisted(&mut self, report: &Report) {
        if let Some(run) = self.run(None).filter(|_| report.unlisted > 0) {
            let code = if report.verdict == Verdict::Damaged { INCOMPLETE } else { INFO };
            run.notices.push((code, format!("the original had {} more faults", report.unlisted)));
        }
    }

    /// What concerns no run in the output goes with the last.
    fn run(&mut self, run: Option<RecordingId>) -> Option<&mut Run> {
        let run = run.filter(|run| self.runs.contains_key(run)).or(self.last_run)?;
        self.runs.get_mut(&run)
    }

    /// One small recording for each run that has marks, which starts where that run ends, and the
    /// number of gaps in them. Only gaps that reach into `wanted` count.
    pub fn into_recordings(self, wanted: &RangeInclusive<i64>) -> io::Result<(Vec<Vec<u8>>, u64)> {
        let (mut recordings, mut gaps) = (Vec::new(), 0);
        for (id, mut run) in self.runs {
            let end = run.mark_seams();
            run.gaps
                .retain(|gap| gap.time.start <= *wanted.end() && gap.time.end >= *wanted.start());
            gaps += run.gaps.len() as u64;
            if !run.gaps.is_empty() || !run.notices.is_empty() {
                recordings.push(run.write(id, end)?);
            }
        }
        Ok((recordings, gaps))
    }
}

impl Run {
    /// Marks where dumps or cuts of the run do not meet. Returns when the run ends.
    fn mark_seams(&mut self) -> i64 {
        self.chunks.sort_by_key(|(time, _)| (time.start, time.end));
        let (mut end, mut last, mut overlaps) = (i64::MIN, None, false);
        for (time, seals) in &self.chunks {
            let follows =
                |last: Seal| seals.is_some_and(|[it, _]| it.flush == last.flush.wrapping_add(1));
            if last.is_some_and(|last: Seal| last.header.is_last() && !follows(last)) {
                overlaps |= end.min(time.end).saturating_sub(time.start) > SLACK_NS;
                if time.start.saturating_sub(end) > SLACK_NS {
                    let reason = "none of the parts that were joined covers this time".into();
                    self.gaps.push(Gap { time: end..time.start, events: 0, bytes: 0, reason });
                }
            }
            if time.end >= end {
                (end, last) = (time.end, seals.map(|[_, last]| last));
            }
        }
        let twice = "parts that were joined overlap; events that both hold are counted twice";
        self.notices.extend(overlaps.then(|| (INFO, twice.into())));
        end
    }

    fn write(&self, id: RecordingId, end: i64) -> io::Result<Vec<u8>> {
        let origin = self.gaps.iter().map(|gap| gap.time.start).fold(end, i64::min);
        let since_origin = |time: i64| time.saturating_sub(origin) as u64;
        let mut writer = ChunkWriter::with_sink(StreamSink::new(Vec::new()), id, origin);
        writer.start_at(since_origin(end));
        let mut total = 0u64;
        for Gap { time, events, bytes, reason } in &self.gaps {
            total = total.saturating_add(*bytes);
            let loss =
                DataLoss { amount: *bytes, total, lost_events: *events, lost_type: "", reason };
            let start = since_origin(time.start);
            writer.write(At::span(start, since_origin(time.end) - start), &loss)?;
        }
        for (code, message) in &self.notices {
            writer.write(At::instant(since_origin(end)), &Notice { code, message })?;
        }
        Ok(writer.finish()?.into_inner())
    }
}
