//! `gc`, and the other output that exists for the sake of imported logs.

mod collections;
mod phoneme;

pub use phoneme::FormatArgs;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the collections, their phases and failures, and the heap
    #[command(after_help = "Example:\n  vmrec gc gc.log")]
    Gc(collections::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Gc(args) => collections::run(&args),
        }
    }
}
