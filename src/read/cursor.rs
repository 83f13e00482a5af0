//! The tuned steps over bytes that all decoding is made of. Each returns `None` past the end.

use crate::wire::varint;
use std::hint::cold_path;
use std::ops::Range;

const LOW_BITS: u64 = 0x0101_0101_0101_0101;
pub(super) const HIGH_BITS: u64 = LOW_BITS << 7;

/// Takes one varint. Equals [`varint::take`].
#[inline(always)]
pub(super) fn number(bytes: &mut &[u8]) -> Option<u64> {
    let value;
    (value, *bytes) = match **bytes {
        [low @ ..0x80, ref rest @ ..] => (low.into(), rest),
        [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
        _ => match bytes.first_chunk().map(|word| u64::from_le_bytes(*word)) {
            Some(word) if !word & HIGH_BITS != 0 => {
                let stops = !word & HIGH_BITS;
                let len = stops.trailing_zeros() / 8 + 1;
                (gather(word & (stops ^ (stops - 1))), bytes.get(len as usize..)?)
            }
            _ => {
                cold_path();
                let (value, len) = number_by_bytes(bytes);
                (value, bytes.get(len..)?)
            }
        },
    };
    Some(value)
}

/// A varint and its length, which is too long if it is cut. Both come back in registers.
#[inline(never)]
fn number_by_bytes(bytes: &[u8]) -> (u64, usize) {
    let mut rest = bytes;
    varint::take(&mut rest).map_or((0, usize::MAX), |value| (value, bytes.len() - rest.len()))
}

/// Joins the low seven bits of each byte.
#[inline(always)]
fn gather(word: u64) -> u64 {
    let pairs = (word & 0x007f_007f_007f_007f) | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let quads = (pairs & 0x0000_3fff_0000_3fff) | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    (quads & 0x0fff_ffff) | (quads & 0x0fff_ffff_0000_0000) >> 4
}

/// Takes a count of things that are at least one byte each.
#[inline(always)]
pub(super) fn count(bytes: &mut &[u8]) -> Option<usize> {
    let count = number(bytes)?;
    (count <= bytes.len() as u64).then_some(count as usize)
}

#[inline(always)]
pub(super) fn fixed<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

/// Passes over `count` varints.
#[inline]
pub(super) fn skip_numbers(bytes: &mut &[u8], mut count: usize) -> Option<()> {
    if count >= 8 {
        let skipped;
        (skipped, count) = skip_blocks(bytes, count);
        *bytes = bytes.get(skipped..)?;
    } else if let Some(len) = len_in_word(bytes, count) {
        return bytes.split_off(..len).map(drop);
    }
    (0..count).try_for_each(|_| number(bytes).map(drop))
}

/// The length of `count` varints, from 1 to 8, if they lie in the first word. Their own lengths
/// are hard to predict, and this has no branch on them.
#[inline(always)]
fn len_in_word(bytes: &[u8], count: usize) -> Option<usize> {
    let stops = !u64::from_le_bytes(*bytes.first_chunk()?) & HIGH_BITS;
    let totals = (stops >> 7).wrapping_mul(LOW_BITS);
    let reached = ((totals | HIGH_BITS) - count as u64 * LOW_BITS) & HIGH_BITS;
    (count > 0 && reached != 0).then(|| reached.trailing_zeros() as usize / 8 + 1)
}

/// Passes over varints 64 bytes at a time, by counting the bytes that end one. Stack traces are
/// long runs of them. Returns the bytes passed, and the count left when fewer than 64 remain.
fn skip_blocks(bytes: &[u8], mut count: usize) -> (usize, usize) {
    let mut offset = 0;
    while count > 0
        && let Some(block) = bytes[offset..].first_chunk()
    {
        let continued = high_bits(block);
        // A varint's ninth byte ends it whatever its high bit, so the count stops before such a one.
        let long = [1, 2, 4].iter().fold(continued, |runs, shift| runs & runs >> shift);
        let stops = !continued & (long.wrapping_sub(1) & !long);
        let totals = running_totals(stops);
        let found = (totals >> 56) as usize;
        if found >= count {
            return (offset + nth_bit(stops, totals, count as u64 - 1) + 1, 0);
        }
        offset += if found == 0 { varint::MAX_LEN } else { 64 - stops.leading_zeros() as usize };
        count -= found.max(1);
    }
    (offset, count)
}

/// The high bit of each byte, the first lowest.
#[inline(always)]
fn high_bits(block: &[u8; 64]) -> u64 {
    block.as_chunks().0.iter().enumerate().fold(0, |bits, (index, word)| {
        let packed =
            (u64::from_le_bytes(*word) & HIGH_BITS).wrapping_mul(0x0002_0408_1020_4081) >> 56;
        bits | packed << (8 * index)
    })
}

/// In each byte, the number of bits set in it and in the bytes below.
#[inline(always)]
fn running_totals(bits: u64) -> u64 {
    let pairs = bits - (bits >> 1 & 0x5555_5555_5555_5555);
    let nibbles = (pairs & 0x3333_3333_3333_3333) + (pairs >> 2 & 0x3333_3333_3333_3333);
    ((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f).wrapping_mul(LOW_BITS)
}

/// The position of the set bit that has `below` others below it, found without a branch.
#[inline(always)]
fn nth_bit(bits: u64, totals: u64, below: u64) -> usize {
    let not_reached = (((below * LOW_BITS) | HIGH_BITS) - totals) & HIGH_BITS;
    let shift = (!not_reached & HIGH_BITS).trailing_zeros() & 56;
    let left = below - ((totals << 8 >> shift) & 0xff);
    let rest = (0..7).fold(bits >> shift, |rest, step| rest & (rest - u64::from(step < left)));
    (shift + rest.trailing_zeros()) as usize
}

/// One record: metadata, a checkpoint or an event.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub type_id: u64,
    /// The whole record, from its size on.
    pub bytes: &'a [u8],
    /// What follows the type id.
    pub body: &'a [u8],
}

/// Takes one record, or leaves `bytes` as they are if none starts there.
#[inline(always)]
pub(super) fn record<'a>(bytes: &mut &'a [u8]) -> Option<Record<'a>> {
    let mut after = *bytes;
    let size = usize::try_from(number(&mut after)?).ok()?;
    let type_id = number(&mut after)?;
    let (whole, rest) = bytes.split_at_checked(size)?;
    let body = whole.get(bytes.len() - after.len()..)?;
    *bytes = rest;
    Some(Record { type_id, bytes: whole, body })
}

/// The record at an offset that a header or a checkpoint gives.
pub(super) fn record_at(chunk: &[u8], offset: u64) -> Option<Record<'_>> {
    record(&mut chunk.get(usize::try_from(offset).ok()?..)?)
}

/// The records in `segments` of a chunk. Each segment is followed until it breaks.
pub(super) fn records<'a>(
    chunk: &'a [u8],
    segments: &'a [Range<usize>],
) -> impl Iterator<Item = Record<'a>> {
    segments.iter().flat_map(|segment| {
        let mut rest = &chunk[segment.clone()];
        std::iter::from_fn(move || record(&mut rest))
    })
}

/// Where `part`, a slice of `whole`, starts in it.
#[inline]
pub(super) fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_the_plain_varint(
            bytes in (1..12u32).prop_flat_map(|weight| {
                prop::collection::vec(prop_oneof![3 => 0..0x80u8, weight => 0x80..=0xffu8], 0..400)
            }),
            count in 0..120usize,
        ) {
            let (mut plain, mut tuned, mut skipped) = (&bytes[..], &bytes[..], &bytes[..]);
            let expected: Option<Vec<_>> = (0..count).map(|_| varint::take(&mut plain)).collect();
            let taken: Option<Vec<_>> = (0..count).map(|_| number(&mut tuned)).collect();
            prop_assert_eq!(&taken, &expected);
            let left = skip_numbers(&mut skipped, count).map(|()| skipped.len());
            prop_assert_eq!(left, expected.map(|_| plain.len()));
        }
    }
}
