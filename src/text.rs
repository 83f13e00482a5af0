//! Durations and sizes as people type and read them, and text that is safe to show on a terminal.
//!
//! Public only for the binary.
#![doc(hidden)]

use std::fmt::{self, Display, Write};
use std::time::Duration;

/// Parses `16ms`, `1.5s` or `2min`. A bare number is milliseconds.
///
/// ```
/// # use std::time::Duration;
/// assert_eq!(vmrec::text::parse_duration("16.5"), Ok(Duration::from_micros(16_500)));
/// ```
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let bare = text.trim().bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let duration =
        humantime::parse_duration(&format!("{}{}", text.trim(), if bare { "ms" } else { "" }))
            .map_err(|_| {
                format!("`{text}` is not a duration; write it as 250us, 16ms, 1.5s or 2min")
            })?;
    match i64::try_from(duration.as_nanos()) {
        Ok(_) => Ok(duration),
        Err(_) => Err(format!("`{text}` is too long; the limit is 292 years")),
    }
}

/// Parses `512k`, `1.5MB` or `2GiB`, all in powers of 1024 as the JDK has them. A bare number is bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_ascii_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let shift = match &lower[number.len()..] {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number >= 0.0 => Ok((number * f64::from(1 << shift)) as u64),
        _ => Err(format!("`{text}` is not a size; write it as 512k, 64M or 1.5G")),
    }
}

/// Shows nanoseconds to three digits: `850 ns`, `16.7 ms`, `1.50 s`, `2 min 5 s`.
#[derive(Clone, Copy, Debug)]
pub struct Nanos(pub i64);

impl Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let nanos = self.0.unsigned_abs();
        let seconds = (nanos + 500_000_000) / 1_000_000_000;
        padded(f, |out| {
            out.write_str(sign)?;
            match seconds {
                ..120 => scaled(out, nanos, 1000, &["ns", "us", "ms", "s"]),
                120..3600 => write!(out, "{} min {} s", seconds / 60, seconds % 60),
                _ => write!(out, "{} h {} min", seconds / 3600, seconds / 60 % 60),
            }
        })
    }
}

/// Shows bytes to three digits: `512 B`, `1.50 KiB`, `230 MiB`.
#[derive(Clone, Copy, Debug)]
pub struct Size(pub u64);

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        padded(f, |out| scaled(out, self.0, 1024, &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]))
    }
}

/// `count` in the largest unit that it fills, in integers: `print` shows millions of these.
fn scaled(out: &mut dyn Write, count: u64, step: u64, units: &[&str]) -> fmt::Result {
    let rounded = |unit: u64, parts: u64| {
        ((u128::from(count) * u128::from(parts) + u128::from(unit / 2)) / u128::from(unit)) as u64
    };
    let (mut unit, mut place) = (1, 0);
    while place + 1 < units.len() && count >= unit * step - unit / 2 {
        (unit, place) = (unit * step, place + 1);
    }
    match rounded(unit, if place == 0 { 1 } else { 100 }) {
        whole if place == 0 => write!(out, "{whole}"),
        hundredths @ ..1000 => write!(out, "{}.{:02}", hundredths / 100, hundredths % 100),
        _ => match rounded(unit, 10) {
            tenths @ ..1000 => write!(out, "{}.{}", tenths / 10, tenths % 10),
            _ => write!(out, "{}", rounded(unit, 1)),
        },
    }?;
    out.write_char(' ')?;
    out.write_str(units[place])
}

/// Padding needs the whole text first, and so an allocation.
fn padded(f: &mut fmt::Formatter, show: impl Fn(&mut dyn Write) -> fmt::Result) -> fmt::Result {
    if f.width().is_none() {
        return show(f);
    }
    let mut text = String::new();
    show(&mut text)?;
    f.pad(&text)
}

/// Shows text from a file with its control and direction characters escaped, as `\n` or `\u{1b}`.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unsafe_to_show = |c: char| {
            c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        if !self.0.contains(unsafe_to_show) {
            return f.pad(self.0);
        }
        let mut escaped = String::new();
        for c in self.0.chars() {
            if unsafe_to_show(c) {
                write!(escaped, "{}", c.escape_default())?;
            } else {
                escaped.push(c);
            }
        }
        f.pad(&escaped)
    }
}

/// The word that `typed` most likely meant, if any is close.
#[cfg(any(feature = "record", feature = "read", feature = "codegen"))]
pub(crate) fn nearest<'a>(
    typed: &str,
    words: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored =
        words.into_iter().map(|word| (strsim::jaro_winkler(&typed, &word.to_lowercase()), word));
    scored
        .filter(|(score, _)| *score > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, word)| word)
}

/// Says that a word is not one of these, and which was most likely meant.
#[cfg(any(feature = "record", feature = "codegen"))]
pub(crate) fn unknown<'a>(typed: &str, words: impl Iterator<Item = &'a str> + Clone) -> String {
    match nearest(typed, words.clone()) {
        Some(near) => format!("unknown word `{typed}`; did you mean `{near}`?"),
        None => {
            format!("unknown word `{typed}`; use one of {}.", words.collect::<Vec<_>>().join(", "))
        }
    }
}

/// The choice that a word names, in any case.
#[cfg(any(feature = "record", feature = "codegen"))]
pub(crate) fn choose<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    found
        .map(|(_, choice)| *choice)
        .ok_or_else(|| unknown(word, choices.iter().map(|(name, _)| *name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_what_people_type() {
        for (text, micros) in
            [("16", 16_000), (" 16 ms", 16_000), ("1.5s", 1_500_000), ("250µs", 250), ("0", 0)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_micros(micros)), "{text}");
        }
        for text in ["", "1,5s", "-1ms", "fast", "300years"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
        assert_eq!(parse_size("1.5 MB"), Ok(3 << 19));
        assert!(parse_size("3 parsecs").is_err());
    }

    #[test]
    fn rounds_into_the_next_unit() {
        let shown = [999, 999_600, 16_666_667, -1_500_000_000, 125_000_000_000]
            .map(|ns| Nanos(ns).to_string());
        assert_eq!(shown, ["999 ns", "1.00 ms", "16.7 ms", "-1.50 s", "2 min 5 s"]);
        let shown = [9_994, 9_995, 99_949, 99_950, 999_499].map(|ns| Nanos(ns).to_string());
        assert_eq!(shown, ["9.99 us", "10.0 us", "99.9 us", "100 us", "999 us"]);
        let shown = [1023, 1536, 1023 << 10, u64::MAX].map(|bytes| format!("{:>8}", Size(bytes)));
        assert_eq!(shown, ["  1023 B", "1.50 KiB", "1023 KiB", "16.0 EiB"]);
    }

    #[test]
    fn escapes_what_a_terminal_would_obey() {
        assert_eq!(Printable("é\x1b[2J\n\u{202e}").to_string(), "é\\u{1b}[2J\\n\\u{202e}");
    }
}
