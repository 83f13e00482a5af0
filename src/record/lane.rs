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

#[cfg(all(test, feature = "read"))]
mod tests {
    use crate::events::AllocationSample;
    use crate::read::Reader;
    use crate::record::Settings;
    use crate::schema::Pool;
    use crate::write::{Class, NEXT_KEY};
    use std::sync::atomic::Ordering::Relaxed;

    #[test]
    fn keys_go_on_past_32_and_56_bits() {
        let directory = tempfile::tempdir().unwrap();
        let recorder = Settings::new().dump_to(directory.path().join("x.jfr")).start().unwrap();
        let mut names = Vec::new();
        for edge in [1 << 32, 1 << 56] {
            NEXT_KEY[Pool::Class as usize].fetch_max(edge - 2, Relaxed);
            for name in (0..4).map(|nth| format!("{edge}-{nth}")) {
                recorder.emit(&AllocationSample {
                    object_class: &Class::new(&name),
                    weight: 1,
                    stack: None,
                });
                names.push(name);
            }
        }
        let dump = std::fs::read(recorder.dump("").wait().unwrap()).unwrap();
        let chunk = Reader::from_bytes(dump).next().unwrap().unwrap();
        let read = chunk.events().filter_map(|event| event.get("objectClass").as_class()?.name());
        assert_eq!(read.collect::<Vec<_>>(), names);
    }
}
