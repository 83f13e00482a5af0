//! `summary`: counts and sizes by type.

use super::InputArgs;
use crate::cli::Outcome;
use crate::cli::analyse::print;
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
    print(args.json, &summary).map(|()| outcome)
}
