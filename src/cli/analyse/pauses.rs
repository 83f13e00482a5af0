//! `pauses`: statistics and hitches, for one recording or a row for each of many.

use super::common::{SelectionArgs, SlidingArgs, load_timeline, print, tell_caveats, tell_fleet};
use crate::cli::Outcome;
use crate::cli::gc::FormatArgs;
use crate::cli::inspect::InputArgs;
use std::path::Path;
use vmrec::analysis::{Fleet, Pauses};
use vmrec::timeline::Load;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    sliding: SlidingArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    if args.format.is_phoneme() {
        return args.format.run(&args.input, &args.selection, &args.sliding);
    }
    let InputArgs { files, logs } = &args.input;
    let (load, sliding) = (args.selection.load(Load::pauses()), args.sliding.sliding());
    let analyse = |file: &Path| {
        let timeline = load_timeline(&[file.into()], logs, files.len() == 1, &load)?;
        anyhow::Ok(Pauses::of(&timeline, &args.selection.selection(), sliding)?)
    };
    if let [file] = &files[..] {
        let pauses = analyse(file)?;
        let outcome = tell_caveats(None, &pauses.caveats);
        return print(args.json, &pauses).map(|()| outcome);
    }
    let fleet = Fleet::pauses(files, analyse);
    let mut outcome = tell_fleet(&fleet, |file, pauses| tell_caveats(file, &pauses.caveats));
    // The results cover the rest, as they do for one file with a damaged part.
    if fleet.failed < files.len() {
        outcome = outcome.min(Outcome::Finding);
    }
    print(args.json, &fleet).map(|()| outcome)
}
