//! A ring of whole records, with one producer and one consumer and no lock.
//!
//! Positions count bytes for ever; a position's place is its remainder by the capacity. A record
//! never straddles the end: the producer notes where it stopped, and goes on in the next lap.
//!
//! ```text
//! 0            head           tail             lap_end   capacity
//! |== newer ====|---- free ----|==== older ======|..unused..|
//! ```
//!
//! The producer owns the free part and the consumer the rest. The header and the bytes are all
//! the state there is, so a ring in shared memory can be read after its process has died.
#![allow(unsafe_code)]

#[cfg(feature = "read")]
mod image;
#[cfg(test)]
mod tests;

#[cfg(feature = "read")]
pub(super) use image::Image;

use crate::write::encode::{Encode, MAX_RECORD, Measured};
#[cfg(loom)]
use loom::sync::atomic::AtomicU64;
use std::cell::Cell;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
#[cfg(not(loom))]
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The bytes before the data, in a ring that is a file.
#[cfg(any(target_os = "linux", feature = "read"))]
pub(super) const HEADER_LEN: usize = 4096;

/// Each side's words have a pair of cache lines to themselves.
#[derive(Default)]
#[repr(C, align(128))]
struct ProducerWords {
    head: AtomicU64,
    lap_end: AtomicU64,
    /// Where the newest control record ends. From there to `head` are only events.
    control_end: AtomicU64,
    /// When an event was last dropped.
    last_loss: AtomicU64,
}

#[derive(Default)]
#[repr(C, align(128))]
struct ConsumerWords {
    tail: AtomicU64,
    /// The flush that takes the bytes up to `claim_end`. After a crash, the file says whether it did.
    claim_flush: AtomicU64,
    claim_end: AtomicU64,
}

#[derive(Default)]
#[repr(C)]
struct Header {
    producer: ProducerWords,
    consumer: ConsumerWords,
}

/// The memory of a ring.
pub(super) struct Ring {
    header: NonNull<Header>,
    data: NonNull<u8>,
    capacity: u64,
    /// `None` if the header and the data are boxes.
    mapping: Option<memmap2::MmapRaw>,
    /// Stands for the data, so that loom sees each access to it.
    #[cfg(loom)]
    shadow: Vec<loom::cell::UnsafeCell<()>>,
}

// SAFETY: the ring owns its memory. The header is atomic, and the positions in it give each byte
// of the data to one side at a time.
unsafe impl Send for Ring {}
// SAFETY: as above.
unsafe impl Sync for Ring {}

impl Ring {
    /// A ring in this process's own memory. The capacity is a power of two.
    pub fn private(capacity: usize) -> Self {
        // Not zeros, so that the pages are faulted in now and not during the first lap.
        let data = NonNull::from(Box::leak(vec![1_u8; capacity].into_boxed_slice()));
        Self::new(NonNull::from(Box::leak(Box::default())), data.cast(), capacity, None)
    }

    /// A ring in a new file, which is all zeros: a header and then a power of two of bytes.
    #[cfg(target_os = "linux")]
    pub fn mapped(file: &std::fs::File) -> std::io::Result<Self> {
        let mapping = memmap2::MmapOptions::new().populate().map_raw(file)?;
        let capacity =
            mapping.len().checked_sub(HEADER_LEN).ok_or(std::io::ErrorKind::InvalidInput)?;
        let start = NonNull::new(mapping.as_mut_ptr()).ok_or(std::io::ErrorKind::InvalidInput)?;
        const { assert!(size_of::<Header>() <= HEADER_LEN) };
        // SAFETY: the mapping is longer than the header. It starts on a page, and zeros are a header.
        Ok(Self::new(start.cast(), unsafe { start.add(HEADER_LEN) }, capacity, Some(mapping)))
    }

    fn new(
        header: NonNull<Header>,
        data: NonNull<u8>,
        capacity: usize,
        mapping: Option<memmap2::MmapRaw>,
    ) -> Self {
        assert!(capacity.is_power_of_two());
        Self {
            header,
            data,
            capacity: capacity as u64,
            mapping,
            #[cfg(loom)]
            shadow: (0..capacity).map(|_| loom::cell::UnsafeCell::new(())).collect(),
        }
    }

    /// The only two handles that the ring will have.
    pub fn split(self) -> (Producer, Consumer) {
        let (header, data, mask) = (self.header, self.data, self.capacity - 1);
        let ring = Arc::new(self);
        let (head, room, woke_at) = (Cell::new(0), Cell::new(NO_ROOM), Cell::new(u64::MAX));
        (
            Producer { head, room, header, data, mask, woke_at, ring: ring.clone() },
            Consumer { ring },
        )
    }

    fn header(&self) -> &Header {
        // SAFETY: it lives as long as the ring, and is only ever shared.
        unsafe { self.header.as_ref() }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        if self.mapping.is_none() {
            // SAFETY: `private` leaked these boxes, and both handles are gone.
            unsafe {
                drop(Box::from_raw(self.header.as_ptr()));
                drop(Box::from_raw(
                    NonNull::slice_from_raw_parts(self.data, self.capacity as usize).as_ptr(),
                ));
            }
        }
    }
}

/// Why a record has no room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NoRoom {
    /// It will have, once the consumer has caught up.
    Full,
    /// It needs more than a quarter of the ring.
    TooLarge,
    /// User code that ran in the middle of one record tried to write another.
    Reentered,
}

/// Values of [`Producer::room`] that are less than any reservation. A record always leaves more.
const WRITING: u64 = 0;
const NO_ROOM: u64 = 1;

/// The side that writes.
pub(super) struct Producer {
    head: Cell<u64>,
    /// How many bytes from `head` on are known to be free and in its lap.
    room: Cell<u64>,
    // Copies of the ring's fields, which save the hot path a load.
    header: NonNull<Header>,
    data: NonNull<u8>,
    mask: u64,
    /// The tail as it was when the consumer was last woken.
    woke_at: Cell<u64>,
    ring: Arc<Ring>,
}

// SAFETY: the pointers are into the ring, which it keeps alive and which is `Send`.
unsafe impl Send for Producer {}

impl Producer {
    /// Writes a record if one comparison shows that it fits. If not, call [`Self::make_room`].
    #[inline(always)]
    pub fn try_push(&self, record: &Measured<impl Encode>, is_control: bool) -> bool {
        struct Restore<'a>(&'a Cell<u64>, u64);
        impl Drop for Restore<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }

        let (head, room) = (self.head.get(), self.room.get());
        if record.reservation() as u64 > room {
            return false;
        }
        self.room.set(WRITING);
        let mut restore = Restore(&self.room, room);
        let offset = (head & self.mask) as usize;
        #[cfg(loom)]
        self.ring.shadow[offset..][..record.reservation()]
            .iter()
            .for_each(|byte| byte.with_mut(|_| ()));
        // SAFETY: `make_room` found these bytes free, inside the data and within `MAX_RECORD`, and
        // `WRITING` keeps any nested call out of them. The header lives as long as `self.ring`.
        let (size, words) = unsafe {
            let place = self.data.as_ptr().add(offset);
            prefetch_for_write(place.wrapping_add(1024));
            (record.write(place) as u64, &self.header.as_ref().producer)
        };
        restore.1 -= size;
        self.head.set(head + size);
        if is_control {
            words.control_end.store(head + size, Relaxed);
        }
        words.head.store(head + size, Release);
        true
    }

    /// Finds room for a reservation. Only a vital record may use the last eighth of the ring.
    pub fn make_room(&self, reservation: usize, vital: bool) -> Result<(), NoRoom> {
        let (needed, capacity, words) =
            (reservation as u64, self.ring.capacity, self.ring.header());
        let largest = (capacity / 4).min(MAX_RECORD as u64);
        if self.room.get() == WRITING {
            return Err(NoRoom::Reentered);
        } else if needed > largest {
            return Err(NoRoom::TooLarge);
        }
        let (old_head, tail) = (self.head.get(), words.consumer.tail.load(Acquire));
        let left_in_lap = capacity - (old_head & self.mask);
        let head = if needed <= left_in_lap { old_head } else { old_head + left_in_lap };
        let (used, ordinary) = (head - tail, capacity - capacity / 8);
        if used + needed > if vital { capacity } else { ordinary } {
            return Err(NoRoom::Full);
        }
        if head != old_head {
            self.head.set(head);
            words.producer.lap_end.store(old_head, Relaxed);
            words.producer.head.store(head, Release);
        }
        // Stopping at half brings the producer back here when it is time to wake the consumer.
        let stop = if used + needed < capacity / 2 { capacity / 2 } else { ordinary };
        let room = stop.saturating_sub(used).min(capacity - (head & self.mask)).min(largest);
        self.room.set(room.max(needed));
        Ok(())
    }

    /// True once each time that a reservation takes the ring past half full.
    pub fn should_wake(&self, reservation: usize) -> bool {
        let tail = self.ring.header().consumer.tail.load(Relaxed);
        let past_half =
            (self.head.get() - tail).saturating_add(reservation as u64) >= self.ring.capacity / 2;
        past_half && self.woke_at.replace(tail) != tail
    }

    /// Makes the next `try_push` fail. It does not touch the ring.
    pub fn forget_room(&self) {
        self.room.set(self.room.get().min(NO_ROOM));
    }

    pub fn note_loss(&self, time: u64) {
        self.ring.header().producer.last_loss.store(time, Relaxed);
    }
}

/// Claims a cache line early: the consumer's core may hold it from the lap before.
#[inline(always)]
fn prefetch_for_write(_place: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, and never faults.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _place, options(nostack, preserves_flags, readonly));
    }
}

/// Whole records, oldest first.
#[derive(Default)]
pub(super) struct Batch<'a> {
    /// Control records, with events among them.
    pub mixed: [&'a [u8]; 2],
    /// The events after those.
    pub events: [&'a [u8]; 2],
}

impl<'a> Batch<'a> {
    /// The records between two positions, from a function that gives the data at some offsets.
    fn between(
        span: Range<u64>,
        [lap_end, control_end, capacity]: [u64; 3],
        data: impl Fn(Range<usize>) -> &'a [u8],
    ) -> Self {
        let next_lap = (span.start | (capacity - 1)).saturating_add(1);
        let laps = match span.end < next_lap {
            true => [span.clone(), next_lap..next_lap],
            false => [span.start..lap_end, next_lap..span.end],
        };
        let slice = |part: Range<u64>| {
            let offset = (part.start & (capacity - 1)) as usize;
            data(offset..offset.saturating_add(part.end.saturating_sub(part.start) as usize))
        };
        Self {
            mixed: laps.clone().map(|lap| slice(lap.start..lap.end.min(control_end))),
            events: laps.map(|lap| slice(lap.start.max(control_end)..lap.end)),
        }
    }
}

/// The side that reads.
pub(super) struct Consumer {
    ring: Arc<Ring>,
}

impl Consumer {
    /// About how many bytes wait to be read.
    pub fn waiting(&self) -> u64 {
        let words = self.ring.header();
        words.producer.head.load(Relaxed) - words.consumer.tail.load(Relaxed)
    }

    /// About how full the ring is, from 0 to 1.
    pub fn share_waiting(&self) -> f64 {
        self.waiting() as f64 / self.ring.capacity as f64
    }

    /// Lends out all that is committed, on behalf of the flush with this number.
    pub fn claim(&mut self, flush: u64) -> Batch<'_> {
        let (ring, words) = (&*self.ring, self.ring.header());
        let (head, tail) = (words.producer.head.load(Acquire), words.consumer.tail.load(Relaxed));
        // In this order, so that a crash between the two does not credit new bytes to an old flush.
        words.consumer.claim_flush.store(flush, Release);
        words.consumer.claim_end.store(head, Release);
        let marks = [
            words.producer.lap_end.load(Relaxed),
            words.producer.control_end.load(Relaxed),
            ring.capacity,
        ];
        Batch::between(tail..head, marks, |offsets| {
            assert!(offsets.end as u64 <= ring.capacity);
            #[cfg(loom)]
            ring.shadow[offsets.clone()].iter().for_each(|byte| byte.with(|_| ()));
            // SAFETY: these bytes are in the data, between the tail and the head. The producer
            // leaves them alone until `release`, which cannot be called while they are borrowed.
            unsafe {
                NonNull::slice_from_raw_parts(ring.data.add(offsets.start), offsets.len()).as_ref()
            }
        })
    }

    /// Gives what was last claimed back to the producer.
    pub fn release(&mut self) {
        let words = &self.ring.header().consumer;
        words.tail.store(words.claim_end.load(Relaxed), Release);
    }
}
