//! `gc`: what the collector did, in a log or a recording.

use crate::cli::Outcome;
use crate::cli::analyse::{print, tell_caveats};
use crate::cli::inspect::{InputArgs, read_files};
use vmrec::analysis::gc::Gc;
use vmrec::import::Detail;
use vmrec::timeline::Load;
use vmrec::timeline::gc::GcTimeline;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let logs = args.input.logs.needing(Detail::Collections);
    let (timeline, read) = read_files(&args.input.files, &logs, true, |reader| {
        Ok(GcTimeline::read(reader, &Load::pauses())?)
    })?;
    let gc = Gc::of(&timeline)?;
    let outcome = tell_caveats(None, &gc.caveats).max(read);
    print(args.json, &gc).map(|()| outcome)
}
