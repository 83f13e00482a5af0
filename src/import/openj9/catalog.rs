//! OpenJ9's message catalogues, and the `printf` templates in them.

use super::header::Layout;
use crate::import::lines::{Line, each_line};
use crate::limits::import::CATALOG_BYTES;
use foldhash::HashMap;
use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;

const NO_VERSION: &str = "it does not open with the version of a catalogue, 5.0 or 5.1; \
    give J9TraceFormat.dat or OMRTraceFormat.dat from the JVM's lib directory";

/// The texts of tracepoints, from `J9TraceFormat.dat` and `OMRTraceFormat.dat` in a JVM's `lib`.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    templates: HashMap<Box<[u8]>, HashMap<u32, Box<str>>>,
}

impl Catalog {
    /// Reads a file. The error names the file and the line.
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let named =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        File::open(path).and_then(Self::parse).map_err(named)
    }

    /// Reads the text of a catalogue, of version 5.0 or 5.1.
    pub fn parse(text: impl Read) -> io::Result<Self> {
        let (mut catalog, mut has_version) = (Self::default(), false);
        let mut text = text.take(CATALOG_BYTES + 1);
        let flow = each_line(&mut text, |number, line| {
            let is_read = match line {
                Line::Text([]) => true,
                Line::Text(line) if has_version => {
                    catalog.add(&String::from_utf8_lossy(line)).is_some()
                }
                Line::Text(line) => {
                    has_version = matches!(line.trim_ascii(), b"5.0" | b"5.1");
                    has_version
                }
                Line::TooLong => false,
            };
            if is_read { ControlFlow::Continue(()) } else { ControlFlow::Break(number) }
        })?;
        let message = match flow {
            _ if !has_version => NO_VERSION.into(),
            _ if text.limit() == 0 => "a catalogue may have at most 64 MiB".into(),
            ControlFlow::Break(number) => {
                format!("line {number}: a tracepoint and its quoted text were expected")
            }
            ControlFlow::Continue(()) => return Ok(catalog),
        };
        Err(io::Error::new(io::ErrorKind::InvalidData, message))
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let (head, rest) = line.split_once('"')?;
        let (id, template) = (head.split_whitespace().next()?, rest.rsplit_once('"')?.0);
        // Version 5.0 numbers a component's tracepoints by their order.
        let numbered =
            id.rsplit_once('.').and_then(|(name, number)| Some((name, number.parse().ok()?)));
        let component = numbered.map_or(id, |(name, _)| name);
        let templates = self.templates.entry(component.as_bytes().into()).or_default();
        let number = numbered.map_or(templates.len() as u32, |(_, number)| number);
        // The first two characters mark exceptions, entries and exits.
        templates.insert(number, template.get(2..).unwrap_or(template).into());
        Some(())
    }

    pub(super) fn template(&self, component: &[u8], number: u32) -> Option<&str> {
        Some(self.templates.get(component)?.get(&number)?)
    }
}

/// Joins catalogues.
impl FromIterator<Self> for Catalog {
    fn from_iter<I: IntoIterator<Item = Self>>(catalogs: I) -> Self {
        let mut all = Self::default();
        for (component, templates) in catalogs.into_iter().flat_map(|catalog| catalog.templates) {
            all.templates.entry(component).or_default().extend(templates);
        }
        all
    }
}

/// The packed parameters of a tracepoint.
pub(super) struct Parameters<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) layout: Layout,
}

impl<'a> Parameters<'a> {
    fn number(&mut self, length: usize) -> Option<u64> {
        Some(self.layout.number(self.bytes.split_off(..length)?))
    }

    /// A pointer, or a number of that size.
    pub(super) fn word(&mut self) -> Option<u64> {
        self.number(self.layout.pointer_bytes)
    }

    /// A string that a NUL ends, unless the writer cut it.
    pub(super) fn string(&mut self) -> Option<&'a [u8]> {
        let text = self.bytes.split(|byte| *byte == 0).next().filter(|_| !self.bytes.is_empty())?;
        self.bytes = self.bytes.get(text.len() + 1..).unwrap_or_default();
        Some(text)
    }

    /// Appends the template with its conversions filled in. One whose value is missing gives `???`.
    pub(super) fn format(mut self, mut template: &str, out: &mut String) {
        while let Some((text, rest)) = template.split_once('%') {
            out.push_str(text);
            let end =
                rest.find(|c: char| !"#0123456789-+ .*hlzI".contains(c)).unwrap_or(rest.len());
            let (modifiers, rest) = rest.split_at(end);
            let mut rest = rest.chars();
            if rest.next().and_then(|letter| self.convert(modifiers, letter, out)).is_none() {
                out.push_str("???");
            }
            template = rest.as_str();
        }
        out.push_str(template);
    }

    fn convert(&mut self, modifiers: &str, letter: char, out: &mut String) -> Option<()> {
        let length = match modifiers {
            _ if modifiers.contains("ll") || modifiers.contains("I64") => 8,
            _ if modifiers.contains('z') => self.layout.pointer_bytes,
            _ if modifiers.contains('h') => 2,
            _ => 4,
        };
        let sizes = modifiers
            .trim_start_matches(['#', '-', '+', ' '])
            .trim_end_matches("I64")
            .trim_end_matches(char::is_alphabetic);
        let (width, precision) = sizes.split_once('.').unwrap_or((sizes, ""));
        let precision = precision.parse::<u8>().ok().map(usize::from);
        let zeros = precision
            .or(width.parse::<u8>().ok().filter(|_| width.starts_with('0')).map(usize::from))
            .unwrap_or(0);
        let prefix = if modifiers.contains('#') { "0x" } else { "" };
        match letter {
            '%' => out.write_char('%'),
            'd' | 'i' => {
                let unused = 64 - 8 * length;
                write!(out, "{:0zeros$}", (self.number(length)? << unused) as i64 >> unused)
            }
            'u' => write!(out, "{:0zeros$}", self.number(length)?),
            'x' => write!(out, "{prefix}{:0zeros$x}", self.number(length)?),
            'X' => write!(out, "{prefix}{:0zeros$X}", self.number(length)?),
            'p' => write!(out, "{:#x}", self.word()?),
            'c' => out.write_char(char::from(self.number(1)? as u8)),
            'f' | 'g' | 'e' => match (f64::from_bits(self.number(8)?), precision) {
                (value, Some(precision)) => write!(out, "{value:.precision$}"),
                (value, None) => write!(out, "{value:?}"),
            },
            's' if modifiers.contains(".*") => {
                let length = (self.number(2)? as usize).min(self.bytes.len());
                out.write_str(&String::from_utf8_lossy(self.bytes.split_off(..length)?))
            }
            's' => out.write_str(&String::from_utf8_lossy(self.string()?)),
            _ => return None,
        }
        .ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_in_each_kind_of_conversion() {
        let bytes = b"\xff\xfe\0\0\0\x07\0\0\0\xab\0\0\x10\0Q\x3f\xf8\0\0\0\0\0\0ab\0\0\x02cd";
        let parameters =
            Parameters { bytes, layout: Layout { big_endian: true, pointer_bytes: 4 } };
        let mut text = String::new();
        parameters.format("%hd %03u %#zX %p %c %.2f %s %.*s 100%% %lld", &mut text);
        assert_eq!(text, "-2 007 0xAB 0x1000 Q 1.50 ab cd 100% ???");
    }

    #[test]
    fn numbers_the_older_version_by_position() {
        let text = "5.0\r\na 0 1 1 N X \"  one\"\r\na 0 1 1 N Y \" >a \"two\"\"\r\n";
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), text.replace('\n', "").into_bytes(), utf16] {
            assert_eq!(Catalog::parse(&bytes[..]).unwrap().template(b"a", 1), Some("a \"two\""));
        }
        let error = Catalog::parse(&b"5.1\nrubbish"[..]).unwrap_err();
        assert!(error.to_string().starts_with("line 2"));
    }
}
