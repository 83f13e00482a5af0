//! `verify`: a verdict on each input.

use crate::cli::inspect::{InputArgs, read_quietly};
use crate::cli::{Outcome, tell};
use std::io::{self, Write};
use std::slice;
use vmrec::edit::Verification;
use vmrec::read::{Reader, Verdict};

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
                let text = match args.json {
                    true => serde_json::to_string(&verification)? + "\n",
                    false => verification.to_string(),
                };
                io::stdout().write_all(text.as_bytes())?;
                vmrec::input::crash::recoverable(&report).iter().for_each(tell);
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
