//! A ring as a dead process left it. Nothing in it is trusted.

use super::{Batch, HEADER_LEN, Header};
use std::mem::offset_of;

/// The bytes of a ring's file.
pub struct Image(Vec<u8>);

impl Image {
    /// `None` if no ring has this size.
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        bytes.len().checked_sub(HEADER_LEN)?.is_power_of_two().then_some(Self(bytes))
    }

    fn word(&self, offset: usize) -> u64 {
        self.0[offset..].first_chunk().map_or(0, |bytes| u64::from_ne_bytes(*bytes))
    }

    /// The number of the first flush that did not complete, as far as this ring knows.
    pub fn next_flush(&self) -> u64 {
        self.word(offset_of!(Header, consumer.claim_flush))
    }

    /// When the producer last dropped an event, or 0.
    pub fn last_loss(&self) -> u64 {
        self.word(offset_of!(Header, producer.last_loss))
    }

    /// The records that are in no flush up to and including `last_flush`.
    pub fn after(&self, last_flush: u64) -> Batch<'_> {
        let data = &self.0[HEADER_LEN..];
        let start = match self.next_flush() <= last_flush {
            true => self.word(offset_of!(Header, consumer.claim_end)),
            false => self.word(offset_of!(Header, consumer.tail)),
        };
        let head = self.word(offset_of!(Header, producer.head));
        // Every record counts as mixed, so that each one's size is checked.
        let marks = [self.word(offset_of!(Header, producer.lap_end)), u64::MAX, data.len() as u64];
        Batch::between(start..head, marks, |offsets| data.get(offsets).unwrap_or_default())
    }
}
