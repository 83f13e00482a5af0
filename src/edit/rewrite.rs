//! The one pass that every edit is: admit the chunks in order, copy several at once, join them in
//! order, and mark what was missing.

use super::copy::{Piece, copy};
use super::join::Joiner;
use super::marks::Marks;
use super::select::{Cut, Selector};
use super::source::{Sources, Tail};
use super::verify::counted;
use crate::input::crash;
use crate::read::{Finding, Reader, parallel};
use crate::text::Nanos;
use crate::write::Sink;
use std::{fmt, io};

/// What an edit did. What was wrong with its input is in the reader's report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edited {
    /// The events that were written, not counting those that mark a gap or damage.
    pub events: u64,
    /// The chunks that were written.
    pub chunks: u64,
    /// The runs that they belong to.
    pub runs: u64,
    /// The events that a cut left out.
    pub removed: u64,
    /// The events that were left out because the input had the same flush or chunk twice.
    pub repeated: u64,
    /// The events, among `events`, that came from the rings of a crashed recorder.
    pub recovered: u64,
    /// The gaps that were marked.
    pub gaps: u64,
    /// What the user should know, such as a name that matched nothing.
    pub warnings: Vec<String>,
}

pub(super) struct Rewrite<S> {
    sources: Sources,
    selector: Selector,
    out: Written<S>,
    /// Recovered events go on exactly from these, so a torn flush after one cost nothing.
    mended: Vec<Tail>,
    /// What is wrong with the recovered events.
    findings: Vec<Finding>,
}

struct Written<S> {
    joiner: Joiner<S>,
    marks: Marks,
    edited: Edited,
}

impl<S: Sink> Written<S> {
    fn add(&mut self, piece: &Piece) -> io::Result<()> {
        self.edited.removed += piece.counts.removed;
        self.edited.repeated += piece.counts.repeated;
        let Some(time) = &piece.time else { return Ok(()) };
        self.edited.events += piece.counts.kept;
        self.edited.chunks += 1;
        self.marks.add_piece(piece, time.clone());
        self.joiner.add(piece, time.clone())
    }
}

impl<S: Sink> Rewrite<S> {
    /// Writes what `cut` keeps of all that `reader` yields.
    pub fn of(reader: &mut Reader, cut: &Cut, joiner: Joiner<S>) -> io::Result<Self> {
        let start_ns = reader.start_ns().map_err(io::Error::other)?;
        let (mut sources, selector) = (Sources::default(), Selector::new(cut, start_ns));
        let mut out = Written { joiner, marks: Marks::default(), edited: Edited::default() };
        let (threads, mut end_ns) = (reader.threads(), start_ns);
        let is_imported = reader.report().imported;
        let admitted = reader.map(|chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            if is_imported {
                chunk.report_incomplete();
            }
            end_ns = end_ns.max(chunk.end_ns());
            io::Result::Ok(sources.admit(chunk, false))
        });
        let copy = |source: io::Result<_>| source.map(|source| copy(&source, &selector));
        parallel::map_in_order(admitted, threads, copy, |piece| out.add(&piece?))?;
        if out.edited.chunks == 0 {
            let length = Nanos(end_ns.saturating_sub(start_ns));
            let message = format!("none of the recording lies in that time; it lasts {length}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        out.edited.warnings = selector.unmatched(&sources.registry.events, out.edited.events)?;
        Ok(Self { sources, selector, out, mended: Vec::new(), findings: Vec::new() })
    }

    /// Adds what crashed recorders had committed but not flushed.
    pub fn recover(&mut self) -> io::Result<()> {
        let mut tails: Vec<_> = self.sources.tails.drain().map(|(_, tail)| tail).collect();
        tails.retain(|tail| !tail.seal.header.is_last());
        tails.sort_by_key(|tail| tail.seal.header.end_unix_ns());
        for tail in tails {
            match crash::chunk_after(&tail.seal) {
                Ok(Some(bytes)) => self.add_recovered(bytes, tail)?,
                Ok(None) => {}
                Err(error) => {
                    let warning = format!("the crash's last events cannot be recovered: {error}");
                    self.out.edited.warnings.push(warning);
                }
            }
        }
        Ok(())
    }

    fn add_recovered(&mut self, bytes: Vec<u8>, tail: Tail) -> io::Result<()> {
        let mut reader = Reader::from_bytes(bytes);
        let chunk = reader.next().transpose().map_err(io::Error::other)?;
        let Some(chunk) = chunk else { return Ok(()) };
        let (next_flush, until) = (chunk.seals().first().map(|seal| seal.flush), chunk.end_ns());
        let piece = copy(&self.sources.admit(chunk, true), &self.selector);
        self.out.edited.recovered += piece.counts.kept;
        self.out.add(&piece)?;
        self.findings.extend(reader.report().findings);
        if next_flush == tail.seal.flush.checked_add(1) {
            self.mended.push(tail);
        } else {
            let reason = "the file lacks the last flushes before the crash";
            self.out.marks.add_gap(piece.run, tail.seal.header.end_unix_ns()..until, reason);
        }
        Ok(())
    }

    /// Marks what `reader` found missing, and ends the output.
    pub fn finish(self, reader: &Reader) -> io::Result<(Edited, S)> {
        let Self { mut sources, selector, out, mended, findings } = self;
        let Written { mut joiner, mut marks, mut edited } = out;
        let report = reader.report();
        let is_mended = |finding: &Finding| {
            mended.iter().any(|tail| {
                *finding.file == tail.file
                    && finding.bytes.start >= tail.offset
                    && finding.run.is_none_or(|run| run == tail.seal.recording)
            })
        };
        for finding in report.findings.iter().filter(|it| !is_mended(it)).chain(&findings) {
            marks.add_finding(finding, finding.run.map(|run| sources.run(run)));
        }
        marks.add_unlisted(&report);

        edited.runs = marks.runs();
        let (recordings, gaps) = marks.into_recordings(&selector.time)?;
        edited.gaps = gaps;
        let everything = Selector::new(&Cut::default(), 0);
        for chunk in recordings.into_iter().flat_map(Reader::from_bytes) {
            let chunk = chunk.map_err(io::Error::other)?;
            // Marks do not make a run longer.
            let time = chunk.start_ns()..chunk.start_ns();
            joiner.add(&copy(&sources.admit(chunk, false), &everything), time)?;
            edited.chunks += 1;
        }
        Ok((edited, joiner.finish()?))
    }
}

/// One line, such as `1200 events in 3 chunks; 40 removed`.
impl fmt::Display for Edited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", counted(self.events, "event"), counted(self.chunks, "chunk"))?;
        if self.runs > 1 {
            write!(f, " of {} runs", self.runs)?;
        }
        let facts = [
            (self.removed, "event", "removed"),
            (self.repeated, "repeated event", "left out"),
            (self.recovered, "event", "recovered from the crash's shared memory"),
            (self.gaps, "gap", "marked"),
        ];
        let mut facts = facts.into_iter().filter(|(count, ..)| *count > 0);
        facts.try_for_each(|(count, thing, done)| write!(f, "; {} {done}", counted(count, thing)))
    }
}
