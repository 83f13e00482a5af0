//! Counts of the events that were dropped. Counting takes no lock and allocates nothing.

use super::ring::NoRoom;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Types with higher ids share the counters of id 0, which stands for any type.
const COUNTED_TYPES: usize = 1024;
const REASONS: [(NoRoom, &str); 3] = [
    (NoRoom::Full, "the thread's ring was full"),
    (NoRoom::TooLarge, "the event needs more than a quarter of the ring"),
    (NoRoom::Reentered, "it was emitted from inside the recorder"),
];

#[derive(Default)]
struct Counter {
    events: AtomicU64,
    bytes: AtomicU64,
    /// The complement of the earliest start, so that 0 is none.
    earliest: AtomicU64,
}

/// Events of one type that were dropped for one reason.
pub(super) struct Loss {
    pub type_id: u64,
    pub reason: &'static str,
    pub events: u64,
    pub bytes: u64,
    pub earliest: u64,
}

#[derive(Default)]
pub(super) struct Losses {
    any: AtomicBool,
    counters: Box<[[Counter; REASONS.len()]]>,
}

impl Losses {
    pub fn new() -> Self {
        Self {
            any: AtomicBool::new(false),
            counters: (0..COUNTED_TYPES).map(|_| Default::default()).collect(),
        }
    }

    pub fn count(&self, type_id: u64, reason: NoRoom, start: u64, bytes: usize) {
        let Some(counters) = self.counters.get(type_id as usize).or(self.counters.first()) else {
            return;
        };
        let counter = &counters[reason as usize];
        if counter.earliest.load(Relaxed) < !start {
            counter.earliest.fetch_max(!start, Relaxed);
        }
        counter.bytes.fetch_add(bytes as u64, Relaxed);
        counter.events.fetch_add(1, Release);
        self.any.store(true, Release);
    }

    /// Takes what was counted since the last call.
    pub fn take(&self) -> Vec<Loss> {
        let mut losses = Vec::new();
        if !self.any.swap(false, Acquire) {
            return losses;
        }
        for (type_id, counters) in (0..).zip(&self.counters) {
            for (reason, text) in REASONS {
                let counter = &counters[reason as usize];
                if counter.events.load(Relaxed) != 0 {
                    let events = counter.events.swap(0, Acquire);
                    let (bytes, earliest) =
                        (counter.bytes.swap(0, Relaxed), !counter.earliest.swap(0, Relaxed));
                    losses.push(Loss { type_id, reason: text, events, bytes, earliest });
                }
            }
        }
        losses
    }
}
