//! `why`: each late frame and its cause.

use super::common::{FrameArgs, SlidingArgs, load_timeline, print, print_text, tell_caveats};
use crate::cli::inspect::InputArgs;
use crate::cli::{Outcome, tell};
use vmrec::analysis::Why;
use vmrec::timeline::Load;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    frames: FrameArgs,
    /// Look only at the thread with this name or id
    #[arg(long)]
    thread: Option<String>,
    /// List this many of the worst frames; JSON has all
    #[arg(long, default_value_t = 10, value_name = "N")]
    top: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Where there are no frames")]
    sliding: SlidingArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let load = args.frames.load(Load { every_thread: args.thread.is_some(), ..Load::why() });
    let timeline = load_timeline(&args.input.files, &args.input.logs, true, &load)?;
    let why = Why::of(&timeline, args.thread.as_deref(), args.sliding.sliding())?;
    if args.frames.budget.is_some() && why.sliding.is_some() {
        tell(
            "--budget has no effect without frames; use --threshold, or name an event with --frame",
        );
    }
    let outcome = tell_caveats(None, &why.caveats);
    let printed = if args.json { print(true, &why) } else { print_text(&why, Some(args.top)) };
    printed.map(|()| outcome)
}
