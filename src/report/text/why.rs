//! `why`: each late frame, then the causes in order of cost.

use super::table::Table;
use super::{BAD, DOUBTFUL, FAINT, PLAIN, STRONG, chart, counted, grouped, line, moment, named};
use super::{nanos, own_up, paint};
use crate::analysis::{Cause, Missed, Part, Why};
use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

/// How many late frames and causes are listed, unless a precision says otherwise, as in `{:.50}`.
const LISTED: usize = 10;
const PARTS: usize = 5;
const STACK_LEVELS: usize = 4;

impl Display for Why {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        line(f, STRONG, &self.headline())?;
        if self.frames > 0 {
            let (spread, longest) = (self.durations.spread(), self.durations.max());
            let top = longest.max(self.budget_ns.unwrap_or(0));
            let [median, p99, full] = [spread.p50_ns, spread.p99_ns, top].map(nanos);
            writeln!(f)?;
            chart::strip(
                f,
                &self.outline,
                top,
                &format!("frame times, first to last; █ is {full}; median {median}, p99 {p99}"),
            )?;
        }
        let listed = f.precision().unwrap_or(LISTED);
        let mut missed: Vec<&Missed> = self.missed.iter().collect();
        missed.sort_by_key(|late| Reverse(late.over_budget()));
        missed.truncate(listed);
        missed.sort_by_key(|late| (late.run, late.start_ns));
        let has_runs = self.missed.iter().any(|late| late.run > 0);
        let has_threads = self.missed.windows(2).any(|pair| pair[0].thread != pair[1].thread);
        for late in &missed {
            let mut place = format!("at {}", moment(late.start_ns));
            place.extend(has_runs.then(|| format!(" of run {}", late.run + 1)));
            place.extend(
                late.thread.iter().filter(|_| has_threads).map(|it| format!(" on thread {it}")),
            );
            write_missed(f, self.noun(), late, &place)?;
        }
        if missed.len() < self.missed.len() {
            writeln!(f)?;
            line(f, FAINT, &format!("These are the worst {}; --top shows more.", missed.len()))?;
        }
        if self.missed.len() > 1 {
            self.write_causes(f, listed.max(LISTED))?;
        }
        own_up(f, &self.caveats)
    }
}

impl Why {
    fn noun(&self) -> &'static str {
        if self.sliding.is_some() { "hitch" } else { "frame" }
    }

    fn headline(&self) -> String {
        let (late, frames) = (self.missed.len() as u64, counted(self.frames, "frame"));
        let budget =
            self.budget_ns.map_or("budget".into(), |it| format!("budget of {}", nanos(it)));
        match self.sliding {
            Some(sliding) if late == 0 => format!(
                "No frames were recorded, and no window of {} holds more than {} of pauses.",
                nanos(sliding.window_ns),
                nanos(sliding.threshold_ns)
            ),
            Some(sliding) => format!(
                "No frames were recorded; {} had more than {} of pauses in {}.",
                counted(late, "hitch"),
                nanos(sliding.threshold_ns),
                nanos(sliding.window_ns)
            ),
            None if self.frames == 0 => "That thread ran no frames.".into(),
            None if self.frames_with_budget == 0 => {
                format!("None of {frames} has a budget; give one with --budget.")
            }
            None if late == 0 => format!("None of {frames} missed the {budget}."),
            None => format!("{} of {frames} missed the {budget}.", grouped(late)),
        }
    }

    fn write_causes(&self, f: &mut Formatter<'_>, listed: usize) -> fmt::Result {
        let (plural, over) =
            if self.sliding.is_some() { (">hitches", ">excess") } else { (">frames", ">late by") };
        let mut table = Table::new(&[over, "", plural, ">worst", "cause"]);
        let most = self.causes.first().map_or(1, |cause| cause.over_budget_ns.max(1));
        for cause in self.causes.iter().take(listed) {
            table.row([
                nanos(cause.over_budget_ns),
                chart::bar(cause.over_budget_ns as f64 / most as f64, 12),
                grouped(cause.frames),
                nanos(cause.worst_ns),
                blame(&cause.kind, cause.name.as_deref(), cause.function.as_deref()),
            ]);
        }
        writeln!(f)?;
        line(f, STRONG, "Causes, costliest first:")?;
        table.write(f)
    }
}

fn write_missed(f: &mut Formatter<'_>, noun: &str, late: &Missed, place: &str) -> fmt::Result {
    let cause = &late.cause;
    let blame = blame_for_whole_kind(late);
    writeln!(f)?;
    paint(f, BAD.bold(), &format!("{noun} {}", late.frame))?;
    paint(
        f,
        PLAIN,
        &format!(": {}, of which {} {blame}", nanos(late.duration_ns), nanos(cause.ns)),
    )?;
    line(f, FAINT, &format!("  {place}"))?;
    let is_visible = |ns: i64| ns >= late.duration_ns / 100;
    let shown = late.parts.iter().take(PARTS).take_while(|part| is_visible(part.ns)).count();
    let (shown, rest) = late.parts.split_at(shown);
    let rest = Some(("other".to_owned(), rest.iter().map(|part| part.ns).sum()));
    let parts = shown.iter().map(|part| (named(&part.kind, part.name.as_deref()), part.ns));
    for (name, ns) in parts.chain(rest.filter(|&(_, ns)| ns > 0 && is_visible(ns))) {
        let bar = chart::bar(ns as f64 / late.duration_ns as f64, 20);
        line(f, PLAIN, &format!("  {:>9}  {bar:<20}  {name}", nanos(ns)))?;
    }
    if !cause.stack.is_empty() {
        let mut levels: Vec<&str> =
            cause.stack.iter().take(STACK_LEVELS).map(String::as_str).collect();
        levels.extend((cause.stack.len() > STACK_LEVELS).then_some("..."));
        line(f, FAINT, &format!("  {}", levels.join(" < ")))?;
    }
    if late.spans_gap {
        line(f, DOUBTFUL, "  Events were lost during it.")?;
    }
    Ok(())
}

/// The cause's time is that of its whole kind, so a name that falls short of it must not claim it.
fn blame_for_whole_kind(late: &Missed) -> String {
    let Cause { kind, name, function, ns, .. } = &late.cause;
    let (mut name, mut function) = (name.clone(), function.clone());
    if let Some(leader) = if kind == "guest" { &mut function } else { &mut name } {
        let is_own = |part: &&Part| part.kind == *kind && part.name.as_ref() == Some(leader);
        let own: i64 = late.parts.iter().filter(is_own).map(|part| part.ns).sum();
        if own < ns - ns / 10 {
            *leader += " and others";
        }
    }
    blame(kind, name.as_deref(), function.as_deref())
}

/// `gc (sweep), under spawn_explosion`.
fn blame(kind: &str, name: Option<&str>, function: Option<&str>) -> String {
    match (kind, function) {
        ("guest", Some(function)) => format!("guest code, in {function}"),
        ("guest", None) => "guest code, function unknown".into(),
        (_, Some(function)) => format!("{}, under {function}", named(kind, name)),
        (_, None) => named(kind, name),
    }
}
