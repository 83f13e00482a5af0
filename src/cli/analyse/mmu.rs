//! `mmu`: exact minimum mutator utilisation.

use super::common::{SelectionArgs, load_timeline, positive, print, tell_caveats};
use crate::cli::Outcome;
use crate::cli::inspect::InputArgs;
use vmrec::analysis::{Limit, Mmu};
use vmrec::timeline::Load;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// A window size; may be repeated [default: 1ms, 2ms, 5ms, 10ms, ... 50s]
    #[arg(long, value_parser = positive, value_name = "TIME")]
    window: Vec<Limit>,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let load = args.selection.load(Load::pauses());
    let timeline = load_timeline(&args.input.files, &args.input.logs, true, &load)?;
    let sizes: Vec<_> = args.window.iter().map(|size| size.0).collect();
    let mmu = Mmu::of(&timeline, &args.selection.selection(), &sizes)?;
    let outcome = tell_caveats(None, &mmu.caveats);
    print(args.json, &mmu).map(|()| outcome)
}
