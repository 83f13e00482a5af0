//! `schema check` and `schema gen`.

use super::{Outcome, tell};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use vmrec::schema::Schema;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a schema of events, or generate Rust from it
    #[command(subcommand, after_help = "Example:\n  vmrec schema check events.toml")]
    Schema(Action),
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Refuse what the JDK would reject, with its line and column
    #[command(after_help = "Example:\n  vmrec schema check events.toml")]
    Check {
        /// The schema, in TOML
        file: PathBuf,
    },
    /// Print a Rust struct for each event
    #[command(after_help = "Example:\n  vmrec schema gen events.toml > src/events.rs")]
    Gen {
        /// The schema, in TOML
        file: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let text = match self {
            Self::Schema(Action::Check { file }) => {
                let count = read(&file)?.events().count();
                format!("{count} event type{}, no faults\n", if count == 1 { "" } else { "s" })
            }
            Self::Schema(Action::Gen { file }) => read(&file)?.to_rust(),
        };
        io::stdout().write_all(text.as_bytes())?;
        Ok(Outcome::Fine)
    }
}

fn read(file: &Path) -> anyhow::Result<Schema> {
    let schema = Schema::read(file)?;
    schema.advice().iter().for_each(tell);
    Ok(schema)
}
