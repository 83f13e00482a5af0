//! Prints the events of each chunk in order of their end, formatting batches of them in parallel.

use super::page::Page;
use super::{json, text};
use crate::limits::output::{EXPANSION_ALLOWANCE, MAX_EXPANSION};
use crate::limits::read::{MAX_EXPANDED_BYTES, MAX_REFERENCE_DEPTH};
use crate::read::{self, Chunk, ErrorKind, Events, Filter, parallel};
use crate::text::Size;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::{fmt, mem};

const USUAL_STACK_DEPTH: usize = 5;
const BATCH_EVENTS: usize = 512;
/// A batch of large events stops here, and its rest is formatted as it is written.
const BATCH_BYTES: usize = 4 << 20;

/// The forms that events are printed in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For people, with units.
    #[default]
    Text,
    /// One document in the shape of `jfr print --json`.
    Json,
    /// The same events, one on each line.
    JsonLines,
}

/// What to print, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PrintOptions {
    /// The form.
    pub format: Format,
    /// The events.
    pub filter: Filter,
    /// The most frames of each stack. The default is 5, as in the JDK.
    pub stack_depth: usize,
}

impl Default for PrintOptions {
    fn default() -> Self {
        Self { format: Format::Text, filter: Filter::default(), stack_depth: USUAL_STACK_DEPTH }
    }
}

/// Why printing stopped.
#[derive(Debug)]
#[non_exhaustive]
pub enum PrintError {
    /// An event, or the whole input, expands past a limit.
    Read(read::Error),
    /// The output failed.
    Write(io::Error),
}

impl fmt::Display for PrintError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(error) => error.fmt(f),
            Self::Write(_) => f.write_str("cannot write the output"),
        }
    }
}

impl std::error::Error for PrintError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Read(_) => None,
            Self::Write(error) => Some(error),
        }
    }
}

/// Prints chunks one after another. It writes in large pieces, so `out` needs no buffer.
///
/// ```
/// # use vmrec::{events::GcPause, read::Reader, write::{At, ChunkWriter}};
/// # let mut writer = ChunkWriter::new(Vec::new(), 0);
/// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
/// # let reader = Reader::from_bytes(writer.finish()?.into_inner());
/// use vmrec::report::events::{PrintOptions, Printer};
///
/// let mut printer = Printer::new(Vec::new(), PrintOptions::default());
/// for chunk in reader {
///     printer.print(&chunk?)?;
/// }
/// assert!(String::from_utf8(printer.finish()?)?.contains("duration = 7.00 ms"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Printer<W> {
    out: W,
    options: PrintOptions,
    started: bool,
    /// How many more bytes the input so far justifies.
    room: usize,
}

const JSON_OPENING: &str = "{\n  \"recording\": {\n    \"events\": [";
const JSON_SEPARATOR: &str = ", ";
const JSON_CLOSING: &str = "]\n  }\n}\n";

/// An event's end in ticks and its offset, which sort it.
type Turn = (i64, u64);

impl<W: Write> Printer<W> {
    /// A printer that has written nothing yet.
    pub fn new(out: W, options: PrintOptions) -> Self {
        Self { out, options, started: false, room: EXPANSION_ALLOWANCE }
    }

    /// Prints the wanted events of a chunk, and flushes.
    pub fn print(&mut self, chunk: &Chunk) -> Result<(), PrintError> {
        let Self { out, options, started, room } = self;
        let ratio =
            MAX_EXPANSION.saturating_mul(options.stack_depth.div_ceil(USUAL_STACK_DEPTH).max(1));
        *room = room.saturating_add(chunk.bytes().len().saturating_mul(ratio));
        chunk.report_incomplete();
        // Whoever asks for everything is told of all damage. A filter reads only what it needs.
        if options.filter == Filter::default() {
            chunk.check_all_but_events();
        }
        let mut turns: Vec<Turn> =
            options.filter.apply(chunk).map(|event| (event.ticks().end, event.offset())).collect();
        // Each thread's events are nearly in order already, which the stable sort makes use of.
        turns.sort_by_key(|&(end, _)| end);

        let spare_pages = Mutex::new(Vec::new());
        let spare_pages = || spare_pages.lock().unwrap_or_else(PoisonError::into_inner);
        let new_page =
            || Page::new(chunk, options.stack_depth, options.format == Format::JsonLines);
        parallel::map_in_order(
            turns.chunks(BATCH_EVENTS),
            parallel::default_threads().min(turns.len() / BATCH_EVENTS),
            |batch| {
                let mut page = spare_pages().pop().unwrap_or_else(new_page);
                let rest = fill(&mut page, chunk, batch, options.format);
                (page, rest)
            },
            |(mut page, mut rest)| loop {
                let mut text = &page.out[..];
                *room = room.checked_sub(text.len()).ok_or_else(|| too_much(chunk, ratio))?;
                if options.format == Format::Json
                    && !text.is_empty()
                    && !mem::replace(started, true)
                {
                    out.write_all(JSON_OPENING.as_bytes()).map_err(PrintError::Write)?;
                    text = &text[JSON_SEPARATOR.len()..];
                }
                out.write_all(text).map_err(PrintError::Write)?;
                match rest.map_err(PrintError::Read)? {
                    [] => {
                        spare_pages().push(page);
                        break Ok(());
                    }
                    batch => rest = fill(&mut page, chunk, batch, options.format),
                }
            },
        )?;
        out.flush().map_err(PrintError::Write)
    }

    /// Ends the document and returns the output.
    pub fn finish(mut self) -> io::Result<W> {
        if self.options.format == Format::Json {
            let opening = if self.started { "" } else { JSON_OPENING };
            write!(self.out, "{opening}{JSON_CLOSING}")?;
        }
        self.out.flush()?;
        Ok(self.out)
    }
}

fn too_much(chunk: &Chunk, ratio: usize) -> PrintError {
    let message = format_args!(
        "the events expand past {ratio} times the size of the input, which is the limit; \
        print other types, or a shorter time"
    );
    PrintError::Read(read::Error::new(chunk.file(), ErrorKind::Limit, message))
}

/// Formats events until the page is full, and returns those that are left.
fn fill<'a>(
    page: &mut Page,
    chunk: &Chunk,
    mut batch: &'a [Turn],
    format: Format,
) -> Result<&'a [Turn], read::Error> {
    page.out.clear();
    while page.out.len() < BATCH_BYTES
        && let Some(&(_, offset)) = batch.split_off_first()
        && let Some(event) = Events::at(chunk, offset)
    {
        let shown = page.event(|page| match format {
            Format::Text => text::event(page, &event),
            Format::Json => {
                page.push(JSON_SEPARATOR);
                json::event(page, &event)
            }
            Format::JsonLines => json::event(page, &event).map(|()| page.push("\n")),
        });
        if shown.is_err() {
            let message = format_args!(
                "the event expands past the limit of {} or of {MAX_REFERENCE_DEPTH} levels; \
                print other types, or fewer frames",
                Size(MAX_EXPANDED_BYTES as u64)
            );
            return Err(event.error(ErrorKind::Limit, message));
        }
    }
    Ok(batch)
}
