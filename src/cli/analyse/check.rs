//! `check`: budgets, with an exit status for CI.

use super::common::{FrameArgs, SelectionArgs, keep_outcome, load_timeline, print};
use super::common::{tell_caveats, tell_fleet};
use crate::cli::inspect::InputArgs;
use crate::cli::{Outcome, tell};
use anyhow::{Context, Error, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use vmrec::analysis::{Budgets, Check, Fleet, Verdict};
use vmrec::analysis::{Limit, MissedLimit, MmuLimit, Percent, PercentileLimit};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The longest that any pause may be
    #[arg(long, value_name = "TIME")]
    max_pause: Option<Limit>,
    /// A limit on a percentile of the pauses, as 99:2ms; may be repeated
    #[arg(long, value_name = "P:TIME")]
    max_percentile: Vec<PercentileLimit>,
    /// The share of every window that the program must have, as 16ms:60%; may be repeated
    #[arg(long, value_name = "WINDOW:PERCENT")]
    min_mmu: Vec<MmuLimit>,
    /// How many frames may be late, as 0 or 0.1%
    #[arg(long, value_name = "FRAMES")]
    max_missed: Option<MissedLimit>,
    /// The share of the run that GC pauses may take, as 5%
    #[arg(long, value_name = "PERCENT")]
    max_gc_share: Option<Percent>,
    /// A TOML file with these flags as keys; a flag overrides its key
    #[arg(long, value_name = "FILE")]
    budgets: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    frames: FrameArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let InputArgs { files, logs } = &args.input;
    let budgets = budgets(args)?;
    let analyse = |file: &Path| {
        let timeline = load_timeline(&[file.into()], logs, files.len() == 1, &budgets.load())?;
        anyhow::Ok(Check::of(&timeline, &budgets)?)
    };
    if let [file] = &files[..] {
        let check = analyse(file)?;
        return keep_outcome(judge(None, &check), print(args.json, &check));
    }
    let fleet = Fleet::check(files, analyse);
    keep_outcome(tell_fleet(&fleet, judge), print(args.json, &fleet))
}

fn budgets(args: &Args) -> anyhow::Result<Budgets> {
    let mut budgets = Budgets {
        max_pause: args.max_pause,
        max_percentile: args.max_percentile.clone(),
        min_mmu: args.min_mmu.clone(),
        max_missed: args.max_missed,
        max_gc_share: args.max_gc_share,
        kind: args.selection.selection().kinds,
        thread: args.selection.thread.clone(),
        frame: args.frames.frame.clone(),
        budget: args.frames.budget,
    };
    if let Some(path) = &args.budgets {
        let read = || fs::read_to_string(path)?.parse().map_err(Error::msg);
        budgets = budgets
            .or(read().with_context(|| format!("{}: cannot read the budgets", path.display()))?);
    }
    ensure!(!budgets.is_empty(), "there is no budget to check; give one, such as --max-pause 4ms");
    Ok(budgets)
}

fn judge(file: Option<&str>, check: &Check) -> Outcome {
    tell_caveats(file, &check.caveats);
    let told = check.caveats.messages();
    let missing: BTreeSet<_> = check.budgets.iter().filter_map(|it| it.missing.as_ref()).collect();
    for missing in missing.into_iter().filter(|missing| !told.contains(missing)) {
        tell(file.map_or(missing.clone(), |file| format!("{file}: {missing}")));
    }
    match check.verdict {
        Verdict::Passed => Outcome::Fine,
        Verdict::Unproven | Verdict::Broken => Outcome::Finding,
        Verdict::NoData => Outcome::Failed,
    }
}
