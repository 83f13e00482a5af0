//! JFR's varint: LEB128 for eight bytes, then a ninth byte that holds a full eight bits.
//!
//! It equals LEB128 below 2^63. Padded forms are legal, so room for a size can be left and filled.

/// The most bytes that a varint takes.
pub const MAX_LEN: usize = 9;

const CONTINUE_BITS: u64 = 0x8080_8080_8080_8080;

/// The number of bytes in the shortest form of `value`.
#[inline(always)]
pub const fn len(value: u64) -> usize {
    // `(highest_bit * 37) >> 8` is `highest_bit / 7` for every bit below 63.
    let length = (((value | 1).ilog2() as usize * 37) >> 8) + 1;
    if length > MAX_LEN { MAX_LEN } else { length }
}

/// The low 56 bits of `value` as a varint of exactly `length` bytes (1 to 8), in a little-endian word.
#[inline(always)]
pub(crate) const fn word(value: u64, length: usize) -> u64 {
    spread(value) | (CONTINUE_BITS >> 8) >> (64 - 8 * length)
}

/// The shortest form of a value below 2^56, in a little-endian word, and its length.
#[inline(always)]
pub(crate) fn shortest(value: u64) -> (u64, usize) {
    /// By a value's highest bit: the bits that say more follows, and the length.
    static FORMS: ([u64; 64], [u8; 64]) = {
        let (mut forms, mut bit) = (([0; 64], [0; 64]), 0);
        while bit < 56 {
            (forms.0[bit], forms.1[bit]) = (word(0, len(1 << bit)), len(1 << bit) as u8);
            bit += 1;
        }
        forms
    };
    let bit = (value | 1).ilog2() as usize;
    (spread(value) | FORMS.0[bit], FORMS.1[bit].into())
}

/// The first eight bytes of a nine-byte varint, in a little-endian word.
#[inline(always)]
pub(crate) const fn long_word(value: u64) -> u64 {
    spread(value) | CONTINUE_BITS
}

/// Moves each group of seven bits into a byte of its own.
#[inline(always)]
const fn spread(value: u64) -> u64 {
    let halves = (value & 0x0fff_ffff) | (value & 0x00ff_ffff_f000_0000) << 4;
    let quarters = (halves & 0x0000_3fff_0000_3fff) | (halves & 0x0fff_c000_0fff_c000) << 2;
    quarters + (quarters & 0x3f80_3f80_3f80_3f80)
}

/// Appends the shortest form of `value`.
#[inline]
pub fn push(out: &mut Vec<u8>, value: u64) {
    let length = len(value);
    if length == MAX_LEN {
        out.extend_from_slice(&long_word(value).to_le_bytes());
        out.push((value >> 56) as u8);
    } else {
        out.extend_from_slice(&word(value, length).to_le_bytes());
        out.truncate(out.len() - 8 + length);
    }
}

/// Takes one varint off the front of `bytes`, or returns `None` if they end inside it.
#[inline]
pub fn take(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate() {
        if byte < 0x80 || index == MAX_LEN - 1 {
            *bytes = &bytes[index + 1..];
            return Some(value | u64::from(byte) << (7 * index));
        }
        value |= u64::from(byte & 0x7f) << (7 * index);
    }
    None
}

/// Takes one record off the front of `bytes`. Returns all of it, and the part after its size.
#[inline]
pub fn take_record<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let (record, rest) = bytes.split_at_checked(usize::try_from(take(&mut { *bytes })?).ok()?)?;
    let mut contents = record;
    take(&mut contents)?;
    *bytes = rest;
    Some((record, contents))
}

/// The size of a record whose type id and body take `content` bytes: a size counts its own bytes.
pub const fn record_size(content: usize) -> usize {
    content + len((content + len(content as u64)) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(value: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        push(&mut bytes, value);
        bytes
    }

    /// Values on both sides of every power of two, and a mixed bit pattern of every width.
    fn edges() -> impl Iterator<Item = u64> {
        (0..64).flat_map(|bit| {
            [(1 << bit) - 1, 1 << bit, (1 << bit) + 1, 0xd1b5_4a32_d192_ed03 >> bit]
        })
    }

    #[test]
    fn equals_leb128_below_two_to_the_63() {
        for value in edges().chain(0..70_000).filter(|&value| value < 1 << 63) {
            let mut expected = Vec::new();
            leb128::write::unsigned(&mut expected, value).unwrap();
            assert_eq!(encoded(value), expected, "{value}");
        }
    }

    #[test]
    fn ninth_byte_holds_eight_bits() {
        assert_eq!(encoded(u64::MAX), [0xff; 9]);
        assert_eq!(encoded(1 << 63), [0x80; 9]);
    }

    #[test]
    fn reads_back_whole_varints_only() {
        for value in edges() {
            let bytes = encoded(value);
            let mut rest = &bytes[..];
            assert_eq!((take(&mut rest), rest.len()), (Some(value), 0));
            assert_eq!(take(&mut &bytes[..bytes.len() - 1]), None);
        }
    }

    #[test]
    fn pads_to_a_given_length() {
        assert_eq!(word(20, 4).to_le_bytes()[..4], [0x94, 0x80, 0x80, 0x00]);
    }

    #[test]
    fn record_size_counts_itself() {
        for content in 0..40_000 {
            let size = record_size(content);
            assert_eq!(size, content + encoded(size as u64).len());
        }
    }
}
