//! Times in the forms that Java gives them, which people's scripts expect.

use crate::schema::metadata::Metadata;
use jiff::tz::Offset;

const SECOND: i64 = 1_000_000_000;

/// Shows times in the zone that a chunk was recorded in.
pub(super) struct Zone {
    offset: Offset,
    suffix: String,
    /// The minute shown last, as `2026-03-01T12:00`. Events come sorted, so it seldom changes.
    minute: (i64, String),
}

impl Zone {
    pub fn of(metadata: &Metadata) -> Self {
        let parts = metadata.region.iter().filter(|(key, _)| key == "gmtOffset" || key == "dst");
        let millis: i64 =
            parts.filter_map(|(_, value)| value.parse::<i32>().ok()).map(i64::from).sum();
        let minutes = Some(millis / 60_000).filter(|minutes| minutes.abs() <= 18 * 60).unwrap_or(0);
        let (sign, size) = (if minutes < 0 { '-' } else { '+' }, minutes.abs());
        Self {
            offset: Offset::from_seconds(minutes as i32 * 60).unwrap_or(Offset::UTC),
            suffix: if size == 0 {
                "Z".into()
            } else {
                format!("{sign}{:02}:{:02}", size / 60, size % 60)
            },
            minute: (i64::MIN, String::new()),
        }
    }

    /// The minute as text, and the nanoseconds into it.
    fn split(&mut self, unix_ns: i64) -> (&str, i64) {
        let minute = unix_ns.div_euclid(60 * SECOND);
        if self.minute.0 != minute {
            let time = jiff::Timestamp::from_second(minute * 60).unwrap_or_default();
            self.minute = (minute, self.offset.to_datetime(time).strftime("%FT%R").to_string());
        }
        (&self.minute.1, unix_ns.rem_euclid(60 * SECOND))
    }

    /// As `OffsetDateTime` shows it: `2026-03-01T12:00:07.250+01:00`.
    pub fn push_timestamp(&mut self, out: &mut Vec<u8>, unix_ns: i64) {
        if unix_ns == i64::MIN {
            return out.extend_from_slice(b"-999999999-01-01T00:00+18:00");
        }
        let (minute, ns) = self.split(unix_ns);
        out.extend_from_slice(minute.as_bytes());
        if ns != 0 {
            out.push(b':');
            out.extend_from_slice(&digits::<2>(ns / SECOND));
            push_fraction(out, ns % SECOND, 3);
        }
        out.extend_from_slice(self.suffix.as_bytes());
    }

    /// For people: `12:00:07.250000 (2026-03-01)`.
    pub fn push_time_of_day(&mut self, out: &mut Vec<u8>, unix_ns: i64) {
        let (minute, ns) = self.split(unix_ns);
        let (date, time) = minute.split_once('T').unwrap_or_default();
        let (seconds, micros) = (digits::<2>(ns / SECOND), digits::<6>(ns % SECOND / 1000));
        for part in [time.as_bytes(), b":", &seconds, b".", &micros, b" (", date.as_bytes(), b")"] {
            out.extend_from_slice(part);
        }
    }
}

/// As `Duration` shows it: `PT1M0.25S`.
pub(super) fn push_duration(out: &mut Vec<u8>, ns: i64) {
    match ns {
        0 => return out.extend_from_slice(b"PT0S"),
        i64::MIN => return out.extend_from_slice(b"PT-2562047788015215H-30M-8S"),
        i64::MAX => return out.extend_from_slice(b"PT2562047788015215H30M7.999999999S"),
        _ => out.extend_from_slice(b"PT"),
    }
    let (seconds, fraction) = (ns.abs() / SECOND, ns.abs() % SECOND);
    for (count, fraction, unit) in
        [(seconds / 3600, 0, b'H'), (seconds / 60 % 60, 0, b'M'), (seconds % 60, fraction, b'S')]
    {
        if count != 0 || fraction != 0 {
            out.extend((ns < 0).then_some(b'-'));
            out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
            push_fraction(out, fraction, 1);
            out.push(unit);
        }
    }
}

/// A fraction of a second, without the groups of `group` zeros at its end.
fn push_fraction(out: &mut Vec<u8>, ns: i64, group: usize) {
    let digits = digits::<9>(ns);
    if let Some(last) = digits.iter().rposition(|&digit| digit != b'0') {
        out.push(b'.');
        out.extend_from_slice(&digits[..(last + 1).next_multiple_of(group)]);
    }
}

fn digits<const N: usize>(number: i64) -> [u8; N] {
    let (mut digits, mut rest) = ([0; N], number as u32);
    for digit in digits.iter_mut().rev() {
        (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(push: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        push(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn durations_are_those_of_java() {
        let cases = [
            (1500, "PT0.0000015S"),
            (-1000, "PT-0.000001S"),
            (3600 * SECOND, "PT1H"),
            (-61_500_000_000, "PT-1M-1.5S"),
        ];
        for (ns, expected) in cases {
            assert_eq!(shown(|out| push_duration(out, ns)), expected);
        }
    }

    #[test]
    fn timestamps_are_those_of_java() {
        let region =
            vec![("gmtOffset".into(), "-16200000".into()), ("dst".into(), "3600000".into())];
        let mut zone = Zone::of(&Metadata { region, ..Metadata::default() });
        let cases = [
            (0, "1969-12-31T20:30-03:30"),
            (-1, "1969-12-31T20:29:59.999999999-03:30"),
            (7_250_000_000, "1969-12-31T20:30:07.250-03:30"),
        ];
        for (ns, expected) in cases {
            assert_eq!(shown(|out| zone.push_timestamp(out, ns)), expected);
        }
    }
}
