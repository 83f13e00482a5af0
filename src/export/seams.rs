//! Joins a safepoint whose events lie in two chunks, as where HotSpot stops to start a new one.
//!
//! Chunks are read side by side. So each gives up its first and its last safepoint, and those are
//! joined where the chunks pass in order.

use super::slice::Slice;
use crate::schema::Scope;
use crate::timeline::safepoints::{self, Mark};
use crate::timeline::{Part, Span, Thread, ThreadId};
use std::mem;
use std::ops::Range;

/// A safepoint has a few events. Past this many, the rest stay in their chunk.
const MAX_PIECES: usize = 1024;

/// An event of a safepoint, with what its ids stood for. Times count from 1970.
pub(super) struct Piece {
    mark: Mark,
    label: (String, String, Scope),
    thread: Option<Thread>,
}

impl Piece {
    pub fn time(&self) -> Range<i64> {
        self.mark.span.start..self.mark.span.end
    }
}

/// Takes the events of a chunk's first and last safepoints out of it, if they are numbered.
pub(super) fn take_outer(part: &mut Part) -> Vec<Piece> {
    let (marks, symbols) = (&mut part.draft.safepoints, &part.symbols);
    let ids = || marks.iter().map(|mark| mark.id).filter(|&id| id != 0);
    let outer = [ids().min(), ids().max()];
    let piece = |mark: Mark| {
        let (label, thread) = (&symbols[mark.span.label], mark.span.thread);
        Piece {
            mark,
            label: (symbols[label.kind].to_owned(), label.name.clone(), label.scope),
            thread: (thread != ThreadId::default()).then(|| symbols[thread].clone()),
        }
    };
    let taken = marks.extract_if(.., |mark| outer.contains(&Some(mark.id)));
    taken.take(MAX_PIECES).map(piece).collect()
}

/// The last safepoint of the latest chunk, which may go on in the next.
#[derive(Default)]
pub(super) struct Seams(Vec<Piece>);

impl Seams {
    /// Takes the outer safepoints of a run's next chunk, and returns those that are whole now.
    pub fn add(&mut self, mut pieces: Vec<Piece>) -> Option<Slice> {
        let mut whole = mem::take(&mut self.0);
        let last = pieces.iter().map(|piece| piece.mark.id).max();
        if whole.first().map(|piece| piece.mark.id) != last {
            self.0.extend(pieces.extract_if(.., |piece| Some(piece.mark.id) == last));
        }
        whole.append(&mut pieces);
        join(whole)
    }

    /// Returns what is left at the end of a run.
    pub fn finish(&mut self) -> Option<Slice> {
        self.add(Vec::new())
    }
}

fn join(pieces: Vec<Piece>) -> Option<Slice> {
    let mut slice = (!pieces.is_empty()).then(Slice::default)?;
    let mark = |piece: Piece| {
        let (time, (kind, name, scope)) = (piece.time(), piece.label);
        let label = slice.symbols.label(&kind, &name, scope);
        let thread = piece.thread.map(|thread| slice.symbols.thread(thread)).unwrap_or_default();
        Mark { span: Span::new(time, label, thread), ..piece.mark }
    };
    let mut marks: Vec<_> = pieces.into_iter().map(mark).collect();
    let bounded = |span: Span| span.end.min(span.start.saturating_add(i64::MAX));
    let spans = safepoints::join(&mut marks);
    slice.run.pauses.extend(spans.map(|it| Span::new(it.start..bounded(it), it.label, it.thread)));
    Some(slice)
}
