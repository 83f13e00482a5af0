//! Fits any number of spans into a page without hiding a long one.
//!
//! Time is cut into cells. The longest span of each cell is kept as it is, and the others become one
//! mark that covers them all and is as tall as their longest. So at any zoom, every pixel is at
//! least as tall as the longest span that touches it. Around late frames nothing is thinned.

use std::ops::Range;

/// One span on a track, or many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mark {
    pub start: i64,
    pub end: i64,
    /// How many it stands for.
    pub count: u64,
    /// The length of the longest, which is how tall it is drawn.
    pub longest: i64,
    /// Where the longest is in the run's list.
    pub source: usize,
    /// Whether thinning made it.
    pub merged: bool,
}

impl Mark {
    pub fn single(start: i64, end: i64, source: usize) -> Self {
        Self { start, end, count: 1, longest: end.saturating_sub(start), source, merged: false }
    }

    fn merge(self, other: Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            count: self.count.saturating_add(other.count),
            merged: true,
            ..if other.longest > self.longest { other } else { self }
        }
    }
}

/// About `room` marks for `len` spans in order of their starts. `focus` comes most wanted first.
pub(super) fn marks(
    len: usize,
    mark: impl Fn(usize) -> Mark,
    focus: &[Range<i64>],
    room: usize,
) -> Vec<Mark> {
    if len <= room.max(2) {
        return (0..len).map(mark).collect();
    }
    let whole = kept_whole(len, &mark, focus, room / 2);
    let cells = (room - whole.iter().map(cost).sum::<usize>()) / 2;
    let width = cell_width(mark(0).start, mark(len - 1).start, cells);
    let (mut marks, mut at) = (Vec::with_capacity(room), 0);
    for range in whole.into_iter().chain(std::iter::once(len..len)) {
        let mut spans = (at..range.start).map(&mark).peekable();
        while let Some(mut longest) = spans.next() {
            let (cell_end, mut rest) = (longest.start.saturating_add(width), None::<Mark>);
            while let Some(mut other) = spans.next_if(|span| span.start < cell_end) {
                if other.longest > longest.longest {
                    std::mem::swap(&mut other, &mut longest);
                }
                rest = Some(rest.map_or(other, |rest| rest.merge(other)));
            }
            marks.extend(rest.into_iter().chain([longest]));
        }
        marks.extend((at.max(range.start)..range.end).map(&mark));
        at = at.max(range.end);
    }
    marks
}

/// The marks that a range takes, with the two of the cell that it cuts.
fn cost(range: &Range<usize>) -> usize {
    range.len() + 2
}

/// The places of the spans that start in the focus, in order, as far as there is room.
fn kept_whole(
    len: usize,
    mark: impl Fn(usize) -> Mark,
    focus: &[Range<i64>],
    mut room: usize,
) -> Vec<Range<usize>> {
    let first_from = |time: i64| {
        let (mut low, mut high) = (0, len);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) =
                if mark(middle).start < time { (middle + 1, high) } else { (low, middle) };
        }
        low
    };
    let places = focus.iter().map(|time| first_from(time.start)..first_from(time.end));
    let fits =
        |range: &Range<usize>| room.checked_sub(cost(range)).map(|left| room = left).is_some();
    let mut whole: Vec<_> = places.filter(|range| !range.is_empty()).filter(fits).collect();
    whole.sort_by_key(|range| range.start);
    whole
}

fn cell_width(first: i64, last: i64, cells: usize) -> i64 {
    (last.saturating_sub(first) / cells.max(1) as i64).saturating_add(1)
}

/// About `room` points of a curve, with the lowest and the highest of each cell.
pub(super) fn points(points: &[(i64, u64)], room: usize) -> Vec<(i64, u64)> {
    let ([(first, _), .., (last, _)], true) = (points, points.len() > room) else {
        return points.to_vec();
    };
    let width = cell_width(*first, *last, room / 2);
    let cell = |(time, _): &(i64, u64)| time.saturating_sub(*first) / width;
    let extremes = points.chunk_by(|a, b| cell(a) == cell(b)).flat_map(|points| {
        let value = |point: &&(i64, u64)| point.1;
        let mut both = [points.iter().min_by_key(value), points.iter().max_by_key(value)];
        both.sort();
        both.into_iter().flatten().copied()
    });
    extremes.collect()
}

/// The most that each of several lists may keep, if small ones leave their room to the others.
pub(super) fn fair_share(sizes: impl Iterator<Item = usize>, mut room: usize) -> usize {
    let mut sizes: Vec<_> = sizes.collect();
    sizes.sort_unstable();
    for (place, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - place);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn tallest(marks: &[Mark], pixel: Range<i64>) -> Option<i64> {
        let touching = marks.iter().filter(|it| it.start < pixel.end && it.end >= pixel.start);
        touching.map(|it| it.longest).max()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn no_pixel_loses_its_longest_span(
            mut spans in prop::collection::vec((0..2000i64, 0..40i64), 1..400),
            focus in prop::collection::vec((0..2000i64, 0..60i64), 0..6),
            room in 4..120usize,
            pixel in 1..300i64,
        ) {
            spans.sort_unstable();
            let single = |(at, &(start, length))| Mark::single(start, start + length, at);
            let all: Vec<_> = spans.iter().enumerate().map(single).collect();
            let focus: Vec<_> = focus.iter().map(|&(start, length)| start..start + length).collect();
            let thinned = marks(all.len(), |at| all[at], &focus, room);

            prop_assert!(thinned.len() <= room);
            prop_assert_eq!(thinned.iter().map(|it| it.count).sum::<u64>(), all.len() as u64);
            prop_assert_eq!(tallest(&thinned, 0..3000), tallest(&all, 0..3000));
            for from in (0..2040).step_by(pixel as usize) {
                let pixel = from..from + pixel;
                prop_assert!(tallest(&thinned, pixel.clone()) >= tallest(&all, pixel));
            }
        }
    }

    #[test]
    fn the_focus_is_kept_whole() {
        let mark = |at: usize| Mark::single(10 * at as i64, 10 * at as i64 + 3, at);
        let thinned = marks(10_000, mark, &[5000..5100, 5050..5200], 100);
        assert!((500..520).all(|at| thinned.contains(&mark(at))));
    }

    #[test]
    fn a_curve_keeps_its_peak_and_its_trough() {
        let mut curve: Vec<_> = (0..1000).map(|time| (time, 50)).collect();
        (curve[333].1, curve[334].1) = (99, 1);
        let thinned = points(&curve, 20);
        assert!(thinned.len() <= 20 && thinned.is_sorted_by_key(|point| point.0));
        assert!(thinned.contains(&(333, 99)) && thinned.contains(&(334, 1)));
    }

    #[test]
    fn small_lists_leave_their_room_to_large_ones() {
        assert_eq!(fair_share([500, 10, 900].into_iter(), 110), 50);
        assert_eq!(fair_share([5, 10].into_iter(), 15), usize::MAX);
    }
}
