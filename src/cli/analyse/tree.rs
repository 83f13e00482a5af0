//! `tree`: call trees.

use super::common::{FrameArgs, json_output, load_timeline, print_text, tell_caveats};
use crate::cli::Outcome;
use crate::cli::inspect::InputArgs;
use std::io::Write;
use vmrec::analysis::{During, Grouping, Percent, Shape, Source, Tree, TreeOptions};
use vmrec::report::text::TreeText;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// What the nodes stand for
    #[arg(long, value_enum, default_value_t, value_name = "LEVEL")]
    by: Grouping,
    /// Start from what ran, and go up to its callers
    #[arg(long, conflicts_with = "flat")]
    reverse: bool,
    /// One row for each name, with recursion counted once
    #[arg(long)]
    flat: bool,
    /// Use allocation samples, weighed in bytes
    #[arg(long)]
    alloc: bool,
    /// Look only at this part of the time
    #[arg(long, value_enum, value_name = "PART")]
    during: Option<During>,
    #[command(flatten)]
    frames: FrameArgs,
    /// Look only at the thread with this name or id
    #[arg(long)]
    thread: Option<String>,
    /// Give each thread a tree of its own
    #[arg(long)]
    per_thread: bool,
    /// Leave out nodes under this share of the whole; JSON has all
    #[arg(long, default_value = "0.5%", value_name = "PERCENT")]
    min: Percent,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let options = TreeOptions {
        source: if args.alloc { Source::Allocation } else { Source::Execution },
        by: args.by,
        shape: match (args.flat, args.reverse) {
            (true, _) => Shape::Flat,
            (_, true) => Shape::Reverse,
            _ => Shape::Forward,
        },
        during: args.during,
        thread: args.thread.clone(),
        per_thread: args.per_thread,
    };
    let load = args.frames.load(options.load());
    let tree =
        Tree::of(&load_timeline(&args.input.files, &args.input.logs, true, &load)?, &options)?;
    let outcome = tell_caveats(None, &tree.caveats);
    if args.json {
        let mut out = json_output();
        tree.write_json(&mut out)?;
        out.flush()?;
    } else {
        print_text(&TreeText { tree: &tree, min_share: args.min.0 / 100.0 }, None)?;
    }
    Ok(outcome)
}
