//! What every command that reads shares: its inputs, a progress bar, and the telling of damage.

use super::log_options::LogArgs;
use crate::cli::{Outcome, tell};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;
use vmrec::input::Progress;
use vmrec::read::{Filter, Reader, Report, TimeBound, TimeRange, Verdict};

/// How many findings are told. A file of noise has thousands.
const FINDINGS_TOLD: usize = 20;

#[derive(clap::Args)]
pub struct InputArgs {
    /// Recordings, logs, traces or directories of them, compressed or not; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub logs: LogArgs,
}

impl InputArgs {
    /// Opens the inputs, runs `work` under a progress bar, then tells what was wrong with them.
    /// Print results afterwards, so that they do not mix with the bar.
    pub fn read<T>(
        &self,
        work: impl FnOnce(&mut Reader) -> anyhow::Result<T>,
    ) -> anyhow::Result<(T, Outcome)> {
        read_files(&self.files, &self.logs, true, work)
    }
}

/// [`InputArgs::read`] for a command that names its inputs in another way.
pub fn read_files<T>(
    files: &[PathBuf],
    logs: &LogArgs,
    show_progress: bool,
    work: impl FnOnce(&mut Reader) -> anyhow::Result<T>,
) -> anyhow::Result<(T, Outcome)> {
    let (result, report) = read_quietly(files, logs, show_progress, work)?;
    Ok((result, tell_findings(&report)))
}

/// [`read_files`] for a command that tells the findings in its own way.
pub fn read_quietly<T>(
    files: &[PathBuf],
    logs: &LogArgs,
    show_progress: bool,
    work: impl FnOnce(&mut Reader) -> anyhow::Result<T>,
) -> anyhow::Result<(T, Report)> {
    let options = logs.options();
    thread::scope(|scope| {
        let (_working, done) = mpsc::channel();
        if show_progress && io::stderr().is_terminal() {
            let progress = &options.progress;
            scope.spawn(move || show(progress, &done));
        }
        let mut reader = options.open(files)?;
        Ok((work(&mut reader)?, reader.report()))
    })
}

/// Tells the findings on stderr, and what a crash has left to recover.
pub fn tell_findings(report: &Report) -> Outcome {
    let outcome = tell_damage(report);
    vmrec::input::recoverable(report).iter().for_each(tell);
    outcome
}

/// Tells the findings alone. Damage makes the outcome a finding.
pub fn tell_damage(report: &Report) -> Outcome {
    report.findings.iter().take(FINDINGS_TOLD).for_each(tell);
    let untold = report.findings.len().saturating_sub(FINDINGS_TOLD) as u64 + report.unlisted;
    if untold > 0 {
        tell(format_args!("and {untold} more; `vmrec verify` lists them"));
    }
    if report.verdict == Verdict::Damaged { Outcome::Finding } else { Outcome::Fine }
}

/// Draws a bar until `done` is closed. Quick work shows none.
fn show(progress: &Progress, done: &mpsc::Receiver<()>) {
    let still_working =
        |ms| done.recv_timeout(Duration::from_millis(ms)) == Err(RecvTimeoutError::Timeout);
    if !still_working(400) {
        return;
    }
    let template = match progress.total() {
        0 => "{spinner} {bytes} read",
        _ => "{wide_bar} {bytes} of {total_bytes}, {eta} left",
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(progress.total()).with_style(style);
    while still_working(100) {
        bar.set_position(progress.read());
    }
    bar.finish_and_clear();
}

#[derive(clap::Args)]
pub struct TimeArgs {
    /// Start here: an offset into the recording (1.5s) or a date (2026-03-01T12:00:00Z)
    #[arg(long, value_name = "TIME")]
    from: Option<TimeBound>,
    /// End here, written the same way
    #[arg(long, value_name = "TIME")]
    to: Option<TimeBound>,
}

impl TimeArgs {
    /// Resolve it with `Reader::start_ns`.
    pub fn range(&self) -> anyhow::Result<TimeRange> {
        match (self.from, self.to) {
            (Some(TimeBound::Offset(from)), Some(TimeBound::Offset(to)))
            | (Some(TimeBound::Unix(from)), Some(TimeBound::Unix(to)))
                if from > to =>
            {
                anyhow::bail!("--from is later than --to")
            }
            (from, to) => Ok(TimeRange { from, to }),
        }
    }
}

#[derive(clap::Args)]
pub struct TypeArgs {
    /// Only these event types, with or without their package; * and ? are wildcards
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    events: Vec<String>,
    /// Only the types in these categories, such as GC
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    categories: Vec<String>,
}

impl TypeArgs {
    pub fn filter(self) -> Filter {
        Filter { events: self.events, categories: self.categories, ..Filter::default() }
    }
}
