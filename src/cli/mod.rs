//! The command line: arguments in, library calls, an exit status out.

mod analyse;
mod edit;
mod gc;
mod inspect;
mod manual;
mod schema;
mod share;

use clap::Parser;
use std::io;
use std::process::ExitCode;
use vmrec::text::Printable;

const AFTER_HELP: &str = "Start with:
  vmrec why run.jfr
  vmrec pauses gc.log

Exit status:
  0  fine
  1  a budget is broken, a figure regressed, or part of the input is damaged
  2  the command could not run";

/// Finds the pauses that a user felt, in JFR recordings and GC logs, and says why.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Analyse(analyse::Command),
    #[command(flatten)]
    Gc(gc::Command),
    #[command(flatten)]
    Share(share::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
    #[command(flatten)]
    Edit(edit::Command),
    #[command(flatten)]
    Schema(schema::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

/// How a command ended, best first. The number is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Fine = 0,
    /// A budget is broken, or part of the input is damaged.
    Finding = 1,
    Failed = 2,
}

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Analyse(command) => command.run(),
        Command::Gc(command) => command.run(),
        Command::Share(command) => command.run(),
        Command::Inspect(command) => command.run(),
        Command::Edit(command) => command.run(),
        Command::Schema(command) => command.run(),
        Command::Manual(command) => command.run(),
    };
    let outcome = match result {
        Ok(outcome) => outcome,
        Err(error) if error.chain().any(is_closed_pipe) => Outcome::Fine,
        Err(error) => {
            tell(format_args!("{error:#}"));
            Outcome::Failed
        }
    };
    ExitCode::from(outcome as u8)
}

/// Writes a message to stderr. It may quote a file, so control characters are escaped.
pub fn tell(message: impl std::fmt::Display) {
    use io::Write;
    let text = format!("vmrec: {message}");
    for line in text.lines() {
        // With stderr closed there is no one left to tell.
        let _ = writeln!(io::stderr(), "{}", Printable(line));
    }
}

fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    let kind = match error.downcast_ref::<serde_json::Error>() {
        Some(error) => error.io_error_kind(),
        None => error.downcast_ref::<io::Error>().map(io::Error::kind),
    };
    kind == Some(io::ErrorKind::BrokenPipe)
}
