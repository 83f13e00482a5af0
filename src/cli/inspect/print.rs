//! `print`: events, as text or JSON.

use super::input::{InputArgs, TimeArgs, TypeArgs, read_files, tell_findings};
use crate::cli::{Outcome, tell};
use std::io::{self, IsTerminal};
use vmrec::read::{Reader, TimeRange};
use vmrec::report::events::{Format, PrintOptions, Printer, TypeList};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    types: TypeArgs,
    #[command(flatten)]
    time: TimeArgs,
    /// Only the events of these threads, by name or id; * and ? are wildcards
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    thread: Vec<String>,
    /// The most frames to show of each stack
    #[arg(long, value_name = "N", default_value_t = PrintOptions::default().stack_depth)]
    stack_depth: usize,
    /// Print one JSON document, in the shape of `jfr print --json`
    #[arg(long, conflicts_with = "jsonl")]
    json: bool,
    /// Print each event as JSON on a line of its own
    #[arg(long)]
    jsonl: bool,
    /// Go on printing while a file or a repository grows, until its recording ends
    #[arg(long, short)]
    follow: bool,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (mut options, time) = (PrintOptions::default(), args.time.range()?);
    options.format = match (args.json, args.jsonl) {
        (true, _) => Format::Json,
        (_, true) => Format::JsonLines,
        _ => Format::Text,
    };
    options.filter = args.types.filter();
    options.filter.threads = args.thread;
    options.stack_depth = args.stack_depth;
    let InputArgs { files, logs } = &args.input;
    if !args.follow {
        let show_progress = !io::stdout().is_terminal();
        let work = |reader: &mut Reader| print(reader, options, time, |_| {});
        return Ok(read_files(files, logs, show_progress, work)?.1);
    }
    let [path] = &files[..] else { anyhow::bail!("--follow takes one file or directory") };
    let mut reader = vmrec::input::follow(path)?;
    // There may be no end to wait for, so each finding is told when it is made.
    let mut told = Vec::new();
    let mut tell_news = |reader: &Reader| {
        let mut report = reader.report();
        report.findings.retain(|finding| !told.contains(finding));
        told.extend_from_slice(&report.findings);
        tell_findings(&report)
    };
    print(&mut reader, options, time, |reader| _ = tell_news(reader))?;
    Ok(tell_news(&reader))
}

fn print(
    reader: &mut Reader,
    mut options: PrintOptions,
    time: TimeRange,
    mut after_chunk: impl FnMut(&Reader),
) -> anyhow::Result<()> {
    if time != TimeRange::default() {
        options.filter.time = Some(time.resolve(reader.start_ns()?));
    }
    let (filter, mut types) = (options.filter.clone(), TypeList::default());
    let mut printer = Printer::new(io::stdout().lock(), options);
    while let Some(chunk) = reader.next().transpose()? {
        printer.print(&chunk)?;
        if !filter.events.is_empty() || !filter.categories.is_empty() {
            types.add(&chunk);
        }
        after_chunk(reader);
    }
    drop(printer.finish()?);
    filter.unmatched(types.iter()).iter().for_each(tell);
    Ok(())
}
