//! The commands that show what is in a recording, and the arguments of all that read one.

mod input;
mod log_options;
mod summary;

#[allow(unused_imports)]
pub use input::{InputArgs, TimeArgs, read_files, tell_findings};
#[allow(unused_imports)]
pub use log_options::LogArgs;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count the events of each type
    #[command(after_help = "Example:\n  vmrec summary run.jfr")]
    Summary(summary::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Summary(args) => summary::run(&args),
        }
    }
}
