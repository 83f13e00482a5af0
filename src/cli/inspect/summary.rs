//! `summary`: counts and sizes by type.

use super::InputArgs;
use crate::cli::Outcome;
use std::io::{self, Write};
use vmrec::report::events::Summary;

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
        true => serde_json::to_string_pretty(&summary)? + "\n",
        false => summary.to_string(),
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(outcome)
}
