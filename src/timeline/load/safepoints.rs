//! Joins the events of each safepoint into one pause.
//!
//! `SafepointBegin` lasts only while threads are stopping, and `SafepointEnd` while they are being
//! released. Any of the three may be under its threshold, or in the next chunk.

use crate::timeline::Span;
use crate::timeline::order::settle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Edge {
    Begin,
    Operation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    pub span: Span,
    /// Zero if the producer does not number its safepoints.
    pub id: u64,
    pub edge: Edge,
}

/// One span for each safepoint, named after its longest operation.
pub(crate) fn join(marks: &mut [Mark]) -> impl Iterator<Item = Span> {
    settle(marks, |_| (), |mark| (mark.span.start, mark.id, mark.edge));
    let belong_together = |before: &Mark, next: &Mark| {
        let is_continued = before.edge != Edge::End && next.edge != Edge::Begin;
        let is_distinct = next.id == 0 && before.edge == next.edge;
        before.id == next.id && is_continued && !is_distinct
    };
    marks.chunk_by(belong_together).map(|marks| {
        let operations = marks.iter().filter(|mark| mark.edge == Edge::Operation);
        let longest = operations.max_by_key(|mark| mark.span.end.saturating_sub(mark.span.start));
        let end = marks.iter().map(|mark| mark.span.end).fold(i64::MIN, i64::max);
        Span { start: marks[0].span.start, end, ..longest.unwrap_or(&marks[0]).span }
    })
}
