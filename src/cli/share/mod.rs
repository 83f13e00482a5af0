//! The commands that write a file for other people or other tools.

mod export;

use super::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Export(export::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Export(command) => command.run(),
        }
    }
}
