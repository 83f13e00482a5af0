//! The pieces that both grammars share: dates, sizes, causes and stopped-time lines.

use super::record::{Change, Stop};
use crate::import::names::{Name, Names};
use crate::import::number::{SECOND, decimal, decimal_at_end, integer};
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// The length of `2016-04-14T22:30:09.108+0200`.
pub(super) const DATE_LEN: usize = 28;

/// The last Unix time that is taken for a date, in 2160. With a log's longest times it fits an `i64`.
pub(super) const LAST_UNIX_NS: i64 = 6_000_000_000 * SECOND;

/// Nanoseconds since the Unix epoch, from a date as HotSpot writes it.
pub(super) fn date(text: &[u8]) -> Option<i64> {
    let text: &[u8; DATE_LEN] = text.try_into().ok()?;
    let (b'T', sign @ (b'+' | b'-')) = (text[10], text[23]) else { return None };
    let field = |at: usize, length: usize| match integer(&text[at..at + length])? {
        (value, []) => Some(value as i32),
        _ => None,
    };
    let pair = |at| field(at, 2).map(|value| value as i8);
    let (year, nanos) = (field(0, 4)? as i16, field(20, 3)? * 1_000_000);
    let local = DateTime::new(year, pair(5)?, pair(8)?, pair(11)?, pair(14)?, pair(17)?, nanos);
    let east = (field(24, 2)? * 60 + field(26, 2)?) * if sign == b'+' { 60 } else { -60 };
    let instant = Offset::from_seconds(east).ok()?.to_timestamp(local.ok()?).ok()?;
    i64::try_from(instant.as_nanosecond()).ok().filter(|nanos| (0..=LAST_UNIX_NS).contains(nanos))
}

fn unit(letter: u8) -> Option<i64> {
    match letter {
        b'B' => Some(1),
        b'K' => Some(1 << 10),
        b'M' => Some(1 << 20),
        b'G' => Some(1 << 30),
        _ => None,
    }
}

/// No heap has an exbibyte, and a few sizes below that can be added without a check.
fn plausible(bytes: &i64) -> bool {
    *bytes < 1 << 60
}

/// The bytes of the `511K` or `29.9G` that `text` opens with, and what follows.
#[inline]
pub(super) fn size(text: &[u8]) -> Option<(i64, &[u8])> {
    let (number, rest) = decimal(text)?;
    let (letter, rest) = rest.split_first()?;
    Some((number.times(unit(*letter)?).filter(plausible)?, rest))
}

/// `A->B` around the `>` at `arrow`, and what follows. Either size may have a suffix in parentheses.
#[inline]
pub(super) fn change(text: &[u8], arrow: usize) -> Option<(Change, &[u8])> {
    // A suffix is a capacity or a percentage; the bound keeps a hostile line linear.
    const SUFFIX_BYTES: usize = 16;
    let mut left = text[..arrow].strip_suffix(b"-")?;
    if left.ends_with(b")") {
        let length = left.iter().rev().take(SUFFIX_BYTES).position(|byte| *byte == b'(')?;
        left = &left[..left.len() - length - 1];
    }
    let (letter, left) = left.split_last()?;
    let before = decimal_at_end(left)?.1.times(unit(*letter)?).filter(plausible)?;
    let (after, mut rest) = size(&text[arrow + 1..])?;
    if rest.starts_with(b"(")
        && let Some(close) = rest.iter().take(SUFFIX_BYTES).position(|byte| *byte == b')')
    {
        rest = &rest[close + 1..];
    }
    Some((Change { before, after }, rest))
}

/// The first `A->B` in `text`.
pub(super) fn first_change(text: &[u8]) -> Option<(Change, &[u8])> {
    change(text, memchr::memchr(b'>', text)?)
}

/// `text` up to the `A->B(C)` that it ends with, if it has one, and that change.
pub(super) fn split_change(text: &[u8]) -> (&[u8], Option<Change>) {
    let found = memchr::memchr(b'>', text).and_then(|arrow| {
        let space = memchr::memrchr(b' ', &text[..arrow])?;
        Some((&text[..space], Some(change(text, arrow)?.0)))
    });
    found.unwrap_or((text, None))
}

/// The inside of the parentheses that `text` opens with, as in `(System.gc())`, and what follows.
pub(super) fn parenthesised(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = text.trim_ascii_start().strip_prefix(b"(")?;
    let mut close = inside.iter().take(80).position(|byte| *byte == b')')?;
    if inside[..close].ends_with(b"(") && inside.get(close + 1) == Some(&b')') {
        close += 1;
    }
    Some((&inside[..close], &inside[close + 1..]))
}

/// What opens a stopped-time line.
pub(super) const STOPPED: &[u8] = b"Total time for which application threads were stopped:";

/// The nanoseconds of the `0.0052850 seconds` that `text` opens with, and what follows.
pub(super) fn seconds(text: &[u8]) -> Option<(i64, &[u8])> {
    let (number, rest) = decimal(text.trim_ascii_start())?;
    Some((number.nanos(SECOND)?, rest.strip_prefix(b" seconds")?))
}

/// The stop of a stopped-time line, from what follows [`STOPPED`].
pub(super) fn stopped(text: &[u8]) -> Option<Stop> {
    let (duration_ns, rest) = seconds(text)?;
    let reaching = rest.strip_prefix(b", Stopping threads took:").and_then(seconds);
    let (name, reaching_ns) = (Name::Fixed("Safepoint"), reaching.map(|(nanos, _)| nanos));
    Some(Stop { name, duration_ns, reaching_ns, running_ns: None })
}

/// The stop of a `Safepoint "NAME", ...` line, from what follows the first quote.
pub(super) fn safepoint(text: &[u8], names: &mut Names) -> Option<Stop> {
    let (name, rest) = text.split_at(memchr::memchr(b'"', text)?);
    let (mut total, mut reaching_ns, mut running_ns) = (None, None, None);
    for colon in memchr::memchr_iter(b':', rest) {
        let (label, value) = rest.split_at(colon);
        let field = match label {
            _ if label.ends_with(b"Total") => &mut total,
            _ if label.ends_with(b"Reaching safepoint") => &mut reaching_ns,
            _ if label.ends_with(b"Time since last") => &mut running_ns,
            _ => continue,
        };
        if let Some((number, [b' ', b'n', b's', ..])) = decimal(value[1..].trim_ascii_start()) {
            *field = number.nanos(1);
        }
    }
    Some(Stop { duration_ns: total?, name: names.get(name), reaching_ns, running_ns })
}

/// The young generation and the whole heap, from G1's `Eden: ... Survivors: ... Heap: ...`.
pub(super) fn g1_sizes(text: &[u8]) -> Option<(Change, Change)> {
    let (eden, rest) = first_change(text)?;
    let (survivors, rest) = first_change(rest)?;
    let young =
        Change { before: eden.before + survivors.before, after: eden.after + survivors.after };
    Some((young, first_change(rest)?.0))
}

/// What the old generation gained in a young collection: what left the young but not the heap.
pub(super) fn promoted(young: Change, heap: Change) -> i64 {
    (heap.growth() - young.growth()).max(0)
}
