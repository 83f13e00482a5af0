//! `pauses --format phoneme`: the output of phoneME's ParsePauses.

use crate::cli::Outcome;
use crate::cli::analyse::{SelectionArgs, SlidingArgs, tell_caveats};
use crate::cli::inspect::{InputArgs, read_files};
use std::io::{self, BufWriter, Write};
use vmrec::analysis::Caveats;
use vmrec::import::Detail;
use vmrec::report::phoneme::{ParsePauses, Source};
use vmrec::timeline::{Gap, Load};

#[derive(clap::Args)]
pub struct FormatArgs {
    /// Print what another tool prints
    #[arg(long, conflicts_with = "json")]
    format: Option<Format>,
    /// With --format phoneme, list the events of each window
    #[arg(short, long, requires = "format")]
    verbose: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// phoneME's ParsePauses: each offending window, a millisecond apart
    Phoneme,
}

impl FormatArgs {
    pub fn is_phoneme(&self) -> bool {
        matches!(self.format, Some(Format::Phoneme))
    }

    pub fn run(
        &self,
        input: &InputArgs,
        selection: &SelectionArgs,
        sliding: &SlidingArgs,
    ) -> anyhow::Result<Outcome> {
        let detail = if self.verbose { Detail::Everything } else { Detail::Pauses };
        let (logs, load) = (input.logs.needing(detail), selection.load(Load::pauses()));
        let (source, read) = read_files(&input.files, &logs, true, |reader| {
            Ok(Source::read(reader, &load, self.verbose)?)
        })?;
        let windows = ParsePauses::of(&source, &selection.selection(), sliding.sliding())?;
        let outcome = tell_caveats(None, &Caveats::of(&source.timeline, Gap::PAUSES)).max(read);
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        write!(out, "{windows}")?;
        Ok(out.flush().map(|()| outcome)?)
    }
}
