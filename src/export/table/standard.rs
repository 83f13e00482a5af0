//! The tables that mean the same whatever produced the recording.

use super::rows::{Batch, Cell, Filled, Kind, Origin, Rows, Table};
use crate::analysis::{Selection, Sliding, worst_thread};
use crate::export::Error;
use crate::export::ledger::Entry;
use crate::export::slice::Slice;
use crate::timeline::{Notice, NoticeCode, Run, Span, Symbols, ThreadId};
use std::sync::Arc;

/// The columns that say when. The second has the precision that the first lacks.
pub const WHEN: [(&str, Kind); 3] =
    [("start_time", Kind::Time), ("start_unix_ns", Kind::Int), ("duration_ns", Kind::Int)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    Recordings,
    Pauses,
    Spans,
    Frames,
    Stacks,
}

impl Standard {
    pub const ALL: [Self; 5] =
        [Self::Recordings, Self::Pauses, Self::Spans, Self::Frames, Self::Stacks];

    pub fn name(self) -> &'static str {
        ["recordings", "pauses", "spans", "frames", "stacks"][self as usize]
    }

    pub fn table(self) -> Arc<Table> {
        use Kind::{Bool, Int, Text};
        let own: &[_] = match self {
            Self::Recordings => &[("complete", Bool), ("notices", Text)],
            Self::Pauses => &[("thread", Text), ("kind", Text), ("name", Text), ("count", Int)],
            Self::Spans => &[
                ("thread", Text),
                ("role", Text),
                ("kind", Text),
                ("name", Text),
                ("scope", Text),
                ("function", Text),
                ("count", Int),
                ("paused_ns", Int),
                ("longest_ns", Int),
                ("cpu_ns", Int),
            ],
            Self::Frames => &[
                ("thread", Text),
                ("number", Int),
                ("budget_ns", Int),
                ("cpu_ns", Int),
                ("late", Bool),
            ],
            Self::Stacks => &[
                ("stack", Int),
                ("function", Text),
                ("depth", Int),
                ("truncated", Bool),
                ("frames", Text),
            ],
        };
        let when = if self == Self::Stacks { &[][..] } else { &WHEN };
        let columns = when.iter().chain(own).map(|&(name, kind)| (name.into(), kind)).collect();
        Arc::new(Table { name: self.name().into(), is_events: false, columns })
    }
}

/// A chunk's spans, in order of their starts.
pub fn spans<B: Batch>(
    slice: &Slice,
    origin: &Arc<Origin>,
    mut emit: impl FnMut(Filled<B>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (run, symbols) = (&slice.run, &slice.symbols);
    let names: Vec<_> = symbols.functions().map(|id| symbols[id].full_name()).collect();
    let mut functions = vec![None; symbols.stacks().len()];
    let calls = run.host_calls.iter().map(|call| (&call.span, "host-call", call.cpu));
    let pauses =
        run.pauses.iter().map(|span| (span, if span.is_burst() { "burst" } else { "pause" }, None));
    let mut all: Vec<_> = calls.chain(pauses).collect();
    all.extend(run.concurrent.iter().map(|span| (span, "concurrent", None)));
    all.extend(run.phases.iter().map(|span| (span, "phase", None)));
    all.sort_by_key(|(span, ..)| span.order());
    let mut rows = Rows::new(Standard::Spans.table(), origin);
    for (span, role, cpu) in all {
        let (start, label) = (slice.unix_ns(span.start), &symbols[span.label]);
        let steps = matches!(role, "pause" | "burst").then(|| run.steps(span));
        let cells = [
            Cell::Time(start),
            start.into(),
            span.duration().into(),
            thread_name(symbols, span.thread).into(),
            role.into(),
            symbols[label.kind].into(),
            label.name.as_str().into(),
            // A phase stops no one but those whom its pause does.
            (role != "phase").then(|| label.scope.name()).into(),
            functions[span.stack.index()]
                .get_or_insert_with(|| symbols.guest_function(span.stack))
                .map(|function| names[function.index()].as_str())
                .into(),
            steps.map(|steps| steps.count as i64).into(),
            steps.map(|steps| steps.paused).into(),
            steps.map(|steps| steps.longest).into(),
            cpu.into(),
        ];
        rows.add(cells, &mut emit)?;
    }
    emit(rows.finish())
}

/// A run's gaps, as more spans.
pub fn gaps<B: Batch>(
    run: &Entry,
    origin: &Arc<Origin>,
    mut emit: impl FnMut(Filled<B>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut rows = Rows::new(Standard::Spans.table(), origin);
    for gap in &run.gaps {
        let mut cells = [Cell::Null; 13];
        cells[..7].copy_from_slice(&[
            Cell::Time(gap.start),
            gap.start.into(),
            gap.end.saturating_sub(gap.start).into(),
            Cell::Null,
            "gap".into(),
            Some(gap.lost_type.as_str()).filter(|name| !name.is_empty()).into(),
            gap.reason.as_str().into(),
        ]);
        rows.add(cells, &mut emit)?;
    }
    emit(rows.finish())
}

pub fn frames<B: Batch>(
    slice: &Slice,
    origin: &Arc<Origin>,
    mut emit: impl FnMut(Filled<B>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut rows = Rows::new(Standard::Frames.table(), origin);
    for frame in &slice.run.frames {
        let start = slice.unix_ns(frame.start);
        let cells = [
            Cell::Time(start),
            start.into(),
            frame.duration().into(),
            thread_name(&slice.symbols, frame.thread).into(),
            i64::try_from(frame.number).ok().filter(|_| slice.has_frame_numbers).into(),
            Some(frame.budget).filter(|&budget| budget > 0).into(),
            frame.cpu().into(),
            Cell::Bool(frame.is_late()),
        ];
        rows.add(cells, &mut emit)?;
    }
    emit(rows.finish())
}

pub fn recording<B: Batch>(
    run: &Entry,
    origin: &Arc<Origin>,
    is_damaged: bool,
    mut emit: impl FnMut(Filled<B>) -> Result<(), Error>,
) -> Result<(), Error> {
    let is_incomplete = |notice: &Notice| notice.code == NoticeCode::Incomplete;
    let notices: Vec<_> = run.notices.iter().map(|notice| notice.message.as_str()).collect();
    let notices = (!notices.is_empty()).then(|| notices.join("\n"));
    let mut rows = Rows::new(Standard::Recordings.table(), origin);
    let cells = [
        Cell::Time(run.time.start),
        run.time.start.into(),
        run.time.end.saturating_sub(run.time.start).into(),
        Cell::Bool(!is_damaged && run.gaps.is_empty() && !run.notices.iter().any(is_incomplete)),
        notices.as_deref().into(),
    ];
    rows.add(cells, &mut emit)?;
    emit(rows.finish())
}

/// The pauses that `vmrec pauses` counts. A burst is a row for its longest step and one for the rest.
pub fn pauses<B: Batch>(
    symbols: &Symbols,
    run: &Run,
    origin: &Arc<Origin>,
    mut emit: impl FnMut(Filled<B>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (view, _) = worst_thread(symbols, run, &Selection::default(), Sliding::default())?;
    let thread = view.thread.and_then(|thread| thread_name(symbols, thread));
    let mut rows = Rows::new(Standard::Pauses.table(), origin);
    let mut add = |span: &Span, nanos: i64, count: u64| {
        let start = run.start_unix_ns.saturating_add(span.start);
        let (kind, name) = (symbols.kind_of(span.label), symbols[span.label].name.as_str());
        let cells = [
            Cell::Time(start),
            start.into(),
            nanos.into(),
            thread.into(),
            kind.into(),
            name.into(),
            (count as i64).into(),
        ];
        rows.add(cells, &mut emit)
    };
    for span in view.outermost() {
        let steps = run.steps(&span);
        add(&span, steps.longest, 1)?;
        if let Some((mean, count)) = steps.others() {
            add(&span, mean, count)?;
        }
    }
    emit(rows.finish())
}

fn thread_name(symbols: &Symbols, thread: ThreadId) -> Option<&str> {
    (thread != ThreadId::default()).then(|| symbols[thread].name.as_str())
}
