//! `check`, for one recording and for a fleet.

use super::table::Table;
use super::{BAD, DOUBTFUL, GOOD, counted, known, line, moment};
use crate::analysis::{Check, Checked, Fleet, Tally, Verdict};
use anstyle::Style;
use std::fmt::{self, Display, Formatter};

fn look(verdict: Verdict) -> (Style, String) {
    let (style, word) = match verdict {
        Verdict::Passed => (GOOD, "ok"),
        Verdict::Unproven => (DOUBTFUL, "UNPROVEN"),
        Verdict::Broken => (BAD, "BROKEN"),
        Verdict::NoData => (DOUBTFUL, "NO DATA"),
    };
    (style, word.into())
}

fn limit(checked: &Checked) -> String {
    let bound = if checked.budget.starts_with("min") { "least" } else { "most" };
    format!("at {bound} {}", checked.limit)
}

fn place(checked: &Checked) -> String {
    let run = checked.run.filter(|&run| run > 0).map(|run| format!("run {}", run + 1));
    let time = checked.start_ns.map(|start| format!("at {}", moment(start)));
    let thread = checked.thread.as_ref().map(|thread| format!("thread {thread}"));
    [run, time, thread].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

impl Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(&["", "budget", ">measured", "limit", ""]);
        for checked in &self.budgets {
            let (style, word) = look(checked.verdict);
            let actual = known(checked.actual, |actual| actual.to_string());
            table.styled_row(
                style,
                [word, checked.measure.clone(), actual, limit(checked), place(checked)],
            );
        }
        table.write(f)?;
        let having = |verdict| self.budgets.iter().filter(|it| it.verdict == verdict).count();
        let budgets = counted(self.budgets.len() as u64, "budget");
        let summary = match (having(Verdict::Broken), having(Verdict::NoData)) {
            _ if self.verdict == Verdict::Passed => format!("Passed: {budgets} kept."),
            (0, 0) => "Failed: lost or damaged events could hide a breach.".into(),
            (broken, 0) => format!("Failed: {broken} of {budgets} broken."),
            (0, unchecked) => format!("Failed: {unchecked} of {budgets} could not be checked."),
            (broken, unchecked) => format!(
                "Failed: {broken} of {budgets} broken, and {unchecked} could not be checked."
            ),
        };
        writeln!(f)?;
        line(f, look(self.verdict).0.bold(), &summary)
    }
}

impl Display for Fleet<Check, Tally> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let first = self.recordings.iter().find_map(|member| member.result.as_ref());
        let budgets = first.map_or(&[][..], |check| &check.budgets);
        let measures: Vec<_> = budgets.iter().map(|it| format!(">{}", it.measure)).collect();
        let headings = ["", "recording"].into_iter().chain(measures.iter().map(String::as_str));
        let mut table = Table::new(&headings.collect::<Vec<_>>());
        table.row([String::new(), "limit".into()].into_iter().chain(budgets.iter().map(limit)));
        for member in &self.recordings {
            let check = member.result.as_ref();
            let (style, word) = check.map_or((BAD, "FAILED".into()), |check| look(check.verdict));
            let cells = check.into_iter().flat_map(|check| &check.budgets).map(|checked| {
                let mark = if checked.verdict == Verdict::Broken { "! " } else { "" };
                known(checked.actual, |actual| format!("{mark}{actual}"))
            });
            table.styled_row(style, [word, member.file.clone()].into_iter().chain(cells));
        }
        table.write(f)?;
        let word = if self.total.verdict == Verdict::Passed { "Passed" } else { "Failed" };
        let all = counted(self.recordings.len() as u64, "recording");
        writeln!(f)?;
        line(
            f,
            look(self.total.verdict).0.bold(),
            &format!("{word}: {} of {all} kept every budget.", self.total.passed),
        )
    }
}
