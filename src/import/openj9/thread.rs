//! Turns one thread's records, oldest first, into its tracepoints in the order they were written.

use super::entries::{End, Entry, identify, walk};
use super::header::{Header, RecordHeader};
use std::ops::Range;

/// The writer cuts entries at 65,527 bytes, so no more than this can run on into a later record.
const LONGEST_ENTRY_BYTES: usize = 1 << 16;

/// Something that a thread's buffers hold. Ranges are of the bytes of its [`Batch`].
#[derive(Clone, Debug)]
pub(super) enum Item {
    Tracepoint { id: u32, component: Range<usize>, parameters: Range<usize> },
    Gap(Gap),
}

/// Entries are missing before the next item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    /// The writer could not keep up, and discarded this many records.
    Discarded(u32),
    /// A record is missing or makes no sense.
    Damaged,
}

/// The items that end in one record, newest first, each with its ticks.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) bytes: Vec<u8>,
    pub(super) items: Vec<(u64, Item)>,
    /// How many of the newest items have their high timer word from the record's header.
    unwrapped: usize,
}

/// Joins a thread's records.
#[derive(Default)]
pub(super) struct Joiner {
    /// The start of an entry that runs on into the next record, or rubbish.
    tail: Vec<u8>,
    /// The batch before, whose times the next record can still correct.
    held: Option<Batch>,
    /// A ring has overwritten its oldest entries.
    pub(super) wrapped: bool,
}

impl Joiner {
    /// Takes the next record, and returns the batch of the record before it.
    pub(super) fn push(
        &mut self,
        record: &[u8],
        info: RecordHeader,
        file: &Header,
    ) -> Option<Batch> {
        let Some(end) = info.end else {
            if self.tail.len() < LONGEST_ENTRY_BYTES {
                self.tail.extend_from_slice(&record[info.first..]);
            }
            return None;
        };
        let (body, rest) = (&record[info.first..end], &record[end..]);
        let lead = if file.is_external { &self.tail[..] } else { rest };
        let (bytes, lead) = ([lead, body].concat(), lead.len());
        let mut entries = Vec::new();
        let ending = walk(&bytes, file.layout, &mut entries);
        let mut is_broken = ending == End::Damaged;
        if file.is_external {
            // Only one entry can start in the lead, and then it takes up all of it.
            let inside = entries.partition_point(|(start, _)| *start >= lead);
            let on_boundary = inside > 0 && entries[inside - 1].0 == lead;
            let spans = !on_boundary && entries.get(inside).is_some_and(|(start, _)| *start == 0);
            let is_fresh = matches!(ending, End::Fresh(at) if at >= lead);
            entries.truncate(inside + usize::from(spans));
            let is_whole = spans || is_fresh || on_boundary && lead == 0;
            is_broken = !is_whole && (self.held.is_some() || is_broken && lead == 0);
            // The record before was stamped when the timer had wrapped, but before this was noted.
            if let (Some((_, Entry::TimerWrap { high_ticks })), Some(held), false) =
                (entries.last(), &mut self.held, is_fresh || is_broken)
            {
                for (ticks, _) in &mut held.items[..held.unwrapped] {
                    *ticks = join(*high_ticks, *ticks as u32);
                }
            }
            self.tail = rest.to_vec();
        } else {
            self.wrapped |= ending == End::Cut;
        }
        self.held.replace(date(bytes, entries, info.last, is_broken))
    }

    /// The batch of the last record.
    pub(super) fn finish(&mut self) -> Option<Batch> {
        self.held.take()
    }
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Gives each entry its ticks. A gap has those of the tracepoint after it.
fn date(bytes: Vec<u8>, entries: Vec<(usize, Entry)>, last: u64, is_broken: bool) -> Batch {
    let (mut items, mut unwrapped) = (Vec::with_capacity(entries.len()), None);
    let (mut high, mut ticks) = ((last >> 32) as u32, last);
    for (_, entry) in entries {
        match entry {
            Entry::Tracepoint { id, low_ticks, component, parameters } => {
                ticks = join(high, low_ticks);
                items.push((ticks, Item::Tracepoint { id, component, parameters }));
            }
            Entry::TimerWrap { high_ticks } => {
                high = high_ticks;
                unwrapped.get_or_insert(items.len());
            }
            Entry::Lost { records } => items.push((ticks, Item::Gap(Gap::Discarded(records)))),
        }
    }
    if is_broken {
        items.push((ticks, Item::Gap(Gap::Damaged)));
    }
    Batch { bytes, unwrapped: unwrapped.unwrap_or(items.len()), items }
}

/// Whether the newest entry of a record says that its thread has ended.
pub(super) fn ends_thread(record: &[u8], info: RecordHeader, file: &Header) -> bool {
    let Some(end) = info.end else { return false };
    // That entry is short, and in a ring it may have wrapped.
    let ring = [
        &record[record.len().saturating_sub(256).max(end)..],
        &record[end.saturating_sub(256).max(info.first)..end],
    ]
    .concat();
    let mut entries = Vec::new();
    walk(&ring, file.layout, &mut entries);
    matches!(entries.first(), Some((_, Entry::Tracepoint { id, component, .. }))
        if identify(*id, &ring[component.clone()]) == (b"dg", 262))
}
