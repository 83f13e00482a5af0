//! CSV as RFC 4180 has it, with Unix line ends, in which no text can become a formula.
//!
//! Most of a row is its origin and numbers, which are copied without a look at their characters.
//! So `csv_core` only quotes cells. Its writer also could not tell empty text, `""`, from null.

use super::rows::{BATCH_BYTES, Batch, Cell, Origin, Table, TableFile};
use crate::text::Printable;
use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

pub struct Lines {
    /// Each row starts with the line break that ends the one before.
    bytes: Vec<u8>,
    origin: Vec<u8>,
    /// The latest second that was written, and its date and time.
    second: (i64, Vec<u8>),
}

impl Batch for Lines {
    type File<W: Write + Send> = CsvFile<W>;

    const GATHERED: usize = 1 << 19;

    fn new(_: &Table, origin: &Arc<Origin>) -> Self {
        let labels = serde_json::to_string(&origin.labels).expect("strings serialise");
        let mut cells = record([&*origin.recording, &origin.source, &labels]);
        cells.insert(0, b'\n');
        Self { bytes: Vec::new(), origin: cells, second: (i64::MIN, Vec::new()) }
    }

    #[inline]
    fn start_row(&mut self) {
        // A table that is not small gets all its room at once, and is not copied as it grows.
        if (BATCH_BYTES / 64..BATCH_BYTES).contains(&self.bytes.capacity()) {
            self.bytes.reserve_exact(BATCH_BYTES + BATCH_BYTES / 64 - self.bytes.len());
        }
        self.bytes.extend_from_slice(&self.origin);
    }

    #[inline(always)]
    fn push(&mut self, cell: Cell) {
        let out = &mut self.bytes;
        out.push(b',');
        match cell {
            Cell::Null => {}
            Cell::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            Cell::Int(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            Cell::Unsigned(value) => {
                out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes())
            }
            Cell::Float(value) if value.is_finite() => push_float(out, value),
            Cell::Double(value) if value.is_finite() => push_float(out, value),
            Cell::Float(value) => push_text(out, &value.to_string()),
            Cell::Double(value) => push_text(out, &value.to_string()),
            Cell::Time(nanos) => self.push_time(nanos),
            Cell::Text(text) => push_text(out, text),
        }
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.bytes.len() + self.origin.len()
    }
}

impl Lines {
    fn push_time(&mut self, nanos: i64) {
        let (second, micros) =
            (nanos.div_euclid(1_000_000_000), nanos.rem_euclid(1_000_000_000) / 1000);
        if second != self.second.0 {
            let mut text = jiff::Timestamp::from_second(second).unwrap_or_default().to_string();
            text.pop();
            self.second = (second, text.into_bytes());
        }
        let mut fraction = *b".000000Z";
        let mut digits = itoa::Buffer::new();
        let padded = digits.format(1_000_000 + micros as u32);
        fraction[1..7].copy_from_slice(&padded.as_bytes()[1..]);
        self.bytes.extend_from_slice(&self.second.1);
        self.bytes.extend_from_slice(&fraction);
    }
}

pub struct CsvFile<W>(W);

impl<W: Write> TableFile<Lines, W> for CsvFile<W> {
    fn create(mut out: W, table: &Table) -> io::Result<Self> {
        let own = table.columns.iter().map(|(name, _)| name.as_str());
        out.write_all(&record(Origin::COLUMNS.into_iter().chain(own)))?;
        Ok(Self(out))
    }

    fn write(&mut self, batches: Vec<Lines>) -> io::Result<()> {
        batches.iter().try_for_each(|lines| self.0.write_all(&lines.bytes))
    }

    fn finish(mut self) -> io::Result<W> {
        self.0.write_all(b"\n").map(|()| self.0)
    }
}

fn record<'a>(cells: impl IntoIterator<Item = &'a str>) -> Vec<u8> {
    let mut out = Vec::new();
    for cell in cells {
        push_text(&mut out, cell);
        out.push(b',');
    }
    out.pop();
    out
}

fn push_float(out: &mut Vec<u8>, value: impl serde::Serialize) {
    serde_json::to_writer(out, &value).expect("a vector grows");
}

#[inline]
fn push_text(out: &mut Vec<u8>, text: &str) {
    // With no early exit, this is vectorised.
    let is_special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b',') | (byte == b';');
    let is_plain = !text.bytes().fold(false, |any, byte| any | is_special(byte));
    if is_plain && !text.is_empty() && !is_formula(text) {
        out.extend_from_slice(text.as_bytes());
    } else {
        push_quoted(out, text);
    }
}

fn push_quoted(out: &mut Vec<u8>, text: &str) {
    let (text, start) = (defused(text), out.len() + 1);
    out.resize(start + 2 * text.len() + 1, b'"');
    let (_, _, written) = csv_core::quote(text.as_bytes(), &mut out[start..], b'"', b'"', true);
    out.truncate(start + written);
    out.push(b'"');
}

/// A spreadsheet may be set to split at semicolons or tabs, and then takes no notice of quotes.
/// So whatever could start a cell there is defused too.
fn defused(mut text: &str) -> Cow<'_, str> {
    let next_break = |text: &str| text.bytes().position(|byte| byte < b' ' || byte == b';');
    let mut safe = String::from(if is_formula(text) { "'" } else { "" });
    while let Some(at) = next_break(text) {
        safe.push_str(&text[..at]);
        let special;
        (special, text) = text[at..].split_at(1);
        if matches!(special, ";" | "\t" | "\r" | "\n") {
            safe.push_str(special);
            safe.extend(is_formula(text).then_some('\''));
        } else {
            safe.push_str(&Printable(special).to_string());
        }
    }
    if safe.is_empty() { text.into() } else { (safe + text).into() }
}

#[inline]
fn is_formula(text: &str) -> bool {
    text.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        for (text, cell) in [
            ("mark", "mark"),
            ("", r#""""#),
            (r#"a,"b""#, r#""a,""b""""#),
            ("=1+1", r#""'=1+1""#),
            ("  @SUM(A1)", r#""'  @SUM(A1)""#),
            ("\t-1", "\"\t'-1\""),
            ("a;+1\r\n＝2", "\"a;'+1\r\n'＝2\""),
            ("a;\"=1", "\"a;'\"\"=1\""),
            ("\x1b[2J", r#""\u{1b}[2J""#),
        ] {
            assert_eq!(String::from_utf8(record([text])).unwrap(), cell);
        }
    }

    #[test]
    fn any_mix_of_quotes_commas_and_line_ends_is_read_back() {
        let pieces = ["", "\"", ",", "\n", "\r", ";", "é"];
        let pairs = pieces.map(|a| pieces.map(|b| pieces.map(|c| [a, b, c].concat())));
        let texts = pairs.as_flattened().as_flattened();
        let bytes = record(texts.iter().map(String::as_str));
        assert_eq!(*csv::Reader::from_reader(&bytes[..]).headers().unwrap(), *texts);
    }

    #[test]
    fn times_round_down_to_microseconds() {
        let mut lines =
            Lines { bytes: Vec::new(), origin: Vec::new(), second: (i64::MIN, Vec::new()) };
        [1_800_000_000_000_012_999, -1].into_iter().for_each(|nanos| lines.push(Cell::Time(nanos)));
        assert_eq!(lines.bytes, b",2027-01-15T08:00:00.000012Z,1969-12-31T23:59:59.999999Z");
    }
}
