//! The stamps and the id that stand before a record.

use crate::import::hotspot::fields::{self, DATE_LEN};
use crate::import::hotspot::record::Stamp;
use crate::import::number::{SECOND, decimal, integer, without_digits};

/// The `DATE: UPTIME: #ID: ` that `text` ends with, any part of which may be missing.
pub(super) fn prefix(text: &[u8]) -> (Stamp, Option<u32>) {
    // Two threads that stamp at once leave `1.0001.000: : `, so separators come in any number.
    fn before_separator(text: &[u8]) -> Option<&[u8]> {
        let mut text = text.trim_ascii_end().strip_suffix(b":")?;
        while let Some(shorter) = text.strip_suffix(b": ") {
            text = shorter;
        }
        Some(text)
    }
    let (mut stamp, mut id) = (Stamp::default(), None);
    let mut field = before_separator(text);
    if let Some(text) = field
        && let Some(before) = without_digits(text).strip_suffix(b"#")
    {
        id = integer(&text[before.len() + 1..]).and_then(|(id, _)| id.try_into().ok());
        field = before_separator(before);
    }
    while let Some(text @ [whole @ .., b'.' | b',', _, _, _]) = field {
        let before = without_digits(whole);
        let glued = match before {
            [.., b'0'..=b'9', b'.' | b','] if whole.len() - before.len() > 3 => 3,
            [.., b'0'..=b'9', b'+' | b'-'] if whole.len() - before.len() > 4 => 4,
            _ => 0,
        };
        let uptime = decimal(&text[before.len() + glued..]);
        stamp.uptime_ns = stamp.uptime_ns.or_else(|| uptime?.0.nanos(SECOND));
        field = before_separator(before);
    }
    if let Some(date) = field.and_then(<[u8]>::last_chunk::<DATE_LEN>) {
        stamp.unix_ns = fields::date(date);
    }
    (stamp, id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::import::number::MILLISECOND;

    #[test]
    fn reads_stamps_that_two_threads_wrote_at_once() {
        let date = "1970-01-01T05:30:01.500+0530";
        for (text, uptime_ms, unix_ms) in [
            (format!("{date}: 12,345: #7: "), Some(12_345), Some(1500)),
            (format!("{date}: {date}: 12.344: 12.345: "), Some(12_345), Some(1500)),
            (format!("[CMS{date}: "), None, Some(1500)),
            (format!("{date}12.345: : "), Some(12_345), None),
            ("12.34412.345: : ".into(), Some(12_345), None),
            ("0.0012 secs]".into(), None, None),
        ] {
            let [uptime_ns, unix_ns] = [uptime_ms, unix_ms].map(|ms| Some(ms? * MILLISECOND));
            assert_eq!(prefix(text.as_bytes()).0, Stamp { uptime_ns, unix_ns }, "{text}");
        }
    }
}
