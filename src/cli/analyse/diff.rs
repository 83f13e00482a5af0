//! `diff`: two recordings side by side.

use super::common::{FrameArgs, SelectionArgs, keep_outcome, load_timeline, print, tell_caveats};
use crate::cli::Outcome;
use crate::cli::inspect::LogArgs;
use std::path::PathBuf;
use vmrec::analysis::{Diff, Percent, Profile};
use vmrec::edit::Output;
use vmrec::report::html;
use vmrec::timeline::Load;

#[derive(clap::Args)]
pub struct Args {
    /// The recording to compare with
    old: PathBuf,
    /// The recording to judge
    new: PathBuf,
    /// How much two runs of one program may differ on this machine
    #[arg(long, default_value = "25%", value_name = "PERCENT")]
    tolerance: Percent,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    frames: FrameArgs,
    #[command(flatten)]
    logs: LogArgs,
    /// Write a web page too; - puts it on standard output in place of the text
    #[arg(short, long, value_name = "PAGE")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let files = [&args.old, &args.new];
    if args.output.is_some() {
        crate::cli::edit::discard_outputs_if_interrupted();
    }
    let page = args.output.as_ref().map(|path| Output::create(path, files)).transpose()?;
    let load = args.frames.load(args.selection.load(Load::why()));
    let profile = |file: &PathBuf| {
        let timeline = load_timeline(std::slice::from_ref(file), &args.logs, true, &load)?;
        anyhow::Ok(Profile::of(&timeline, &args.selection.selection())?)
    };
    let (old, new) = (profile(&args.old)?, profile(&args.new)?);
    let diff = Diff::of(&old, &new, args.tolerance.0 / 100.0)?;
    let outcome = tell_caveats(args.old.to_str(), &diff.old)
        .max(tell_caveats(args.new.to_str(), &diff.new))
        .max(if diff.regressed { Outcome::Finding } else { Outcome::Fine });
    let written = page.map_or(Ok(()), |mut page| {
        html::write_diff(&diff, [(&args.old, &old), (&args.new, &new)], &mut page)?;
        Ok(page.commit()?)
    });
    if written.is_err() || args.output.as_ref().is_some_and(|path| path == "-") {
        return keep_outcome(outcome, written);
    }
    keep_outcome(outcome, print(args.json, &diff))
}
