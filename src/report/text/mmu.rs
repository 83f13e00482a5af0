//! `mmu`: the curve, on its side.

use super::table::Table;
use super::{STRONG, chart, line, moment, nanos, own_up, percent};
use crate::analysis::Mmu;
use std::fmt::{self, Display, Formatter};

impl Display for Mmu {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.windows.iter().all(|window| window.worst_paused_ns == 0) {
            line(
                f,
                STRONG,
                "No pauses, so the minimum mutator utilisation is 100% at every size.",
            )?;
            return own_up(f, &self.caveats);
        }
        line(
            f,
            STRONG,
            "Minimum mutator utilisation: the share of the worst window left to the program.",
        )?;
        let scale = format!("{:<26}100%", "0%");
        let mut table = Table::new(&[">window", ">MMU", &scale, ">paused", ">worst at", ""]);
        let has_runs = self.windows.iter().any(|window| window.run > 0);
        for window in &self.windows {
            let run = has_runs.then(|| format!("run {}", window.run + 1));
            let thread = window.thread.as_ref().map(|thread| format!("thread {thread}"));
            table.row([
                nanos(window.window_ns),
                percent(window.mmu),
                chart::bar(window.mmu, scale.len()),
                nanos(window.worst_paused_ns),
                moment(window.worst_start_ns),
                run.into_iter().chain(thread).collect::<Vec<_>>().join(", "),
            ]);
        }
        writeln!(f)?;
        table.write(f)?;
        own_up(f, &self.caveats)
    }
}
