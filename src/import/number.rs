//! Decimal numbers as logs write them, with a point or a comma, read exactly into integers.

use crate::limits::import::TIME_NS;

pub(super) const MILLISECOND: i64 = 1_000_000;
pub(super) const SECOND: i64 = 1_000_000_000;

/// The digits that `text` opens with, and what follows them.
#[inline]
pub(super) fn integer(text: &[u8]) -> Option<(i64, &[u8])> {
    let (mut value, mut length) = (0_i64, 0);
    while let Some(digit @ b'0'..=b'9') = text.get(length) {
        value = value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
        length += 1;
    }
    // Nineteen digits that overflow come out negative.
    (matches!(length, 1..=19) && value >= 0).then(|| (value, &text[length..]))
}

/// The number that `text` opens with, as its whole part and its billionths, and what follows it.
#[inline]
pub(super) fn decimal(text: &[u8]) -> Option<(Decimal, &[u8])> {
    const PLACES: [i64; 9] =
        [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1_000, 100, 10, 1];
    let (whole, mut rest) = integer(text)?;
    let mut billionths = 0;
    if let [b'.' | b',', b'0'..=b'9', ..] = rest {
        let mut length = 0;
        while let Some(digit @ b'0'..=b'9') = rest.get(length + 1) {
            billionths += PLACES.get(length).unwrap_or(&0) * i64::from(digit - b'0');
            length += 1;
        }
        rest = &rest[length + 1..];
    }
    Some((Decimal { whole, billionths }, rest))
}

/// The number that `text` ends with, and what precedes it.
#[inline]
pub(super) fn decimal_at_end(text: &[u8]) -> Option<(&[u8], Decimal)> {
    let mut before = without_digits(text);
    if let [whole @ .., b'.' | b','] = before
        && whole.last().is_some_and(u8::is_ascii_digit)
    {
        before = without_digits(whole);
    }
    match decimal(&text[before.len()..])? {
        (number, []) => Some((before, number)),
        _ => None,
    }
}

/// `text` without the digits that it ends with.
#[inline]
pub(super) fn without_digits(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)]
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Decimal {
    whole: i64,
    billionths: i64,
}

impl Decimal {
    /// The number times `unit`, which is at most 2^32.
    #[inline]
    pub(super) fn times(self, unit: i64) -> Option<i64> {
        self.whole.checked_mul(unit)?.checked_add(self.billionths * unit / SECOND)
    }

    /// Nanoseconds, if so many of `unit` are within [`TIME_NS`].
    #[inline]
    pub(super) fn nanos(self, unit: i64) -> Option<i64> {
        self.times(unit).filter(|nanos| *nanos <= TIME_NS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_either_decimal_mark_exactly() {
        for text in ["129.9468220 secs", "129,946822 secs", "129.94682200099 secs"] {
            let (number, rest) = decimal(text.as_bytes()).unwrap();
            assert_eq!((number.nanos(SECOND), rest), (Some(129_946_822_000), &b" secs"[..]));
        }
        let (before, number) = decimal_at_end(b"(16M), 0,627").unwrap();
        assert_eq!((before, number.nanos(MILLISECOND)), (&b"(16M), "[..], Some(627_000)));
    }

    #[test]
    fn refuses_what_overflows() {
        assert!(integer(b"9223372036854775808").is_none());
        assert!(integer(b"18446744073709551617").is_none());
        assert!(decimal(b"9223372036854775807").unwrap().0.nanos(SECOND).is_none());
    }
}
