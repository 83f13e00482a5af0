//! Cuts a text log into lines, a block at a time.

use super::output::Output;
use super::remarks::Place;
use crate::limits::import::LINE_BYTES;
use anstream::adapter::strip_str;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, Read};
use std::ops::ControlFlow;

const BLOCK_BYTES: usize = 128 << 10;

/// What a notice says of [`Line::TooLong`].
pub(super) const TOO_LONG: &str = "lines longer than the limit of 1 MiB were skipped";

/// The importer of a text format.
pub(super) trait Parser<'a> {
    fn line(&mut self, place: Place, line: Line<'_>);

    fn output(&mut self) -> &mut Output<'a>;

    /// Writes what is left, and the notices.
    fn finish(self, files: &[String]) -> Output<'a>;

    /// Takes each line of the file with this number, unless the output fails first.
    fn read(&mut self, file: usize, input: impl Read) -> io::Result<()> {
        each_line(input, |line, text| {
            self.line(Place { file, line }, text);
            if self.output().has_failed() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })
        .map(drop)
    }
}

/// One line, without its ending or the white space before that.
#[derive(Clone, Copy)]
pub(super) enum Line<'a> {
    Text(&'a [u8]),
    /// It has more than [`LINE_BYTES`].
    TooLong,
}

/// Calls `visit` with each line and its number until it breaks. Lines end in LF, CRLF or CR.
pub(super) fn each_line<B>(
    input: impl Read,
    mut visit: impl FnMut(u64, Line<'_>) -> ControlFlow<B>,
) -> io::Result<ControlFlow<B>> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let (mut buffer, mut plain) = (vec![0; BLOCK_BYTES], String::new());
    // The buffer opens with `kept` bytes of a line whose end is still to come.
    let (mut kept, mut number, mut too_long, mut after_return) = (0, 1, false, false);
    loop {
        if buffer.len() < kept + BLOCK_BYTES / 2 {
            buffer.resize(kept + BLOCK_BYTES, 0);
        }
        let filled = match text.read(&mut buffer[kept..]) {
            Ok(0) if too_long => return Ok(visit(number, Line::TooLong)),
            Ok(0) => return Ok(visit(number, as_plain_text(&buffer[..kept], &mut plain))),
            Ok(count) => kept + count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        // The last byte of a no-break space, and the first of a colour code.
        let (mut start, is_styled) = (0, memchr::memchr2(0xa0, 0x1b, &buffer[..filled]).is_some());
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[kept..filled]) {
            let (line, is_return) = (&buffer[start..kept + end], buffer[kept + end] == b'\r');
            if !(after_return && line.is_empty() && !is_return) {
                let line = match too_long || line.len() > LINE_BYTES {
                    true => Line::TooLong,
                    false if is_styled => as_plain_text(line, &mut plain),
                    false => Line::Text(line.trim_ascii_end()),
                };
                if let stop @ ControlFlow::Break(_) = visit(number, line) {
                    return Ok(stop);
                }
                number += 1;
            }
            (start, too_long, after_return) = (kept + end + 1, false, is_return);
        }
        kept = filled - start;
        if kept > LINE_BYTES {
            (kept, too_long, after_return) = (0, true, false);
        } else if start > 0 {
            buffer.copy_within(start..filled, 0);
        }
    }
}

/// A log has no-break spaces if it was pasted through a web page, and colours if through a terminal.
#[cold]
fn as_plain_text<'a>(line: &[u8], plain: &'a mut String) -> Line<'a> {
    *plain = strip_str(&String::from_utf8_lossy(line).replace('\u{a0}', " ")).collect();
    Line::Text(plain.as_bytes().trim_ascii_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(input: impl Read) -> Vec<(u64, String)> {
        let mut found = Vec::new();
        let flow = each_line::<()>(input, |number, line| {
            found.push(match line {
                Line::Text(text) => (number, String::from_utf8_lossy(text).into_owned()),
                Line::TooLong => (number, "too long".into()),
            });
            ControlFlow::Continue(())
        });
        assert!(flow.unwrap().is_continue());
        found
    }

    #[test]
    fn numbers_lines_wherever_a_read_ends() {
        let text = b"\xef\xbb\xbfa \r\nb\rc\n\r\n\nd";
        let expected = [(1, "a"), (2, "b"), (3, "c"), (4, ""), (5, ""), (6, "d")];
        for cut in 0..text.len() {
            let found = lines(text[..cut].chain(&text[cut..]));
            assert_eq!(found, expected.map(|(number, text)| (number, text.to_owned())), "{cut}");
        }
    }

    #[test]
    fn skips_a_line_past_the_limit() {
        for (length, second) in [(LINE_BYTES, LINE_BYTES), (LINE_BYTES + 1, 8), (3 * LINE_BYTES, 8)]
        {
            let found =
                lines(b"a\r".chain(io::repeat(b'x').take(length as u64)).chain(&b"\nb"[..]));
            let lengths: Vec<_> =
                found.iter().map(|(number, text)| (*number, text.len())).collect();
            assert_eq!(lengths, [(1, 1), (2, second), (3, 1)]);
        }
    }
}
