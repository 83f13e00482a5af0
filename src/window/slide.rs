//! The sliding window.
//!
//! As a window slides, the paused time in it changes along a straight line until one of its edges
//! meets the edge of a pause. So only those places need a look, however far apart they are.

use super::{Paused, scale};
use std::ops::{Range, RangeInclusive};

/// One position of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// Where it opens.
    pub start: i64,
    /// The paused time in it.
    pub paused: i64,
}

/// An unbroken run of windows that each hold more paused time than a threshold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excess {
    /// Where those windows open.
    pub starts: RangeInclusive<i64>,
    /// The fullest of them.
    pub worst: Window,
}

impl Excess {
    /// How many of the windows open at a multiple of `step`.
    pub fn steps(&self, step: i64) -> u64 {
        (self.starts.end().div_euclid(step) - (self.starts.start() - 1).div_euclid(step)) as u64
    }
}

impl Paused {
    /// The fullest window of this size inside `run`. A window longer than the run is the run.
    pub fn worst(&self, size: i64, run: Range<i64>) -> Window {
        let size = size.min(run.end - run.start).max(0);
        self.fullest(size, run.start..=run.end - size)
    }

    /// The fullest of the windows that open within `starts`; of equals, the earliest.
    pub(crate) fn fullest(&self, size: i64, starts: RangeInclusive<i64>) -> Window {
        let start = *starts.start();
        let mut worst = Window { start, paused: self.within(start..start.saturating_add(size)) };
        self.slide(size, starts, worst.paused, |_, to| {
            if to.paused > worst.paused {
                worst = to;
            }
            worst.paused
        });
        worst
    }

    /// Minimum mutator utilisation: the share of the [worst](Self::worst) window that was not paused.
    pub fn mmu(&self, size: i64, run: Range<i64>) -> (f64, Window) {
        let size = size.min(run.end - run.start).max(1);
        let worst = self.worst(size, run);
        ((size - worst.paused) as f64 / size as f64, worst)
    }

    /// The runs of windows that hold strictly more than `threshold`, of all that open within `run`.
    /// The last windows overhang its end.
    pub(crate) fn excesses(&self, size: i64, threshold: i64, run: Range<i64>) -> Vec<Excess> {
        let mut found = Vec::new();
        self.each_excess(size, threshold, run, |excess| found.push(excess));
        found
    }

    /// Hands each of the [excesses](Self::excesses) to `take`, in order.
    pub(crate) fn each_excess(
        &self,
        size: i64,
        threshold: i64,
        run: Range<i64>,
        mut take: impl FnMut(Excess),
    ) {
        let mut latest: Option<Excess> = None;
        self.slide(size, run.start..=run.end - 1, threshold, |from, to| {
            // How far from the lower end the line stays at or under the threshold.
            let under = |low: Window, high: Window| {
                scale(to.start - from.start, threshold - low.paused, high.paused - low.paused)
            };
            let starts = match (from.paused > threshold, to.paused > threshold) {
                (false, false) => return threshold,
                (true, true) => from.start..=to.start,
                (false, true) => from.start + under(from, to) + 1..=to.start,
                (true, false) => from.start..=to.start - under(to, from) - 1,
            };
            let worst = if to.paused > from.paused { to } else { from };
            match &mut latest {
                Some(last) if *last.starts.end() >= starts.start() - 1 => {
                    last.starts = *last.starts.start()..=*starts.end();
                    if worst.paused > last.worst.paused {
                        last.worst = worst;
                    }
                }
                _ => latest.replace(Excess { starts, worst }).into_iter().for_each(&mut take),
            }
            threshold
        });
        latest.into_iter().for_each(take);
    }

    /// Calls `visit` with the ends of each straight line, in order, but for lines that cannot rise
    /// above `floor`. `visit` returns the floor from there on.
    fn slide(
        &self,
        size: i64,
        starts: RangeInclusive<i64>,
        mut floor: i64,
        mut visit: impl FnMut(Window, Window) -> i64,
    ) {
        let (mut start, last) = starts.into_inner();
        if start > last || size <= 0 {
            return;
        }
        let close = |start: i64| start.saturating_add(size);
        // The pieces that the window's two edges are in, or will meet next.
        let mut back = self.first_ending_after(start);
        let mut front = self.first_ending_after(close(start));
        loop {
            let piece = self.piece(back);
            let stop = piece.end.min(last);
            let reach = self.advance(front, close(stop));
            if self.before(reach + 1) - self.before(back) > floor {
                let at = |front, start| Window {
                    start,
                    paused: self.until(front, close(start)) - self.until(back, start),
                };
                let mut from = at(front, start);
                loop {
                    let ahead = self.piece(front);
                    let edges = [piece.start, ahead.start - size, ahead.end - size];
                    let next =
                        edges.into_iter().filter(|&edge| edge > from.start).fold(stop, i64::min);
                    front = self.advance(front, close(next));
                    let to = at(front, next);
                    floor = visit(from, to);
                    from = to;
                    if next == stop {
                        break;
                    }
                }
            }
            if stop == last {
                return;
            }
            (start, back, front) = (stop, back + 1, reach);
        }
    }
}
