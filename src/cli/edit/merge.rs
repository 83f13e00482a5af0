//! `merge`: several inputs as one recording.

use super::Files;
use crate::cli::Outcome;

pub fn run(files: &Files) -> anyhow::Result<Outcome> {
    let work = files.writing(|reader, out| vmrec::edit::merge(reader, out))?;
    Ok(files.tell(files.input.read(work)?))
}
