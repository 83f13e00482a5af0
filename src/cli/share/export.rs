//! `export`: other tools' formats, for one recording or many.

use crate::cli::Outcome;
use crate::cli::analyse::{FrameArgs, print, tell_caveats, tell_fleet};
use crate::cli::inspect::{InputArgs, read_files};
use std::path::PathBuf;
use vmrec::analysis::{During, Source, TreeOptions};
use vmrec::export::{Destination, Error, Exported, Format, Options};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write JFR, a Perfetto trace, a profile or tables, for other tools
    #[command(after_help = "Examples:\n  vmrec export run.jfr --to perfetto -o run.pftrace\n  \
        vmrec export gc.log --to csv --table pauses -o pauses.csv\n  \
        vmrec export hosts/*.jfr --to parquet -o tables")]
    Export(Args),
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The format
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Format,
    /// A file, - for standard output, or a directory for many tables or many recordings
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// For csv and parquet: only these of recordings, pauses, spans, frames, stacks and the event
    /// types, where * and ? are wildcards [default: spans into a file, all into a directory]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    table: Vec<String>,
    /// For pprof and folded: use allocation samples, weighed in bytes
    #[arg(long)]
    alloc: bool,
    /// For pprof and folded: only this part of the time
    #[arg(long, value_enum, value_name = "PART")]
    during: Option<During>,
    /// For pprof and folded: only the thread with this name or id
    #[arg(long)]
    thread: Option<String>,
    #[command(flatten)]
    frames: FrameArgs,
    /// Print what was written into a directory as JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let Self::Export(Args { input, to, output, table, alloc, during, thread, frames, json }) =
            self;
        let source = if alloc { Source::Allocation } else { Source::Execution };
        let profile = TreeOptions { source, during, thread, ..TreeOptions::default() };
        let (frame_event, frame_budget) = (frames.frame, frames.budget.map(|it| it.0));
        let options = Options { format: to, tables: table, profile, frame_event, frame_budget };
        options.check()?;
        let export = |files: &[PathBuf], destination: &Destination| -> anyhow::Result<Exported> {
            let is_alone = files.len() == input.files.len();
            let read = read_files(files, &input.logs, is_alone, |reader| {
                destination.export(reader, &options, &input.files).map_err(|error| match error {
                    // As itself, so that a closed pipe is known for one.
                    Error::Write(error) => anyhow::Error::new(error),
                    error => error.into(),
                })
            });
            Ok(read?.0)
        };
        if !Destination::is_directory(&output, to, input.files.len()) {
            anyhow::ensure!(!json, "--json lists what goes into a directory; -o names a file");
            return Ok(tell_caveats(
                None,
                &export(&input.files, &Destination::File(output))?.caveats,
            ));
        }
        let fleet =
            vmrec::export::fleet(&input.files, &output, |file, to| export(&[file.into()], to));
        let outcome = tell_fleet(&fleet, |file, exported| tell_caveats(file, &exported.caveats));
        if fleet.failed == fleet.recordings.len() {
            return Ok(outcome);
        }
        // The output covers the rest, as it does for one file with a damaged part.
        print(json, &fleet).map(|()| outcome.min(Outcome::Finding))
    }
}
