//! `diff`: old beside new, and the rule that the verdicts follow.

use super::table::Table;
use super::{BAD, DOUBTFUL, FAINT, GOOD, PLAIN, STRONG, counted, line};
use crate::analysis::{Amount, Change, Diff, Trend};
use std::fmt::{self, Display, Formatter};

/// How many rows of a section are listed, apart from those that changed.
const LISTED: usize = 10;

impl Display for Diff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let worse: Vec<_> = self.regressions().map(|change| change.name.as_str()).collect();
        match worse.len() as u64 {
            0 => line(f, GOOD.bold(), "No regression.")?,
            count => line(
                f,
                BAD.bold(),
                &format!("{}: {}.", counted(count, "regression"), worse.join(", ")),
            )?,
        }
        let mut table = Table::new(&["", ">old", ">new", ">change", "verdict"]);
        for (title, changes) in self.sections().into_iter().filter(|(_, it)| !it.is_empty()) {
            table.styled_row(STRONG, [title.to_owned()]);
            for (place, change) in changes.iter().enumerate() {
                let (style, word) = match change.trend {
                    Trend::Worse => (BAD, "WORSE: "),
                    Trend::Better => (GOOD, "better: "),
                    _ if place >= LISTED => continue,
                    Trend::Same if moved(change) > self.tolerance => (PLAIN, "not counted: "),
                    Trend::Same => (PLAIN, "same: "),
                    Trend::Unjudged => (PLAIN, ""),
                };
                let [old, new] = [change.old, change.new].map(|amount| amount.to_string());
                let verdict = format!("{word}{}", change.reason);
                table.styled_row(
                    style,
                    [format!("  {}", change.name), old, new, difference(change), verdict],
                );
            }
        }
        writeln!(f)?;
        table.write(f)?;
        writeln!(f)?;
        self.rules().iter().try_for_each(|rule| line(f, FAINT, rule))?;
        for (side, _) in
            [("old", &self.old), ("new", &self.new)].iter().filter(|(_, it)| !it.complete)
        {
            line(
                f,
                DOUBTFUL,
                &format!(
                    "Events of the {side} recording were lost or damaged; this covers the rest."
                ),
            )?;
        }
        Ok(())
    }
}

impl Diff {
    /// The rules that the verdicts follow.
    pub(in crate::report) fn rules(&self) -> [String; 2] {
        let (tolerance, once) = (self.tolerance * 100.0, self.tolerance * Self::ONCE * 100.0);
        [
            format!(
                "A percentile or a rate counts if it moves by over {tolerance:.0}% and by more than chance would move it."
            ),
            format!(
                "A figure that a run gives only once counts if it moves by over {once:.0}% and 10 ms."
            ),
        ]
    }
}

/// By what share of the old figure it moved.
pub(in crate::report) fn moved(change: &Change) -> f64 {
    (change.new.value() / change.old.value() - 1.0).abs()
}

pub(in crate::report) fn difference(change: &Change) -> String {
    let (old, new) = (change.old.value(), change.new.value());
    match change.old {
        _ if old == new => String::new(),
        Amount::Share(_) => format!("{:+.1} pt", (new - old) * 100.0),
        _ if old == 0.0 => "new".into(),
        _ if new >= 3.0 * old => format!("{:.1}x", new / old),
        _ => format!("{:+.0}%", (new / old - 1.0) * 100.0),
    }
}
