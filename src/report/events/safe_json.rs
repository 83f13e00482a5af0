//! JSON that is safe to show on a terminal.

use std::io::{self, Write};

/// Passes JSON on, with the characters that a terminal may obey escaped. It is fastest behind a [`io::BufWriter`].
#[derive(Debug)]
pub struct SafeJson<W> {
    out: W,
    /// The start of a character that the last write cut in two.
    pending: Vec<u8>,
}

impl<W: Write> SafeJson<W> {
    /// A writer that writes to `out`.
    pub fn new(out: W) -> Self {
        Self { out, pending: Vec::new() }
    }
}

impl<W: Write> Write for SafeJson<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.is_empty() && bytes.is_ascii() && !bytes.contains(&0x7f) {
            return self.out.write(bytes);
        }
        self.pending.extend(bytes);
        if let Err(error) = str::from_utf8(&self.pending)
            && error.error_len().is_some()
        {
            return Err(io::Error::new(io::ErrorKind::InvalidData, error));
        }
        let whole = self.pending.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        self.out.write_all(escape_obeyed(whole).as_bytes())?;
        self.pending.drain(..whole.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// JSON often goes to a terminal, which may obey these characters, though JSON allows them raw.
pub(super) fn is_obeyed(character: char) -> bool {
    matches!(character, '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON has such characters only inside strings, where an escape means the same.
fn escape_obeyed(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if is_obeyed(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
