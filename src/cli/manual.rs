//! `completions` and `man`: the command line's description of itself.

use super::{Cli, Outcome};
use anyhow::Context;
use clap::CommandFactory;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  vmrec completions bash > ~/.local/share/bash-completion/completions/vmrec"
    )]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// Write the man pages, one for each command
    #[command(after_help = "Example:\n  vmrec man ~/.local/share/man/man1")]
    Man {
        /// Where to put them
        directory: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Completions { shell } => {
                // `generate` panics when a write fails, so it gets a buffer.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "vmrec", &mut script);
                io::stdout().write_all(&script)?;
            }
            Self::Man { directory } => std::fs::create_dir_all(&directory)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &directory))
                .with_context(|| directory.display().to_string())?,
        }
        Ok(Outcome::Fine)
    }
}
