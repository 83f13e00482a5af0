//! Pauses merged into disjoint pieces, with running totals.

use super::Stretch;
use std::ops::Range;

/// The union of some pauses.
///
/// Time under two pauses counts once. A pause hides the part of a burst that it overlaps. Bursts
/// that overlap each other stand for different steps, so they add up, as far as there is room.
#[derive(Clone, Debug, Default)]
pub struct Paused {
    pieces: Vec<Piece>,
    total: i64,
}

#[derive(Clone, Copy, Debug)]
struct Piece {
    start: i64,
    end: i64,
    /// The paused time in all earlier pieces.
    before: i64,
}

/// Turns stretches, in order of their starts, into disjoint pieces, and keeps only their total.
#[derive(Clone, Debug, Default)]
pub(crate) struct Union {
    /// The end of the last piece.
    end: i64,
    total: i64,
    /// What the bursts so far hold beyond it.
    pending: Stretch,
}

impl Union {
    /// Takes a stretch, and passes the pieces that are now certain to `piece`.
    #[inline]
    pub fn add(&mut self, stretch: Stretch, mut piece: impl FnMut(Stretch)) {
        let mut stretch = Stretch::burst(stretch.start, stretch.end, stretch.paused);
        if self.pending.paused > 0 {
            let head = self.pending.take_before(stretch.start);
            self.emit(head, &mut piece);
        }
        if stretch.is_solid() {
            self.emit(stretch, piece);
            self.pending.take_before(stretch.end);
            return;
        }
        stretch.take_before(self.end);
        let pending = self.pending;
        if pending.paused > 0 {
            let paused = pending.paused.saturating_add(stretch.paused);
            stretch = Stretch::burst(pending.start, pending.end.max(stretch.end), paused);
        }
        self.pending = stretch;
    }

    /// Passes the last piece on, and returns the paused time in all of them.
    pub fn finish(mut self, piece: impl FnMut(Stretch)) -> i64 {
        self.emit(self.pending, piece);
        self.total
    }

    #[inline]
    fn emit(&mut self, mut stretch: Stretch, mut piece: impl FnMut(Stretch)) {
        stretch.take_before(self.end);
        if stretch.paused > 0 {
            (self.end, self.total) = (stretch.end, self.total + stretch.paused);
            piece(stretch);
        }
    }
}

impl FromIterator<Stretch> for Paused {
    fn from_iter<I: IntoIterator<Item = Stretch>>(stretches: I) -> Self {
        let mut stretches: Vec<_> = stretches.into_iter().collect();
        stretches.sort_by_key(|stretch| stretch.start);
        Self::from_sorted(stretches)
    }
}

impl Paused {
    /// The union of stretches that are in order of their starts. For any other order, `collect`.
    pub(crate) fn from_sorted(stretches: impl IntoIterator<Item = Stretch>) -> Self {
        let (mut pieces, mut before) = (Vec::new(), 0);
        let mut keep = |Stretch { start, end, paused }| {
            pieces.push(Piece { start, end, before });
            before += paused;
        };
        let mut union = Union::default();
        stretches.into_iter().for_each(|stretch| union.add(stretch, &mut keep));
        let total = union.finish(keep);
        Self { pieces, total }
    }

    /// All the paused time.
    pub fn total(&self) -> i64 {
        self.total
    }

    /// The paused time within `range`.
    pub fn within(&self, range: Range<i64>) -> i64 {
        let until = |time| self.until(self.first_ending_after(time), time);
        (until(range.end) - until(range.start)).max(0)
    }

    /// The disjoint pieces, in order.
    pub fn pieces(&self) -> impl Iterator<Item = Stretch> {
        (0..self.pieces.len()).map(|index| self.piece(index))
    }

    /// A piece, or past the last an empty one at the end of time.
    #[inline]
    pub(super) fn piece(&self, index: usize) -> Stretch {
        match self.pieces.get(index) {
            Some(&Piece { start, end, before }) => {
                Stretch { start, end, paused: self.before(index + 1) - before }
            }
            None => Stretch { start: i64::MAX, end: i64::MAX, paused: 0 },
        }
    }

    /// The paused time in the pieces before this one.
    #[inline]
    pub(super) fn before(&self, index: usize) -> i64 {
        self.pieces.get(index).map_or(self.total, |piece| piece.before)
    }

    /// The paused time up to `time`, which lies in this piece or in the gap before it.
    #[inline]
    pub(super) fn until(&self, index: usize, time: i64) -> i64 {
        self.before(index) + self.piece(index).paused_before(time)
    }

    pub(super) fn first_ending_after(&self, time: i64) -> usize {
        self.pieces.partition_point(|piece| piece.end <= time)
    }

    /// As [`Self::first_ending_after`], for an answer that is `index` or a little more.
    #[inline]
    pub(super) fn advance(&self, mut index: usize, time: i64) -> usize {
        while self.pieces.get(index).is_some_and(|piece| piece.end <= time) {
            index += 1;
        }
        index
    }
}
