//! `cut`: part of a recording.

use super::Files;
use crate::cli::Outcome;
use crate::cli::inspect::TimeArgs;
use vmrec::edit::Cut;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    time: TimeArgs,
    /// Keep only these event types, with or without their package; * and ? are wildcards
    #[arg(long, alias = "include-events", value_name = "NAMES", value_delimiter = ',')]
    events: Vec<String>,
    /// Keep only the types in these categories, such as GC
    #[arg(long, alias = "include-categories", value_name = "NAMES", value_delimiter = ',')]
    categories: Vec<String>,
    /// Keep only the events of these threads, by name or id
    #[arg(long, alias = "include-threads", value_name = "NAMES", value_delimiter = ',')]
    thread: Vec<String>,
    /// Remove these event types
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    exclude_events: Vec<String>,
    /// Remove the types in these categories
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    exclude_categories: Vec<String>,
    /// Remove these threads and their events
    #[arg(long, alias = "exclude-thread", value_name = "NAMES", value_delimiter = ',')]
    exclude_threads: Vec<String>,
    /// Write each chunk as a file of its own, in the new directory that -o names
    #[arg(long)]
    split: bool,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut cut = Cut::default();
    cut.time = args.time.range()?;
    cut.keep.events = args.events;
    cut.keep.categories = args.categories;
    cut.keep.threads = args.thread;
    cut.remove.events = args.exclude_events;
    cut.remove.categories = args.exclude_categories;
    cut.remove.threads = args.exclude_threads;
    let files = &args.files;
    Ok(files.tell(if args.split {
        files.input.read(|reader| Ok(vmrec::edit::split(reader, &cut, &files.output)?))?
    } else {
        files.input.read(files.writing(|reader, out| vmrec::edit::cut(reader, &cut, out))?)?
    }))
}
