//! The tuned steps over bytes that all decoding is made of. Each returns `None` past the end.

use crate::wire::varint;
use std::ops::Range;

const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// Takes one varint. Equals [`varint::take`].
#[inline(always)]
pub(super) fn number(bytes: &mut &[u8]) -> Option<u64> {
    let (&first, rest) = bytes.split_first()?;
    if first < 0x80 {
        *bytes = rest;
        return Some(first.into());
    }
    if let Some(word) = bytes.first_chunk() {
        let word = u64::from_le_bytes(*word);
        let stops = !word & HIGH_BITS;
        if stops != 0 {
            *bytes = &bytes[(stops.trailing_zeros() / 8 + 1) as usize..];
            return Some(gather(word & (stops ^ (stops - 1))));
        }
    }
    varint::take(bytes)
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

/// Passes over `count` varints, a word at a time.
#[inline]
pub(super) fn skip_numbers(bytes: &mut &[u8], mut count: usize) -> Option<()> {
    while count >= 8 {
        let stops = !u64::from_le_bytes(*bytes.first_chunk()?) & HIGH_BITS;
        if stops == 0 {
            *bytes = bytes.get(varint::MAX_LEN..)?;
            count -= 1;
        } else {
            *bytes = &bytes[8 - (stops.leading_zeros() / 8) as usize..];
            count -= ((stops >> 7).wrapping_mul(HIGH_BITS >> 7) >> 56) as usize;
        }
    }
    (0..count).try_for_each(|_| number(bytes).map(drop))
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
            bytes in prop::collection::vec(prop_oneof![1 => 0..0x80u8, 3 => 0x80..=0xffu8], 0..400),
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
