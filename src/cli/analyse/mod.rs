//! The commands that say what a recording means.

mod check;
mod common;
mod diff;
mod mmu;
mod pauses;
mod tree;
mod why;

pub use common::{FrameArgs, SelectionArgs, SlidingArgs, print, tell_caveats, tell_fleet};

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say why each frame was late or, without frames, what each hitch was made of
    #[command(after_help = "Example:\n  vmrec why run.jfr --budget 8ms")]
    Why(why::Args),
    /// Count the pauses, and find the hitches with a sliding window
    #[command(after_help = "Example:\n  vmrec pauses gc.log --window 100ms --threshold 20ms")]
    Pauses(pauses::Args),
    /// Compute the minimum mutator utilisation: the least share of any window left to the program
    #[command(after_help = "Example:\n  vmrec mmu run.jfr --window 16ms --window 1s")]
    Mmu(mmu::Args),
    /// Show where the time or the memory went, as a call tree
    #[command(after_help = "Example:\n  vmrec tree run.jfr --during missed")]
    Tree(tree::Args),
    /// Hold recordings against budgets; the status is 0 only if all are kept
    #[command(after_help = "Example:\n  vmrec check run.jfr --max-pause 4ms --min-mmu 16ms:60%")]
    Check(check::Args),
    /// Compare two recordings; the status is 1 if the new one regressed
    #[command(after_help = "Example:\n  vmrec diff main.jfr branch.jfr")]
    Diff(diff::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Why(args) => why::run(&args),
            Self::Pauses(args) => pauses::run(&args),
            Self::Mmu(args) => mmu::run(&args),
            Self::Tree(args) => tree::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Diff(args) => diff::run(&args),
        }
    }
}
