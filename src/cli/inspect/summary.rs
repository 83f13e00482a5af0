//! `summary`: counts and sizes by type.

use super::InputArgs;
use crate::cli::Outcome;
use std::io::{self, Write};
use vmrec::report::events::{Summary, to_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let (summary, outcome) = args.input.read(|reader| Ok(Summary::of(reader)?))?;
    let text = match args.json {
        true => to_json(&summary)?,
        false => summary.to_string(),
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(outcome)
}
