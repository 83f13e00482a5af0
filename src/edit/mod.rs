//! Recordings in, a recording out: [`cut`], [`split`], [`merge`] and [`repair`].
//!
//! Each takes whatever a [`Reader`] yields, imported logs too, and writes sealed chunks that the
//! JDK reads as we do. Runs keep their ids, and what the input lacked is marked as a gap. An error
//! of the reader comes back inside an [`io::Error`].
//!
//! ```no_run
//! use vmrec::edit::{Cut, Output};
//!
//! let mut cut = Cut::default();
//! cut.remove.events.push("jdk.InitialEnvironmentVariable".into());
//! let mut output = Output::recording("shareable.jfr", ["run.jfr"])?;
//! let edited = vmrec::edit::cut(&mut vmrec::input::open("run.jfr")?, &cut, &mut output)?;
//! output.commit()?;
//! println!("{} events were removed", edited.removed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod copy;
mod join;
mod marks;
mod output;
mod rewrite;
mod select;
mod shape;
mod source;
mod split;
mod stand_in;
mod types;
mod verify;

pub use output::Output;
pub use rewrite::Edited;
pub use select::{Cut, Names};
pub use verify::Verification;

use crate::read::Reader;
use crate::write::StreamSink;
use join::Joiner;
use rewrite::Rewrite;
use std::io::{self, Write};
use std::path::Path;

/// Writes the events that `cut` keeps, and only the names, stacks and strings that those use.
pub fn cut(reader: &mut Reader, cut: &Cut, out: impl Write) -> io::Result<Edited> {
    let rewrite = Rewrite::of(reader, cut, Joiner::new(StreamSink::new(out), false))?;
    Ok(rewrite.finish(reader)?.0)
}

/// The same as [`cut`], with each chunk as a file of its own in a new or empty directory.
pub fn split(reader: &mut Reader, cut: &Cut, directory: impl AsRef<Path>) -> io::Result<Edited> {
    let parts = split::Parts::create(directory.as_ref())?;
    let (edited, parts) = Rewrite::of(reader, cut, Joiner::new(parts, true))?.finish(reader)?;
    parts.commit()?;
    Ok(edited)
}

/// Writes all that `reader` yields as one JFR file. A flush or chunk that it yields twice, as
/// overlapping dumps do, is written once.
pub fn merge(reader: &mut Reader, out: impl Write) -> io::Result<Edited> {
    cut(reader, &Cut::default(), out)
}

/// The same as [`merge`], and then the events that a crashed recorder left in shared memory.
pub fn repair(reader: &mut Reader, out: impl Write) -> io::Result<Edited> {
    let joiner = Joiner::new(StreamSink::new(out), false);
    let mut rewrite = Rewrite::of(reader, &Cut::default(), joiner)?;
    rewrite.recover()?;
    Ok(rewrite.finish(reader)?.0)
}
