//! Splits a buffer into entries. Each ends with its length, so the walk goes from newest to oldest.

use super::header::Layout;
use std::ops::Range;

/// One entry. Ranges are of the bytes that were walked.
#[derive(Clone, Debug)]
pub(super) enum Entry {
    Tracepoint {
        id: u32,
        low_ticks: u32,
        component: Range<usize>,
        parameters: Range<usize>,
    },
    /// The entries before this one have this high word in their ticks.
    TimerWrap {
        high_ticks: u32,
    },
    /// The writer discarded this many of the thread's records here.
    Lost {
        records: u32,
    },
}

/// Why a walk ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// It used every byte.
    Exhausted,
    /// It met the zero that opens a fresh buffer, at this offset.
    Fresh(usize),
    /// The next entry starts before the bytes do.
    Cut,
    /// The next entry makes no sense.
    Damaged,
}

/// Appends the entries of `bytes`, newest first, each with the offset at which it starts.
pub(super) fn walk(bytes: &[u8], layout: Layout, entries: &mut Vec<(usize, Entry)>) -> End {
    let mut end = bytes.len();
    loop {
        let (length, is_long) = match bytes[..end] {
            [] => return End::Exhausted,
            [.., 0] => return End::Fresh(end - 1),
            // A long entry is followed by a marker with the high byte of its length.
            [.., low, 0, 0, high, 4] => {
                end -= 4;
                (usize::from(high) << 8 | usize::from(low), true)
            }
            [.., 4] if end < 5 => return End::Cut,
            [.., length] => (usize::from(length), false),
        };
        if length < 13 && (is_long || length != 8) {
            return End::Damaged;
        }
        let Some(start) = end.checked_sub(length) else { return End::Cut };
        let Some(entry) = parse(&bytes[..end - 1], start, layout) else { return End::Damaged };
        entries.push((start, entry));
        end = start;
    }
}

/// Reads the content that runs from `start` to the end of `bytes`.
fn parse(bytes: &[u8], start: usize, layout: Layout) -> Option<Entry> {
    let content = &bytes[start..];
    // Unlike every other number, the identifier is always big-endian.
    let id = u32::from_be_bytes([0, content[0], content[1], content[2]]);
    let word = layout.number(&content[3..7]) as u32;
    match (content.len(), id) {
        (7, 0) => Some(Entry::TimerWrap { high_ticks: word }),
        (7, 0x100) => Some(Entry::Lost { records: word }),
        (7, _) => None,
        _ => {
            let name_end = (start + 11).checked_add(layout.number(&content[7..11]) as usize)?;
            let (component, parameters) = (start + 11..name_end, name_end..bytes.len());
            (name_end <= bytes.len()).then_some(Entry::Tracepoint {
                id,
                low_ticks: word,
                component,
                parameters,
            })
        }
    }
}

/// The component and number of a tracepoint, from its identifier and its name as stored.
pub(super) fn identify(id: u32, component: &[u8]) -> (&[u8], u32) {
    match component {
        b"INTERNALTRACECOMPONENT" => (b"dg", id & 0x3fff),
        _ => (component, (id & 0x3fff).wrapping_sub(257)),
    }
}
