//! The commands that check a recording or make a new one of it.

mod cut;
mod interrupt;
mod merge;
mod repair;
mod verify;

pub use interrupt::discard_outputs_if_interrupted;

use super::inspect::InputArgs;
use super::{Outcome, tell};
use std::io;
use std::path::PathBuf;
use vmrec::edit::{Edited, Output};
use vmrec::read::Reader;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether a recording is intact, unverified, unfinished or damaged, and where
    #[command(after_help = "Example:\n  vmrec verify run.jfr")]
    Verify(verify::Args),
    /// Save all that can be saved of a damaged recording, or of one whose process died
    #[command(after_help = "Example:\n  vmrec repair run.jfr -o repaired.jfr")]
    Repair(Files),
    /// Keep part of a recording, by time, type and thread; what is removed leaves no trace
    #[command(
        after_help = "Examples:\n  vmrec cut run.jfr --from 10s --to 12s -o hitch.jfr\n  vmrec cut run.jfr --exclude-events 'Initial*,SystemProcess' -o shareable.jfr\n  vmrec cut run.jfr --split -o parts"
    )]
    Cut(cut::Args),
    /// Join recordings and logs into one file, in which each run stays apart
    #[command(after_help = "Example:\n  vmrec merge client.jfr server.jfr -o both.jfr")]
    Merge(Files),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        discard_outputs_if_interrupted();
        match self {
            Self::Verify(args) => verify::run(&args),
            Self::Repair(files) => repair::run(&files),
            Self::Cut(args) => cut::run(args),
            Self::Merge(files) => merge::run(&files),
        }
    }
}

#[derive(clap::Args)]
pub struct Files {
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    input: InputArgs,
}

impl Files {
    /// The work of a command that writes one recording.
    fn writing(
        &self,
        edit: impl FnOnce(&mut Reader, &mut Output) -> io::Result<Edited>,
    ) -> anyhow::Result<impl FnOnce(&mut Reader) -> anyhow::Result<Edited>> {
        let mut output = Output::recording(&self.output, &self.input.files)?;
        Ok(move |reader: &mut Reader| {
            let edited = edit(reader, &mut output)?;
            output.commit()?;
            Ok(edited)
        })
    }

    fn tell(&self, (edited, outcome): (Edited, Outcome)) -> Outcome {
        edited.warnings.iter().for_each(tell);
        tell(format_args!("wrote {}: {edited}", self.output.display()));
        outcome
    }
}
