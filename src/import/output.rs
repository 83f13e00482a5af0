//! Where every importer writes: runs of events, through one [`ChunkWriter`].
//!
//! Times are nanoseconds on the importer's clock. The first error is kept for the end, so the
//! parsers need only ask now and then whether to go on.

use super::Detail;
use super::remarks::Remark;
use crate::events::{
    Collection, GcPause, GcPhase, GcPhaseLevel2, GcPhaseLevel3, GcPhaseLevel4, HeapSummary, Notice,
    OldCollection, YoungCollection,
};
use crate::wire::RecordingId;
use crate::write::{At, ChunkWriter, Event, EventType, StreamSink, Thread};
use std::io::{self, Write};
use std::time::Duration;

/// Small chunks let the reader work on one while the next is parsed.
const CHUNK_BYTES: u64 = 1 << 20;

/// The JDK's views of collections fail unless all of these are declared.
const VIEWED: [&EventType; 9] = [
    Collection::TYPE,
    YoungCollection::TYPE,
    OldCollection::TYPE,
    HeapSummary::TYPE,
    GcPause::TYPE,
    GcPhase::TYPE,
    GcPhaseLevel2::TYPE,
    GcPhaseLevel3::TYPE,
    GcPhaseLevel4::TYPE,
];

type Writer<'a> = ChunkWriter<StreamSink<&'a mut dyn Write>>;

/// What a notice means for the results.
#[derive(Clone, Copy)]
pub(super) enum Code {
    Untimed,
    PausesUnknown,
    Incomplete,
    Info,
}

pub(super) struct Output<'a> {
    /// Before the first run, the destination. Neither is there if events are to be discarded.
    unused: Option<&'a mut dyn Write>,
    writer: Option<Writer<'a>>,
    error: Option<io::Error>,
    detail: Detail,
    /// Sets these runs' ids apart from those of other inputs.
    fingerprint: u64,
    runs: u64,
    in_run: bool,
    /// When the run starts.
    start: i64,
}

pub(super) fn timespan(nanos: i64) -> Duration {
    Duration::from_nanos(nanos.max(0) as u64)
}

impl<'a> Output<'a> {
    pub(super) fn new(out: &'a mut dyn Write, detail: Detail) -> Self {
        Self { unused: Some(out), detail, ..Self::discarding() }
    }

    /// An output for a parser that only looks.
    pub(super) fn discarding() -> Self {
        let detail = Detail::Pauses;
        Self {
            unused: None,
            writer: None,
            error: None,
            detail,
            fingerprint: 0,
            runs: 0,
            in_run: false,
            start: 0,
        }
    }

    #[inline]
    pub(super) fn wants_details(&self) -> bool {
        self.detail >= Detail::Collections
    }

    #[inline]
    pub(super) fn wants_everything(&self) -> bool {
        self.detail == Detail::Everything
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// What follows is of another input, which has this fingerprint.
    pub(super) fn start_input(&mut self, fingerprint: u64) {
        (self.fingerprint, self.in_run) = (fingerprint, false);
    }

    /// Gives an input that had no events a run, for its notices and so that it counts as read.
    pub(super) fn ensure_run(&mut self) {
        if !self.in_run {
            self.start_run(0, 0);
        }
    }

    /// Begins a run at the time `start`, on a clock that reads zero at `epoch_unix_ns`.
    pub(super) fn start_run(&mut self, epoch_unix_ns: i64, start: i64) {
        let id =
            RecordingId((u128::from(self.fingerprint) << 64 | u128::from(self.runs)).to_be_bytes());
        let origin = epoch_unix_ns.saturating_add(start);
        (self.runs, self.in_run, self.start) = (self.runs + 1, true, start);
        let Some(out) = self.unused.take() else {
            return self.with(|writer| writer.restart(id, origin));
        };
        let writer = self.writer.insert(ChunkWriter::with_sink(StreamSink::new(out), id, origin));
        writer.set_chunk_size(CHUNK_BYTES);
        if self.wants_everything() {
            self.with(|writer| Ok(writer.declare_all(VIEWED)?));
        }
    }

    /// Runs `work` on the writer, unless something has failed.
    #[inline]
    pub(super) fn with(&mut self, work: impl FnOnce(&mut Writer<'a>) -> io::Result<()>) {
        if let Some(writer) = &mut self.writer
            && let Err(error) = work(writer)
        {
            (self.writer, self.error) = (None, Some(error));
        }
    }

    /// The place of a span in its run. One that begins before the run is moved to its start.
    #[inline]
    pub(super) fn at<'t>(&self, start: i64, end: i64, thread: Option<&'t Thread>) -> At<'t> {
        At {
            start: (start - self.start).max(0) as u64,
            duration: (end - start).max(0) as u64,
            thread,
        }
    }

    #[inline]
    pub(super) fn write(&mut self, at: At<'_>, event: &impl Event) {
        self.with(|writer| writer.write(at, event));
    }

    #[inline]
    pub(super) fn span(&mut self, start: i64, end: i64, event: &impl Event) {
        self.write(self.at(start, end, None), event);
    }

    #[inline]
    pub(super) fn instant(&mut self, time: i64, event: &impl Event) {
        self.span(time, time, event);
    }

    /// Makes the run last at least until `time`.
    #[inline]
    pub(super) fn reach(&mut self, time: i64) {
        if let Some(writer) = &mut self.writer {
            writer.extend_to((time - self.start).max(0) as u64);
        }
    }

    pub(super) fn collection(
        &mut self,
        start: i64,
        end: i64,
        is_young: bool,
        event: &Collection<'_>,
    ) {
        self.span(start, end, event);
        match is_young {
            true => self.span(start, end, &YoungCollection { gc_id: event.gc_id }),
            false => self.span(start, end, &OldCollection { gc_id: event.gc_id }),
        }
    }

    /// Writes the times and the bytes in use before and after a collection.
    pub(super) fn heap(&mut self, gc_id: u32, sizes: [(i64, i64); 2]) {
        for ((time, used), when) in sizes.into_iter().zip(["Before GC", "After GC"]) {
            self.instant(time, &HeapSummary { gc_id, when, heap_used: used.max(0) as u64 });
        }
    }

    pub(super) fn notice(&mut self, code: Code, message: &str) {
        let code = match code {
            Code::Untimed => "untimed",
            Code::PausesUnknown => "pauses-unknown",
            Code::Incomplete => "incomplete",
            Code::Info => "info",
        };
        self.ensure_run();
        self.instant(self.start, &Notice { code, message });
    }

    /// Gives a notice about some lines, if there are any.
    pub(super) fn remark(&mut self, code: Code, remark: &Remark, what: &str, files: &[String]) {
        if let Some(message) = remark.message(what, files) {
            self.notice(code, &message);
        }
    }

    pub(super) fn finish(self) -> io::Result<()> {
        match (self.error, self.writer) {
            (Some(error), _) => Err(error),
            (None, writer) => writer.map_or(Ok(()), |writer| writer.finish().map(drop)),
        }
    }
}
