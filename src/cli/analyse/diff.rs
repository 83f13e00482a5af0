//! `diff`: two recordings side by side.

use super::common::{FrameArgs, SelectionArgs, keep_outcome, load_timeline, print, tell_caveats};
use crate::cli::Outcome;
use crate::cli::inspect::LogArgs;
use std::path::PathBuf;
use vmrec::analysis::{Diff, Percent, Profile};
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
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let load = args.frames.load(args.selection.load(Load::why()));
    let profile = |file: &PathBuf| {
        let timeline = load_timeline(std::slice::from_ref(file), &args.logs, true, &load)?;
        anyhow::Ok(Profile::of(&timeline, &args.selection.selection())?)
    };
    let diff = Diff::of(&profile(&args.old)?, &profile(&args.new)?, args.tolerance.0 / 100.0)?;
    let outcome = tell_caveats(args.old.to_str(), &diff.old)
        .max(tell_caveats(args.new.to_str(), &diff.new))
        .max(if diff.regressed { Outcome::Finding } else { Outcome::Fine });
    keep_outcome(outcome, print(args.json, &diff))
}
