//! Tells a log's format by letting the parsers try its first lines.

use super::hotspot::{GcLog, Stamp};
use super::lines::{Parser, each_line};
use super::openj9::Header;
use super::output::Output;
use super::phoneme::EventLog;
use super::remarks::Place;
use crate::limits::import::PREAMBLE_BYTES;
use crate::read::{Error, ErrorKind, Stream};
use std::io::{self, Read};
use std::ops::ControlFlow;

/// Nearly every log is known by this much of it.
const HEAD_BYTES: u64 = 64 << 10;

/// The formats that can be imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Format {
    /// A HotSpot GC log, legacy or unified.
    GcLog,
    /// A phoneME `event.log`.
    EventLog,
    /// An OpenJ9 binary trace.
    Trace,
}

/// An input in a format that can be imported.
pub struct Log {
    pub(super) stream: Stream,
    /// A checksum of its beginning.
    pub(super) fingerprint: u64,
    /// For a trace, its header and that header's length. The stream goes on from there.
    pub(super) trace: Option<(Header, usize)>,
    format: Format,
    /// For a GC log, its first stamp.
    first_stamp: Option<Stamp>,
}

impl Log {
    /// Reads enough of a stream to tell its format. Gives `None` for one that it does not know.
    pub fn recognise(stream: Stream) -> Result<Option<Self>, Error> {
        let Stream { name, mut bytes } = stream;
        let mut head = Vec::new();
        // What a damaged wrapper gave before it failed is still worth importing.
        let mut failure = None;
        let mut fill = |head: &mut Vec<u8>, length: u64| {
            if failure.is_none() {
                let missing = length.saturating_sub(head.len() as u64);
                failure = bytes.by_ref().take(missing).read_to_end(head).err();
            }
        };
        fill(&mut head, HEAD_BYTES);
        let (front, back) = head.split_at(head.len() / 2);
        let fingerprint =
            u64::from(crc32fast::hash(front)) << 32 | u64::from(crc32fast::hash(back));
        let mut trace = None;
        let found = if Header::opens(&head) {
            let unsupported = |why| {
                Error::new(
                    &name,
                    ErrorKind::Unsupported,
                    format_args!("this OpenJ9 trace cannot be read: {why}"),
                )
            };
            let length = Header::length(&head).map_err(unsupported)?;
            fill(&mut head, length as u64);
            let header = head.get(..length).ok_or_else(|| "it ends within its header".to_owned());
            trace = Some((header.and_then(Header::parse).map_err(unsupported)?, length));
            head.drain(..length);
            Some((Format::Trace, None))
        } else {
            try_parsers(&head).or_else(|| {
                fill(&mut head, PREAMBLE_BYTES);
                try_parsers(&head)
            })
        };
        let Some((format, first_stamp)) = found else {
            return failure.map_or(Ok(None), |error| Err(Error::io(&name, &error)));
        };
        let stream = Stream::new(name, io::Cursor::new(head).chain(Failed(failure)).chain(bytes));
        Ok(Some(Self { stream, fingerprint, trace, format, first_stamp }))
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    pub(crate) fn name(&self) -> &str {
        &self.stream.name
    }

    /// Logs with the same value here are read as one: all GC logs, and the files of one trace.
    pub(super) fn set(&self) -> Option<Option<Header>> {
        match self.trace {
            Some((header, _)) => header.is_external.then_some(Some(header)),
            None => (self.format == Format::GcLog).then_some(None),
        }
    }

    /// Brings the files of a set together, and a rotated log's into the order they were written in.
    pub(super) fn order(&self) -> impl Ord + use<> {
        let start = self.trace.map(|(header, _)| (header.start_unix_ms, header.start_ticks));
        (self.format, start, self.first_stamp.is_none(), self.first_stamp)
    }
}

fn try_parsers(head: &[u8]) -> Option<(Format, Option<Stamp>)> {
    let (mut gc, mut events) =
        (GcLog::new(Output::discarding()), EventLog::new(Output::discarding()));
    let is_event_log = each_line(head, |number, line| {
        let place = Place { file: 0, line: number };
        gc.line(place, line);
        if !gc.is_recognised() {
            events.line(place, line);
        }
        match events.is_recognised() || gc.first_stamp().is_some() {
            true => ControlFlow::Break(events.is_recognised()),
            false => ControlFlow::Continue(()),
        }
    });
    match is_event_log {
        Ok(ControlFlow::Break(true)) => Some((Format::EventLog, None)),
        _ => gc.is_recognised().then(|| (Format::GcLog, gc.first_stamp())),
    }
}

/// Repeats a failure at the place in the stream where it happened.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
