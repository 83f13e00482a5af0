//! Interval arithmetic: the union of pauses, a window that slides over it, and exact MMU.
//!
//! Times are integers from zero up, in any one unit. Every answer costs time in proportion to the
//! number of pauses, whatever the size of the window or the length of the run.
//!
//! ```
//! use vmrec::window::{Paused, Stretch};
//!
//! // A pause of 7, and 5 more spread over a burst that lasts for 10.
//! let paused: Paused = [Stretch::solid(2, 9), Stretch::burst(20, 30, 5)].into_iter().collect();
//! assert_eq!(paused.worst(30, 0..100).paused, 12);
//! ```
#![cfg_attr(not(all(feature = "read", feature = "record")), allow(dead_code))]

mod slide;
#[cfg(test)]
mod tests;
mod union;

#[cfg(feature = "read")]
pub(crate) use slide::Excess;
pub use slide::Window;
pub use union::Paused;
#[cfg(feature = "read")]
pub(crate) use union::Union;

/// Time in which a program was paused: all of it, or a part that is taken to be evenly spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stretch {
    /// When it began.
    pub start: i64,
    /// When it ended.
    pub end: i64,
    /// How much of it was paused.
    pub paused: i64,
}

impl Stretch {
    /// One pause.
    pub fn solid(start: i64, end: i64) -> Self {
        Self::burst(start, end, i64::MAX)
    }

    /// Many short pauses that add up to `paused`. Impossible values are clamped.
    pub fn burst(start: i64, end: i64, paused: i64) -> Self {
        let start = start.max(0);
        let end = end.max(start);
        Self { start, end, paused: paused.clamp(0, end - start) }
    }

    /// Whether all of it was paused.
    pub(crate) fn is_solid(self) -> bool {
        self.paused == self.end - self.start
    }

    /// The paused time before `time`.
    pub(crate) fn paused_before(self, time: i64) -> i64 {
        if time >= self.end {
            self.paused
        } else if time <= self.start {
            0
        } else if self.is_solid() {
            time - self.start
        } else {
            scale(self.paused, time - self.start, self.end - self.start)
        }
    }

    /// Removes and returns the part before `time`.
    pub(crate) fn take_before(&mut self, time: i64) -> Self {
        let cut = time.max(self.start).min(self.end);
        let head = Self { start: self.start, end: cut, paused: self.paused_before(cut) };
        self.start = cut;
        self.paused -= head.paused;
        head
    }
}

/// The most paused time that any window of this size holds. The stretches may overlap, and come in
/// any order.
pub(crate) fn worst_paused(stretches: impl IntoIterator<Item = Stretch>, window: i64) -> i64 {
    stretches.into_iter().collect::<Paused>().worst(window, 0..i64::MAX).paused
}

/// `value * part / whole`, rounded down, for `0 <= part <= whole`.
pub(crate) fn scale(value: i64, part: i64, whole: i64) -> i64 {
    match value.checked_mul(part) {
        Some(product) => product / whole,
        None => (i128::from(value) * i128::from(part) / i128::from(whole)) as i64,
    }
}
