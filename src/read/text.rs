//! Strings in each of JFR's encodings, left as they are until someone wants the characters.

use super::cursor;
use crate::wire::{string_tag, varint};
use std::borrow::Cow;
use std::fmt;

/// A string in a chunk.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    bytes: &'a [u8],
    tag: u8,
}

/// What a string field holds.
pub(super) enum Stored<'a> {
    Null,
    Inline(Text<'a>),
    Pooled(u64),
}

#[inline(always)]
pub(super) fn take<'a>(bytes: &mut &'a [u8]) -> Option<Stored<'a>> {
    let [mut tag] = cursor::fixed(bytes)?;
    let mut len = match tag {
        string_tag::UTF8..=string_tag::LATIN1 => cursor::count(bytes)?,
        string_tag::POOLED => return cursor::number(bytes).map(Stored::Pooled),
        string_tag::EMPTY => 0,
        string_tag::NULL => return Some(Stored::Null),
        _ => return None,
    };
    // ASCII has the same bytes in all three encodings.
    if tag == string_tag::UTF8 || starts_with_ascii(bytes, len) {
        tag = string_tag::UTF8;
    } else if tag == string_tag::UTF16 {
        len = units_len(bytes, len)?;
    }
    Some(Stored::Inline(Text { bytes: bytes.split_off(..len)?, tag }))
}

/// Most strings are short, and two overlapping words cover them with no branch on their length.
#[inline(always)]
fn starts_with_ascii(bytes: &[u8], len: usize) -> bool {
    match (bytes.first_chunk(), bytes[len.saturating_sub(8)..].first_chunk()) {
        (Some(first), Some(last)) if len <= 16 => {
            let beyond = u64::MAX.unbounded_shl(8 * len as u32);
            let bits = u64::from_le_bytes(*first) | u64::from_le_bytes(*last);
            bits & !beyond & cursor::HIGH_BITS == 0
        }
        _ => is_ascii(&bytes[..len]),
    }
}

#[inline(always)]
fn is_ascii(bytes: &[u8]) -> bool {
    let Some(last) = bytes.last_chunk::<16>() else { return bytes.is_ascii() };
    let blocks = bytes.as_chunks().0.iter().chain([last]);
    let bits = blocks.fold(0, |bits, block| bits | u128::from_ne_bytes(*block));
    (bits as u64 | (bits >> 64) as u64) & cursor::HIGH_BITS == 0
}

#[inline(never)]
fn units_len(bytes: &[u8], units: usize) -> Option<usize> {
    let mut rest = bytes;
    cursor::skip_numbers(&mut rest, units).map(|()| bytes.len() - rest.len())
}

impl<'a> Text<'a> {
    /// The characters, borrowed where the file has them as UTF-8 or ASCII. Java's modified UTF-8
    /// is understood. Invalid bytes and unpaired surrogates become U+FFFD.
    #[inline]
    pub fn to_str(self) -> Cow<'a, str> {
        self.borrow().map_or_else(
            || {
                let mut text = String::with_capacity(2 * self.bytes.len());
                self.convert(&mut text);
                Cow::Owned(text)
            },
            Cow::Borrowed,
        )
    }

    /// The same as [`Self::to_str`] with no allocation: what must be converted goes into `scratch`.
    #[inline(always)]
    pub fn to_str_in<'s>(self, scratch: &'s mut String) -> &'s str
    where
        'a: 's,
    {
        self.borrow().unwrap_or_else(|| {
            self.convert(scratch);
            scratch
        })
    }

    /// As much of it as a name may have. Half a character at the end reads as U+FFFD, or not at all.
    pub(super) fn cut(self) -> Self {
        let bytes = self.bytes.get(..crate::limits::read::MAX_NAME_BYTES).unwrap_or(self.bytes);
        Self { bytes, ..self }
    }

    /// The UTF-16 units, with any unpaired surrogates.
    pub fn to_utf16(self) -> Vec<u16> {
        match self.tag {
            string_tag::UTF16 => self.units().collect(),
            string_tag::LATIN1 => self.bytes.iter().map(|&byte| byte.into()).collect(),
            _ => modified_utf8(self.bytes),
        }
    }

    /// The standard check branches on each short string's address, and is mostly mispredicted.
    #[inline(always)]
    fn borrow(self) -> Option<&'a str> {
        if self.tag == string_tag::UTF8 { smoothutf8::from_utf8(self.bytes) } else { None }
    }

    #[inline(never)]
    fn convert(self, text: &mut String) {
        text.clear();
        match self.tag {
            string_tag::UTF16 => {
                for character in char::decode_utf16(self.units()) {
                    text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
                }
            }
            string_tag::LATIN1 => text.extend(self.bytes.iter().copied().map(char::from)),
            _ => *text = String::from_utf16_lossy(&self.to_utf16()),
        }
    }

    fn units(self) -> impl Iterator<Item = u16> {
        let mut rest = self.bytes;
        std::iter::from_fn(move || varint::take(&mut rest).map(|unit| unit as u16))
    }
}

/// Decodes UTF-8 in which NUL may be `C0 80` and a surrogate may have three bytes of its own.
fn modified_utf8(mut bytes: &[u8]) -> Vec<u16> {
    let mut units = Vec::with_capacity(bytes.len());
    while let Some(run) = bytes.utf8_chunks().next() {
        units.extend(run.valid().encode_utf16());
        bytes = &bytes[run.valid().len()..];
        let (unit, length) = match *bytes {
            [] => break,
            [0xc0, 0x80, ..] => (0, 2),
            [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, ..] => {
                (0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f), 3)
            }
            _ => (0xfffd, run.invalid().len()),
        };
        units.push(unit);
        bytes = &bytes[length..];
    }
    units
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_str())
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_str(), f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(mut bytes: &[u8]) -> Text<'_> {
        let Some(Stored::Inline(text)) = take(&mut bytes) else { panic!("not an inline string") };
        assert!(bytes.is_empty());
        text
    }

    #[test]
    fn reads_every_encoding() {
        assert_eq!(text(b"\x01").to_str(), "");
        assert_eq!(text(b"\x03\x00").to_str(), "");
        assert_eq!(text(b"\x03\x04\xf0\x9f\x98\x80").to_str(), "😀");
        assert_eq!(text(b"\x03\x09a\xc0\x80\xed\xa0\xbd\xed\xb8\x80").to_str(), "a\0😀");
        assert_eq!(text(b"\x03\x03a\xffb").to_str(), "a\u{fffd}b");
        assert_eq!(text(b"\x04\x03a\xbd\xb0\x03\x80\xbc\x03").to_str(), "a😀");
        // These two bytes are also valid UTF-8, for another character.
        assert_eq!(text(b"\x05\x02\xc3\xa9").to_str(), "Ã©");
    }

    #[test]
    fn finds_a_high_bit_only_inside_the_string() {
        for (total, len) in (0..50).flat_map(|total| (0..=total).map(move |len| (total, len))) {
            for high in 0..total {
                let mut bytes = vec![b'a'; total];
                bytes[high] = 0x80;
                assert_eq!(starts_with_ascii(&bytes, len), high >= len, "{bytes:x?}, {len}");
            }
        }
    }

    #[test]
    fn keeps_an_unpaired_surrogate_as_a_unit() {
        let lone = text(b"\x04\x01\xbd\xb0\x03");
        assert_eq!((lone.to_utf16(), &*lone.to_str()), (vec![0xd83d], "\u{fffd}"));
    }
}
