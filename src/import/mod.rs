//! Turns phoneME event logs, HotSpot GC logs and OpenJ9 traces into JFR.
//!
//! [`input::open`](crate::input::open) does this by itself for whatever is not JFR. Come here for
//! the bytes:
//!
//! ```
//! use vmrec::import::{self, Log, Options};
//! use vmrec::read::Stream;
//!
//! let text = &b"[0.202s][info][gc] GC(0) Pause Young (Allocation Failure) 14M->12M(128M) 6.529ms"[..];
//! let log = Log::recognise(Stream::new("gc.log", text))?.expect("it is a GC log");
//! let mut recording = Vec::new();
//! import::write(vec![log], &Options::default(), &mut recording)?;
//! assert!(recording.starts_with(b"FLR\0"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Input is read once, in bounded memory. What cannot be read is never an error: the rest is
//! imported, with a `vmrec.Notice` event that says what is missing.
#![forbid(unsafe_code)]

mod hotspot;
mod lines;
mod names;
mod number;
mod openj9;
mod output;
mod phoneme;
mod recognise;
mod remarks;

pub use openj9::Catalog;
pub use recognise::{Format, Log};

use hotspot::GcLog;
use lines::Parser;
use output::{Code, Output};
use phoneme::EventLog;
use std::io::{self, Write};
use std::sync::Arc;

/// How to import.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which events are wanted.
    pub detail: Detail,
    /// The texts of OpenJ9's tracepoints.
    pub catalog: Arc<Catalog>,
}

/// Which events to write. Each level includes those before it, and a lower one is faster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// Pauses, concurrent work, losses and notices.
    Pauses,
    /// Collections, with their phases, heap sizes and failures.
    Collections,
    /// Tracepoints and line numbers too.
    #[default]
    Everything,
}

/// Writes logs as one JFR file, with a run for each start of a VM.
///
/// The files of a rotated GC log, and the generations of a trace, may come in any order.
/// It fails only if `out` does.
pub fn write(mut logs: Vec<Log>, options: &Options, mut out: impl Write) -> io::Result<()> {
    logs.sort_by_key(Log::order);
    let files: Vec<_> = logs.iter().map(|log| log.name().to_owned()).collect();
    let mut out = Output::new(&mut out, options.detail);
    let mut logs = logs.into_iter().enumerate().peekable();
    while let Some(first) = logs.next() {
        let (format, fingerprint, set) = (first.1.format(), first.1.fingerprint, first.1.set());
        let others =
            std::iter::from_fn(|| logs.next_if(|(_, log)| set.is_some() && log.set() == set));
        let group = std::iter::once(first).chain(others);
        out.start_input(fingerprint);
        out = match format {
            Format::GcLog => read_text(GcLog::new(out), group, &files),
            Format::EventLog => read_text(EventLog::new(out), group, &files),
            Format::Trace => openj9::import(group.map(|(_, log)| log), &options.catalog, out),
        };
        out.ensure_run();
    }
    out.finish()
}

fn read_text<'a>(
    mut parser: impl Parser<'a>,
    logs: impl Iterator<Item = (usize, Log)>,
    files: &[String],
) -> Output<'a> {
    let mut failures = Vec::new();
    for (file, log) in logs {
        if let Err(error) = parser.read(file, log.stream.bytes) {
            failures.push(cannot_read(&files[file], &error));
        }
    }
    let mut out = parser.finish(files);
    failures.iter().for_each(|message| out.notice(Code::Incomplete, message));
    out
}

fn cannot_read(file: &str, error: &io::Error) -> String {
    format!("{file} could not be read to its end: {error}")
}
