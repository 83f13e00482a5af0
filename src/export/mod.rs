//! Recordings in other tools' formats: Perfetto, pprof, folded stacks, CSV, Parquet and plain JFR.
//!
//! [`write()`] fills one stream, [`Destination`] files and directories, and [`fleet()`] works through
//! many recordings at once. `docs/export.md` describes what each format holds.
//!
//! ```no_run
//! use vmrec::export::{Destination, Format, Options};
//!
//! let mut reader = vmrec::input::open("run.jfr")?;
//! let trace = Destination::File("run.pftrace".into());
//! let exported = trace.export(&mut reader, &Options::new(Format::Perfetto), &["run.jfr"])?;
//! println!("{} slices and counter values", exported.written.records);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod chunks;
mod destination;
mod error;
mod fleet;
mod folded;
mod ledger;
mod perfetto;
mod pprof;
mod seams;
mod slice;
mod table;

pub use destination::Destination;
pub use error::Error;
pub use fleet::{Written, fleet};

use crate::analysis::{Caveats, Tree, TreeOptions};
use crate::read::Reader;
use crate::timeline::{Load, Timeline};
use serde::Serialize;
use std::io::{self, BufWriter, Write};

/// What to export to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Format {
    /// A recording, also of a log or a trace, for the JDK's tools
    Jfr,
    /// Threads, nested spans and the heap, for ui.perfetto.dev
    Perfetto,
    /// A profile for `go tool pprof`
    Pprof,
    /// A line for each stack, for flame graph tools
    Folded,
    /// Tables for spreadsheets
    Csv,
    /// Typed tables for DuckDB, Spark and the like
    Parquet,
}

impl Format {
    /// What the names of its files end in.
    fn extension(self) -> &'static str {
        match self {
            Self::Jfr => "jfr",
            Self::Perfetto => "pftrace",
            Self::Pprof => "pb.gz",
            Self::Folded => "folded",
            Self::Csv => "csv",
            Self::Parquet => "parquet",
        }
    }

    fn has_tables(self) -> bool {
        matches!(self, Self::Csv | Self::Parquet)
    }
}

/// What to export.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The format.
    pub format: Format,
    /// For CSV and Parquet: names of tables, or patterns for event types. With none, a directory
    /// gets every table and a single file gets `spans`.
    pub tables: Vec<String>,
    /// For pprof and folded stacks: which samples to take.
    pub profile: TreeOptions,
    /// The event to take as the frame, as in [`Load::frame_event`].
    pub frame_event: Option<String>,
    /// The budget of every frame in nanoseconds, in place of its own.
    pub frame_budget: Option<i64>,
}

impl Options {
    /// Everything, in this format.
    pub fn new(format: Format) -> Self {
        let (tables, profile, frame_event, frame_budget) = Default::default();
        Self { format, tables, profile, frame_event, frame_budget }
    }

    /// Refuses an option that the format has no use for, and a format that this build lacks.
    pub fn check(&self) -> Result<(), Error> {
        let is_profile = matches!(self.format, Format::Pprof | Format::Folded);
        let refusal = if self.format == Format::Parquet && !cfg!(feature = "parquet") {
            "this build has no Parquet writer; get one with `cargo install vmrec --features parquet`, \
             or export --to csv"
        } else if !self.tables.is_empty() && !self.format.has_tables() {
            "--table is for csv and parquet"
        } else if self.profile != TreeOptions::default() && !is_profile {
            "--alloc, --during and --thread are for pprof and folded"
        } else if self.format == Format::Jfr && self.load(Load::default()) != Load::default() {
            "--frame and --budget are not for jfr, which keeps every event as it is"
        } else {
            return Ok(());
        };
        Err(Error::Refused(refusal.into()))
    }

    /// `load`, with these frames.
    fn load(&self, load: Load) -> Load {
        Load { frame_event: self.frame_event.clone(), frame_budget: self.frame_budget, ..load }
    }
}

/// What an export wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// How much.
    #[serde(flatten)]
    pub written: Written,
    /// What the input lacked, and so the output does.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// Exports all that a reader has left into one stream. CSV and Parquet write one table.
pub fn write(
    reader: &mut Reader,
    options: &Options,
    out: impl Write + Send,
) -> Result<Exported, Error> {
    options.check()?;
    let mut out = BufWriter::with_capacity(1 << 16, Counted::new(out));
    let (records, caveats) = match options.format {
        Format::Jfr => {
            let edited = crate::edit::merge(reader, &mut out)?;
            let mut caveats = ledger::Ledger::default().close(&reader.report())?;
            caveats.notices.extend(edited.warnings.into_iter().map(ledger::information));
            caveats.complete &= edited.gaps == 0;
            (edited.events, caveats)
        }
        Format::Perfetto => perfetto::write(reader, options, &mut out)?,
        Format::Pprof => {
            let load = options.load(Load { lines: true, ..options.profile.load() });
            let timeline = Timeline::read(reader, &load)?;
            pprof::write(&timeline, &options.profile, &mut out)?
        }
        Format::Folded => {
            let timeline = Timeline::read(reader, &options.load(options.profile.load()))?;
            let tree = Tree::of(&timeline, &options.profile)?;
            (folded::write(&tree, &mut out)?, tree.caveats)
        }
        Format::Csv | Format::Parquet => table::write_one(reader, options, &mut out)?,
    };
    out.flush()?;
    Ok(Exported { written: Written { records, files: 1, bytes: out.get_ref().bytes }, caveats })
}

/// Counts the bytes that pass.
struct Counted<W> {
    out: W,
    bytes: u64,
}

impl<W> Counted<W> {
    fn new(out: W) -> Self {
        Self { out, bytes: 0 }
    }
}

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&len| self.bytes += len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
