//! A ring's producer, and its memory of the pool entries that it has sent.
//!
//! When a thread exits, its lane goes to the next new thread, so churn costs no memory.

use super::ring::Producer;
use std::cell::Cell;

/// With 64 ids a line, this tells apart the newest 32,768 entries of each pool.
const LINES: usize = 4096;

pub(super) struct Lane {
    pub producer: Producer,
    /// The epoch that `sent` is about.
    pub epoch: Cell<u64>,
    /// A direct-mapped set of ids. Forgetting one only costs sending it again.
    sent: Box<[Cell<(u64, u64)>; LINES]>,
}

impl Lane {
    pub fn new(producer: Producer) -> Self {
        let lines = vec![Cell::new((u64::MAX, 0)); LINES].try_into().expect("the length is right");
        Self { producer, epoch: Cell::new(0), sent: lines }
    }

    #[inline(always)]
    pub fn has_sent(&self, id: u64) -> bool {
        let (tag, bits) = self.sent[(id >> 6) as usize % LINES].get();
        tag == id >> 6 && bits >> (id & 63) & 1 != 0
    }

    pub fn mark_sent(&self, id: u64) {
        let line = &self.sent[(id >> 6) as usize % LINES];
        let (tag, bits) = line.get();
        line.set((id >> 6, if tag == id >> 6 { bits } else { 0 } | 1 << (id & 63)));
    }

    pub fn start_epoch(&self, epoch: u64) {
        self.epoch.set(epoch);
        self.sent.iter().for_each(|line| line.set((u64::MAX, 0)));
    }
}
