//! The commands that show what is in a recording, and the arguments of all that read one.

mod input;
mod log_options;
mod metadata;
mod print;
mod summary;

pub use input::{InputArgs, TimeArgs, read_files, read_quietly, tell_damage};
pub use log_options::LogArgs;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count the events of each type
    #[command(after_help = "Example:\n  vmrec summary run.jfr")]
    Summary(summary::Args),
    /// Print events, as text or as the JDK's JSON
    #[command(
        after_help = "Examples:\n  vmrec print run.jfr --events 'GCPhase*' --from 2s --to 3s\n  vmrec print --follow --jsonl run.jfr | jq .values.duration"
    )]
    Print(print::Args),
    /// Show the event types, with their fields and units
    #[command(after_help = "Example:\n  vmrec metadata run.jfr --events GCPhasePause")]
    Metadata(metadata::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Summary(args) => summary::run(&args),
            Self::Print(args) => print::run(args),
            Self::Metadata(args) => metadata::run(args),
        }
    }
}
