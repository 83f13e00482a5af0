//! `pauses`, for one recording and for a fleet.

use super::table::Table;
use super::{BAD, DOUBTFUL, FAINT, PLAIN, STRONG, chart, counted, grouped, known, line, moment};
use super::{named, nanos, own_up, percent};
use crate::analysis::{Distribution, Fleet, Hitch, Pauses, RunPauses, Totals};
use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

/// How many hitches, runs or other threads are listed.
const LISTED: usize = 10;

impl Display for Pauses {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let totals = &self.totals;
        let (Some(count), Some(total)) = (totals.count, totals.total_ns) else {
            return line(f, STRONG, "The source does not tell of its pauses.");
        };
        let mut headline = match count {
            0 => "No pauses".to_owned(),
            _ => counted(count, "pause"),
        };
        if let Some(duration) = totals.duration_ns {
            headline += &format!(" in {}", nanos(duration));
        }
        if let [RunPauses { thread: Some(thread), .. }] = &self.runs[..] {
            headline += &format!(" on thread {thread}");
        }
        if count == 0 {
            line(f, STRONG, &(headline + "."))?;
            return own_up(f, &self.caveats);
        }
        let share = totals.paused_share().map(|share| format!(" ({})", percent(share)));
        let longest = nanos(totals.lengths.max());
        headline += &format!(
            ": {} paused{}, the longest {longest}.",
            nanos(total),
            share.unwrap_or_default()
        );
        line(f, STRONG, &headline)?;
        self.write_kinds(f, total)?;
        match &self.runs[..] {
            [run] => write_other_threads(f, run)?,
            runs => write_runs(f, runs)?,
        }
        self.write_windows(f)?;
        own_up(f, &self.caveats)
    }
}

impl Pauses {
    fn write_kinds(&self, f: &mut Formatter<'_>, total: i64) -> fmt::Result {
        let mut table =
            Table::new(&["kind", ">count", ">total", ">p50", ">p90", ">p99", ">longest"]);
        let mut row = |kind: &str, total, lengths: &Distribution| {
            let spread = lengths.spread();
            let times = [total, spread.p50_ns, spread.p90_ns, spread.p99_ns, lengths.max()];
            table.row([kind.into(), grouped(lengths.count())].into_iter().chain(times.map(nanos)));
        };
        self.kinds.iter().for_each(|kind| row(&kind.kind, kind.total_ns, &kind.lengths));
        if self.kinds.len() > 1 {
            row("all", total, &self.totals.lengths);
        }
        writeln!(f)?;
        table.write(f)?;
        if self.kinds.iter().map(|kind| kind.total_ns).fold(0, i64::saturating_add) > total {
            line(f, FAINT, "  Some pauses lie inside others; `all` counts that time once.")?;
        }
        Ok(())
    }

    fn write_windows(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Totals {
            windows_over: Some(over),
            windows_total: Some(all),
            worst_paused_ns: Some(worst),
            ..
        } = self.totals
        else {
            return Ok(());
        };
        let [window, threshold, fullest] =
            [self.sliding.window_ns, self.sliding.threshold_ns, worst].map(nanos);
        let verdict = match self.hitches.len() as u64 {
            0 => format!(
                "No hitches: no {window} window holds more than {threshold}. The fullest holds {fullest}."
            ),
            hitches => format!(
                "{}: {} of {} windows of {window} hold more than {threshold}.",
                counted(hitches, "hitch"),
                grouped(over),
                grouped(all)
            ),
        };
        writeln!(f)?;
        line(f, STRONG, &verdict)?;
        if let [run] = &self.runs[..] {
            let columns: Vec<_> =
                run.outline.iter().map(|&it| (it, it > self.sliding.threshold_ns)).collect();
            let top = worst.max(self.sliding.threshold_ns);
            let end = known(run.totals.duration_ns, nanos);
            writeln!(f)?;
            chart::strip(
                f,
                &columns,
                top,
                &format!("the fullest window, from 0 to {end}; █ is {}", nanos(top)),
            )?;
        }
        if self.hitches.is_empty() { Ok(()) } else { self.write_hitches(f) }
    }

    fn write_hitches(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(&[">from", ">to", ">fullest", ">paused", "filled by"]);
        for hitch in Hitch::worst(&self.hitches, LISTED) {
            let Some(filling) = &hitch.filling else { continue };
            let shown =
                filling.parts.iter().take(3).filter(|part| part.ns >= filling.paused_ns / 50);
            let mut parts: Vec<_> = shown
                .map(|it| format!("{} {}", nanos(it.ns), named(&it.kind, it.name.as_deref())))
                .collect();
            parts.extend(hitch.spans_gap.then(|| "events lost".into()));
            let run = if self.runs.len() > 1 {
                format!("run {}, ", hitch.run + 1)
            } else {
                String::new()
            };
            let [fullest, paused] = [hitch.worst_paused_ns, filling.paused_ns].map(nanos);
            table.row([
                run + &moment(hitch.start_ns),
                moment(hitch.end_ns),
                fullest,
                paused,
                parts.join(", "),
            ]);
        }
        writeln!(f)?;
        table.write(f)?;
        write_rest(f, self.hitches.len())
    }
}

fn write_rest(f: &mut Formatter<'_>, all: usize) -> fmt::Result {
    if all <= LISTED {
        return Ok(());
    }
    line(
        f,
        FAINT,
        &format!("  These are the worst {LISTED}; --json has all {}.", grouped(all as u64)),
    )
}

fn write_other_threads(f: &mut Formatter<'_>, run: &RunPauses) -> fmt::Result {
    if run.other_threads.is_empty() {
        return Ok(());
    }
    let mut table =
        Table::new(&["other threads", ">count", ">total", ">longest", ">fullest window"]);
    for thread in run.other_threads.iter().take(LISTED) {
        let times = [thread.total_ns, thread.max_ns, thread.worst_paused_ns].map(nanos);
        table.row([thread.thread.clone(), grouped(thread.count)].into_iter().chain(times));
    }
    writeln!(f)?;
    table.write(f)?;
    write_rest(f, run.other_threads.len())
}

fn write_runs(f: &mut Formatter<'_>, runs: &[RunPauses]) -> fmt::Result {
    let mut listed: Vec<_> = (1..).zip(runs).collect();
    listed.sort_by_key(|(_, run)| Reverse(run.totals.max_ns));
    listed.truncate(LISTED);
    listed.sort_by_key(|&(number, _)| number);
    let mut table = totals_table("run");
    for (number, run) in listed {
        let thread = run.thread.iter().map(|thread| format!("thread {thread}"));
        let labels = run.labels.iter().map(|(key, value)| format!("{key}={value}"));
        let remark = labels.chain(thread).collect::<Vec<_>>().join(" ");
        table.row(totals_row(&number.to_string(), &run.totals, &remark));
    }
    writeln!(f)?;
    table.write(f)?;
    write_rest(f, runs.len())
}

fn totals_table(first: &str) -> Table {
    Table::new(&[
        first, ">length", ">pauses", ">total", ">share", ">p99", ">longest", ">hitches", "",
    ])
}

fn totals_row(name: &str, totals: &Totals, remark: &str) -> [String; 9] {
    [
        name.to_owned(),
        known(totals.duration_ns, nanos),
        known(totals.count, grouped),
        known(totals.total_ns, nanos),
        known(totals.paused_share(), percent),
        known(totals.count, |_| nanos(totals.lengths.percentile(99.0))),
        known(totals.max_ns, nanos),
        known(totals.hitch_count, grouped),
        remark.to_owned(),
    ]
}

impl Display for Fleet<Pauses, Totals> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut table = totals_table("recording");
        let unread = Totals::default();
        for member in &self.recordings {
            let (style, totals, remark) = match &member.result {
                Some(pauses) if pauses.caveats.complete => (PLAIN, &pauses.totals, ""),
                Some(pauses) => (DOUBTFUL, &pauses.totals, "incomplete"),
                None => (BAD, &unread, "failed"),
            };
            table.styled_row(style, totals_row(&member.file, totals, remark));
        }
        let without = format!("without {}", counted(self.failed as u64, "recording"));
        table.styled_row(
            STRONG,
            totals_row("total", &self.total, if self.failed > 0 { &without } else { "" }),
        );
        table.write(f)
    }
}
