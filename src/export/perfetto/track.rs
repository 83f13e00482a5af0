//! Keeps the slices of a track nested.
//!
//! An end closes whichever slice began last, so two that overlap in part would swap their lengths.
//! One that does not fit goes on a spare track. Perfetto draws siblings of one name as one.

use super::packets::Packets;
use super::proto::TrackDescriptor;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::Write;
use std::ops::Range;

/// Perfetto drops a slice that begins any deeper, and its end then closes the parent.
const MAX_DEPTH: usize = 512;

pub struct Track {
    pub uuid: u64,
    /// The name and the parent of its spare tracks.
    spare: (String, u64),
    /// The ends of the slices that are open, outermost first.
    open: Vec<i64>,
    /// The time of the latest begin or end.
    reached: i64,
    /// The spare tracks, by when they are free.
    spares: BinaryHeap<Reverse<(i64, u64)>>,
}

impl Track {
    pub fn new(uuid: u64, spare_name: &str, spare_parent: u64) -> Self {
        let spare = (spare_name.into(), spare_parent);
        Self { uuid, spare, open: Vec::new(), reached: i64::MIN, spares: BinaryHeap::new() }
    }

    /// Has `begin` start a slice on the track where it fits, and sees to its end.
    /// Slices should come in order of their starts, and each before those inside it.
    #[inline]
    pub fn add<W: Write>(
        &mut self,
        packets: &mut Packets<W>,
        time: Range<i64>,
        begin: impl FnOnce(&mut Packets<W>, u64),
    ) {
        self.close_until(packets, time.start);
        let is_nested = self.open.last().is_none_or(|&end| time.end <= end);
        if time.start >= self.reached && is_nested && self.open.len() < MAX_DEPTH {
            self.reached = time.start;
            self.open.push(time.end);
            return begin(packets, self.uuid);
        }
        let is_free = self.spares.peek().is_some_and(|&Reverse((free, _))| free <= time.start);
        let uuid = match is_free.then(|| self.spares.pop()).flatten() {
            Some(Reverse((_, uuid))) => uuid,
            None => {
                let (name, parent_uuid) = self.spare.clone();
                packets.track(TrackDescriptor { name, parent_uuid, ..Default::default() })
            }
        };
        self.spares.push(Reverse((time.end, uuid)));
        begin(packets, uuid);
        packets.end(uuid, time.end);
    }

    /// Ends the slices that are over by then.
    #[inline]
    pub fn close_until(&mut self, packets: &mut Packets<impl Write>, time: i64) {
        while let Some(end) = self.open.pop_if(|end| *end <= time) {
            packets.end(self.uuid, end);
            self.reached = end;
        }
    }
}
