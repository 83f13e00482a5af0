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

impl FromIterator<Stretch> for Paused {
    fn from_iter<I: IntoIterator<Item = Stretch>>(stretches: I) -> Self {
        let mut stretches: Vec<_> = stretches.into_iter().collect();
        stretches.sort_by_key(|stretch| stretch.start);
        Self::from_sorted(stretches)
    }
}

impl Paused {
    /// The union of stretches that are in order of their starts. For any other order, `collect`.
    pub fn from_sorted(stretches: impl IntoIterator<Item = Stretch>) -> Self {
        let mut union = Self::default();
        // What the bursts so far hold beyond the last piece.
        let mut pending = Stretch::default();
        for stretch in stretches {
            let mut stretch = Stretch::burst(stretch.start, stretch.end, stretch.paused);
            if pending.paused > 0 {
                union.append(pending.take_before(stretch.start));
            }
            if stretch.is_solid() {
                union.append(stretch);
                pending.take_before(stretch.end);
                continue;
            }
            stretch.take_before(union.end());
            if pending.paused > 0 {
                let paused = pending.paused.saturating_add(stretch.paused);
                stretch = Stretch::burst(pending.start, pending.end.max(stretch.end), paused);
            }
            pending = stretch;
        }
        union.append(pending);
        union
    }

    fn end(&self) -> i64 {
        self.pieces.last().map_or(0, |piece| piece.end)
    }

    fn append(&mut self, mut stretch: Stretch) {
        stretch.take_before(self.end());
        if stretch.paused > 0 {
            self.pieces.push(Piece { start: stretch.start, end: stretch.end, before: self.total });
            self.total += stretch.paused;
        }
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
