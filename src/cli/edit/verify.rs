//! `verify`: a verdict on each input.

use crate::cli::inspect::{InputArgs, read_quietly};
use crate::cli::{Outcome, tell};
use std::io::{self, Write};
use std::slice;
use vmrec::edit::Verification;
use vmrec::read::{Reader, Verdict};
use vmrec::report::events::SafeJson;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Print one line of JSON for each input
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let mut outcome = Outcome::Fine;
    for file in &args.input.files {
        let work = |reader: &mut Reader| Ok(Verification::of(file.display().to_string(), reader)?);
        match read_quietly(slice::from_ref(file), &args.input.logs, true, work) {
            Ok((verification, report)) => {
                if args.json {
                    let json = serde_json::to_string(&verification)?;
                    writeln!(SafeJson::new(io::stdout()), "{json}")?;
                } else {
                    write!(io::stdout(), "{verification}")?;
                }
                vmrec::input::recoverable(&report).iter().for_each(tell);
                if report.verdict == Verdict::Damaged {
                    outcome = outcome.max(Outcome::Finding);
                }
            }
            Err(error) => {
                tell(format_args!("{error:#}"));
                outcome = Outcome::Failed;
            }
        }
    }
    Ok(outcome)
}
