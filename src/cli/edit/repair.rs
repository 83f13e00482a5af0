//! `repair`: a clean recording of all that is left.

use super::Files;
use crate::cli::Outcome;
use crate::cli::inspect::{read_quietly, tell_damage};

pub fn run(files: &Files) -> anyhow::Result<Outcome> {
    let work = files.writing(|reader, out| vmrec::edit::repair(reader, out))?;
    let (edited, report) = read_quietly(&files.input.files, &files.input.logs, true, work)?;
    Ok(files.tell((edited, tell_damage(&report))))
}
