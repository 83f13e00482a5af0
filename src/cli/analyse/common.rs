//! The flags, the loading and the printing that the analyses share.

use crate::cli::inspect::{LogArgs, read_files};
use crate::cli::{Outcome, tell};
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use vmrec::analysis::{Caveats, Fleet, Limit, Selection, Sliding};
use vmrec::report::events::SafeJson;
use vmrec::timeline::{Load, Timeline};

#[derive(clap::Args)]
pub struct SelectionArgs {
    /// Count only pauses of these kinds, such as gc,compile,safepoint
    #[arg(long, value_delimiter = ',', value_name = "KINDS")]
    pub kind: Vec<String>,
    /// Look at the thread with this name or id, not at the worst
    #[arg(long)]
    pub thread: Option<String>,
}

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        let kinds = self.kind.iter().map(|kind| kind.trim().to_owned()).collect();
        Selection { kinds, thread: self.thread.clone() }
    }

    pub fn load(&self, load: Load) -> Load {
        Load { every_thread: self.thread.is_some(), ..load }
    }
}

#[derive(clap::Args)]
pub struct SlidingArgs {
    /// The size of the sliding window
    #[arg(long, default_value = "30ms", value_parser = positive, value_name = "TIME")]
    window: Limit,
    /// A window with more paused time than this is a hitch
    #[arg(long, default_value = "10ms", value_name = "TIME")]
    threshold: Limit,
}

impl SlidingArgs {
    pub fn sliding(&self) -> Sliding {
        if self.threshold.0 >= self.window.0 {
            tell("no window can offend, for --threshold is not less than --window");
        }
        Sliding { window_ns: self.window.0, threshold_ns: self.threshold.0 }
    }
}

#[derive(clap::Args)]
pub struct FrameArgs {
    /// The time that a frame may take [default: its own budget, else 16ms]
    #[arg(long, value_parser = positive, value_name = "TIME")]
    pub budget: Option<Limit>,
    /// Take this timed event, such as a request, as the frame
    #[arg(long, value_name = "EVENT")]
    pub frame: Option<String>,
}

impl FrameArgs {
    pub fn load(&self, load: Load) -> Load {
        Load { frame_event: self.frame.clone(), frame_budget: self.budget.map(|it| it.0), ..load }
    }
}

pub fn positive(text: &str) -> Result<Limit, String> {
    Some(text.parse()?).filter(|&it| it != Limit(0)).ok_or("it must be more than zero".into())
}

/// Loads files as one input, and tells what the reader found wrong with them.
pub fn load_timeline(
    files: &[PathBuf],
    logs: &LogArgs,
    show_progress: bool,
    load: &Load,
) -> anyhow::Result<Timeline> {
    let logs = logs.needing(load.detail());
    Ok(read_files(files, &logs, show_progress, |reader| Ok(Timeline::read(reader, load)?))?.0)
}

/// Tells the notices and gaps, after the file's name if there are several. Damage is a finding.
pub fn tell_caveats(file: Option<&str>, caveats: &Caveats) -> Outcome {
    for message in caveats.messages() {
        tell(file.map_or(message.clone(), |file| format!("{file}: {message}")));
    }
    if caveats.is_damaged() { Outcome::Finding } else { Outcome::Fine }
}

/// Tells what was wrong with each recording, and returns the worst outcome.
pub fn tell_fleet<T, Total>(
    fleet: &Fleet<T, Total>,
    judge: impl Fn(Option<&str>, &T) -> Outcome,
) -> Outcome {
    let outcomes = fleet.recordings.iter().map(|member| match &member.result {
        Some(result) => judge(Some(&member.file), result),
        None => {
            let error = member.error.as_deref().unwrap_or_default();
            let is_named = error.starts_with(&member.file);
            tell(if is_named { error.to_owned() } else { format!("{}: {error}", member.file) });
            Outcome::Failed
        }
    });
    outcomes.max().unwrap_or(Outcome::Fine)
}

/// Prints JSON, indented only for a terminal, or else text.
pub fn print(json: bool, result: &(impl Serialize + Display)) -> anyhow::Result<()> {
    if !json {
        return print_text(result, None);
    }
    let mut out = json_output();
    match io::stdout().is_terminal() {
        true => serde_json::to_writer_pretty(&mut out, result)?,
        false => serde_json::to_writer(&mut out, result)?,
    }
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Standard output for JSON, which may quote a file and may reach a terminal.
pub fn json_output() -> impl Write {
    BufWriter::with_capacity(1 << 16, SafeJson::new(io::stdout().lock()))
}

/// Prints text, in colour if stdout is a terminal and `NO_COLOR` is not set.
pub fn print_text(result: &impl Display, listed: Option<u16>) -> anyhow::Result<()> {
    let text = match listed.map(usize::from) {
        Some(listed) => format!("{result:#.listed$}"),
        None => format!("{result:#}"),
    };
    let mut plain_or_coloured =
        anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&io::stdout()));
    plain_or_coloured.write_all(text.as_bytes())?;
    Ok(io::stdout().write_all(&plain_or_coloured.into_inner())?)
}

/// A failed verdict must not turn into success because `head` closed the pipe.
pub fn keep_outcome(outcome: Outcome, printed: anyhow::Result<()>) -> anyhow::Result<Outcome> {
    match printed {
        Err(error) if !error.chain().any(crate::cli::is_closed_pipe) => Err(error),
        _ => Ok(outcome),
    }
}
