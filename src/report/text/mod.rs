//! The analyses as text for a terminal.
//!
//! Each result implements `Display`. The alternate form, `{:#}`, adds colour. Names from a
//! recording are escaped, so they cannot move the cursor or change the terminal.

mod chart;
mod check;
pub(super) mod diff;
mod gc;
mod mmu;
mod pauses;
mod table;
mod tree;
mod why;

pub use tree::TreeText;

use crate::analysis::{Amount, Caveats, Pauses, Selection, Sliding, Why};
use crate::text::{Nanos, Printable};
use crate::timeline::{Load, Timeline};
use anstyle::{AnsiColor, Style};
use std::fmt::{self, Display, Formatter};
use std::path::Path;

const PLAIN: Style = Style::new();
const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const BAD: Style = AnsiColor::Red.on_default();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
const GOOD: Style = AnsiColor::Green.on_default();

/// What `vmrec pauses` and then `vmrec why` say about a recording.
///
/// ```no_run
/// print!("{}", vmrec::report::text::explain("run.jfr")?);
/// # Ok::<(), Box<dyn std::error::Error + Send + Sync>>(())
/// ```
pub fn explain(
    path: impl AsRef<Path>,
) -> Result<Explanation, Box<dyn std::error::Error + Send + Sync>> {
    let timeline = Timeline::open(path, &Load::why())?;
    Ok(Explanation {
        pauses: Pauses::of(&timeline, &Selection::default(), Sliding::default())?,
        why: Why::of(&timeline, None, Sliding::default())?,
    })
}

/// The result of [`explain`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The pauses.
    pub pauses: Pauses,
    /// The late frames.
    pub why: Why,
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.pauses.fmt(f)?;
        writeln!(f)?;
        self.why.fmt(f)?;
        let caveats = &self.why.caveats;
        let findings = caveats.findings.iter().map(|finding| finding.message.clone());
        findings.chain(caveats.messages()).try_for_each(|line| writeln!(f, "{}", Printable(&line)))
    }
}

impl Display for Amount {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Ns(nanos) => Nanos(nanos).fmt(f),
            Self::Count(count) => f.pad(&grouped(count)),
            Self::Share(share) => f.pad(&percent(share)),
        }
    }
}

/// Writes text in a style, if the formatter asks for colour.
fn paint(f: &mut Formatter<'_>, style: Style, text: &str) -> fmt::Result {
    let style = if f.alternate() { style } else { PLAIN };
    write!(f, "{style}{}{style:#}", Printable(text))
}

fn line(f: &mut Formatter<'_>, style: Style, text: &str) -> fmt::Result {
    paint(f, style, text)?;
    writeln!(f)
}

/// The line that a result ends with if it rests on less than everything.
fn own_up(f: &mut Formatter<'_>, caveats: &Caveats) -> fmt::Result {
    if caveats.complete {
        return Ok(());
    }
    writeln!(f)?;
    line(f, DOUBTFUL, "Events were lost or damaged; this covers the rest.")
}

/// `1,234,567`.
pub(super) fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `1 pause`, `2 hitches`.
pub(super) fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}

/// A share that is never rounded to all or nothing.
pub(super) fn percent(share: f64) -> String {
    match share * 100.0 {
        whole @ (0.0 | 100.0) => format!("{whole}%"),
        0.0..0.001 => "<0.001%".into(),
        99.999..100.0 => ">99.999%".into(),
        edge @ (0.0..0.1 | 99.9..100.0) => format!("{edge:.3}%"),
        percent => format!("{percent:.1}%"),
    }
}

/// A moment of a run, to the millisecond.
pub(super) fn moment(nanos: i64) -> String {
    format!("{:.3} s", nanos as f64 / 1e9)
}

/// `gc (sweep)`.
pub(super) fn named(kind: &str, name: Option<&str>) -> String {
    name.map_or(kind.to_owned(), |name| format!("{kind} ({name})"))
}

/// A figure, or a dash if it is not known.
pub(super) fn known<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or("-".into(), show)
}

pub(super) fn nanos(nanos: i64) -> String {
    Nanos(nanos).to_string()
}
