//! The `[2022-01-29T16:34:51.642+0000][233ms][info][gc]` that opens a line of a unified log.

use super::fields::{self, DATE_LEN, LAST_UNIX_NS};
use super::record::Stamp;
use crate::import::number::{MILLISECOND, SECOND, decimal};
use crate::limits::import::TIME_NS;
use memchr::memchr;

/// Splits a line into its decorations and its message, if it is of a unified log.
///
/// Whatever stands before the decorations, such as a container's prefix, is left out.
#[inline]
pub(super) fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    if is_message(line) {
        return Some((b"", line));
    }
    // Most legacy lines end so, and no line of a unified log that matters.
    if line.ends_with(b"]") {
        return None;
    }
    // A prefix may have brackets of its own, as in `java[812]: `.
    let (mut rest, mut found) = (line, None);
    while let Some(start) = if rest.starts_with(b"[") { Some(0) } else { memchr(b'[', rest) } {
        let mut end = start;
        while rest.get(end) == Some(&b'[') {
            let Some(close) = memchr(b']', &rest[end..]) else { return found };
            end += close + 1;
        }
        let (decorations, message) = (&rest[start..end], rest[end..].trim_ascii_start());
        if is_message(message) {
            return Some((decorations, message));
        }
        if has_known_decoration(decorations) {
            found = Some((decorations, message));
        }
        rest = message;
    }
    found
}

fn is_message(text: &[u8]) -> bool {
    matches!(text, [b'G', b'C', b'(', b'0'..=b'9', ..]) || text.starts_with(b"Safepoint \"")
}

fn has_known_decoration(decorations: &[u8]) -> bool {
    each(decorations).any(|text| match decimal(text) {
        Some((_, unit)) => matches!(unit, b"s" | b"ms" | b"ns") || fields::date(text).is_some(),
        None => matches!(text, b"info" | b"gc" | b"safepoint") || text.starts_with(b"gc,"),
    })
}

fn each(decorations: &[u8]) -> impl Iterator<Item = &[u8]> {
    let fields = decorations.split(|byte| *byte == b']');
    fields.filter_map(|field| Some(field.get(1..)?.trim_ascii_end()))
}

/// The finest uptime and the date among the decorations.
pub(super) fn stamp(decorations: &[u8]) -> Stamp {
    let mut stamp = Stamp::default();
    for text in each(decorations) {
        match decimal(text) {
            Some((number, b"s")) => stamp.uptime_ns = number.nanos(SECOND),
            // `timemillis` and `uptimemillis` look alike, but no VM has been up for 30 years.
            Some((number, b"ms")) => match number.times(MILLISECOND) {
                Some(nanos @ ..1_000_000_000_000_000_000) => stamp.uptime_ns = Some(nanos),
                nanos => stamp.unix_ns = nanos.filter(|nanos| *nanos <= LAST_UNIX_NS),
            },
            // So do `timenanos`, which counts from anywhere, and `uptimenanos`, which follows it.
            Some((number, b"ns")) => {
                let nanos = number.times(1).map(|nanos| nanos % TIME_NS);
                let is_uptime = |(old, new): (i64, i64)| new < old + 2 * MILLISECOND;
                if stamp.uptime_ns.zip(nanos).is_none_or(is_uptime) {
                    stamp.uptime_ns = nanos;
                }
            }
            Some(_) if text.len() == DATE_LEN && stamp.unix_ns.is_none() => {
                stamp.unix_ns = fields::date(text);
            }
            Some(_) => {}
            // The clocks come first.
            None => break,
        }
    }
    stamp
}
