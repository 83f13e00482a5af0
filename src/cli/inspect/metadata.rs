//! `metadata`: the types in a recording.

use super::input::{InputArgs, TypeArgs};
use crate::cli::{Outcome, tell};
use std::io::{self, Write};
use vmrec::report::events::TypeList;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    types: TypeArgs,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (types, outcome) = args.input.read(|reader| Ok(TypeList::of(reader)?))?;
    let filter = args.types.filter();
    io::stdout().write_all(types.display(&filter).to_string().as_bytes())?;
    filter.unmatched(types.iter()).iter().for_each(tell);
    Ok(outcome)
}
