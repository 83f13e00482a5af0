//! The commands that write a file for other people or other tools.

mod export;
mod report;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write one self-contained web page about a recording
    #[command(after_help = "Example:\n  vmrec report run.jfr -o run.html")]
    Report(Box<report::Args>),
    #[command(flatten)]
    Export(Box<export::Command>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        super::edit::discard_outputs_if_interrupted();
        match self {
            Self::Report(args) => report::run(&args),
            Self::Export(command) => command.run(),
        }
    }
}
