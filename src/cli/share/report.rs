//! `report`: one page that holds every analysis.

use crate::cli::Outcome;
use crate::cli::analyse::{FrameArgs, SelectionArgs, SlidingArgs, tell_caveats};
use crate::cli::inspect::{InputArgs, read_files};
use std::path::PathBuf;
use vmrec::edit::Output;
use vmrec::report::html::{Options, Report};
use vmrec::timeline::Load;
use vmrec::timeline::gc::GcTimeline;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The page to write; - is standard output
    #[arg(short, long, value_name = "PAGE")]
    output: PathBuf,
    /// The page's title [default: the name of the file]
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    frames: FrameArgs,
    #[command(flatten)]
    sliding: SlidingArgs,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let InputArgs { files, logs } = &args.input;
    let mut output = Output::create(&args.output, files)?;
    let load =
        args.frames.load(args.selection.load(Load { allocation_times: false, ..Load::all() }));
    let logs = logs.needing(load.detail());
    let (timeline, read) =
        read_files(files, &logs, true, |reader| Ok(GcTimeline::read(reader, &load)?))?;
    let mut options = Options::default();
    (options.files, options.title) = (files.clone(), args.title.clone());
    (options.selection, options.sliding) = (args.selection.selection(), args.sliding.sliding());
    let report = Report::of(&timeline, &options)?;
    report.write(&mut output)?;
    output.commit()?;
    Ok(tell_caveats(None, report.caveats()).max(read))
}
