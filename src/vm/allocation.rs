//! Picks allocations to sample, in proportion to their size.

use std::cell::Cell;

/// The mean number of bytes between two samples.
const MEAN_GAP: u64 = 512 << 10;

#[derive(Debug)]
pub(super) struct Countdown {
    left: Cell<u64>,
    /// What `left` started from.
    gap: Cell<u64>,
}

impl Countdown {
    pub const fn new() -> Self {
        Self { left: Cell::new(MEAN_GAP), gap: Cell::new(MEAN_GAP) }
    }

    /// If this allocation is sampled, the bytes allocated since the last one that was.
    #[inline(always)]
    pub fn add(&self, bytes: u64) -> Option<u64> {
        match self.left.get().checked_sub(bytes) {
            Some(left) => {
                self.left.set(left);
                None
            }
            None => Some(self.restart(bytes)),
        }
    }

    /// Gaps vary, or a loop whose allocations divide the gap would always show the same one.
    #[cold]
    fn restart(&self, bytes: u64) -> u64 {
        let (gap, left) = (self.gap.get(), self.left.get());
        let next = MEAN_GAP / 2 + super::timer::scramble(gap + (left << 32)) % MEAN_GAP;
        self.gap.set(next);
        self.left.set(next);
        (gap - left).saturating_add(bytes)
    }
}
