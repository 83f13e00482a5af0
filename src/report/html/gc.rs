//! The collector's tables.

use super::table::{Cell, Table, row};
use super::tracks::Tracks;
use super::words::{counted, grouped, known, moment, nanos, percent};
use crate::analysis::gc::{Collections, DutyCycle, Failed, Flow, Gc, Kind, Timing};
use crate::text::Size;
use crate::timeline::gc::Failure;

/// How much time is shown around a moment.
const AROUND: i64 = 200_000_000;

const CONCURRENT: &str = "The program runs meanwhile: none of this time counts as a pause.";
const WORKING: &str = "None of this counts as a pause. Working time is wall time, less the time in \
    which the collector yielded to a pause or to the duty cycle.";
const DUTY_CYCLE: &str = "The duty cycle is a budget for the coming interval, not a measure of the \
    last: CMS may run while the program allocates that share of free eden.";

#[derive(Debug)]
pub(super) struct Section {
    pub facts: Vec<String>,
    pub tables: Vec<Table>,
}

impl Section {
    pub fn of(gc: &Gc, tracks: &Tracks) -> Option<Self> {
        let when = |run: usize, time: i64| {
            let of_run = (gc.runs > 1).then(|| format!("run {}, ", run + 1));
            let text = known(gc.duration_ns, |_| of_run.unwrap_or_default() + &moment(time));
            Cell::link(text, tracks.place(run, time.saturating_sub(AROUND / 2), AROUND))
        };
        let failure = |it: &Failed| row![failure_name(it.kind), when(it.run, it.time_ns)];
        let duty = |same: &[DutyCycle]| {
            row![when(same[0].run, same[0].time_ns), format!("{}%", same[0].percent)]
        };
        let changes = gc.duty_cycle.chunk_by(|a, b| (a.run, a.percent) == (b.run, b.percent));
        let has_work = gc.concurrent.iter().any(|phase| phase.working_ns.is_some());
        let tables = [
            collections(&gc.collections),
            timings("Pause", &gc.pauses),
            Table::new(&["Failure", ">At"], gc.failures.iter().map(failure)),
            timings("Phase of a pause", &gc.phases),
            timings("Concurrent phase", &gc.concurrent)
                .map(|table| table.noting(Some(if has_work { WORKING } else { CONCURRENT }))),
            timings("Stall of one thread", &gc.stalls),
            Table::new(&["From", ">CMS duty cycle"], changes.map(duty))
                .map(|table| table.noting(Some(DUTY_CYCLE))),
        ];
        let tables: Vec<_> = tables.into_iter().flatten().collect();
        (!tables.is_empty()).then(|| Self { facts: facts(gc), tables })
    }
}

fn facts(gc: &Gc) -> Vec<String> {
    let flow = |verb: &str, flow: Option<Flow>| {
        let Flow { bytes, bytes_per_second, is_lower_bound } = flow?;
        let rate = bytes_per_second.map(|rate| format!(" ({}/s)", Size(rate as u64)));
        let bound = if is_lower_bound { "at least " } else { "" };
        Some(format!("{bound}{} {verb}{}", Size(bytes), rate.unwrap_or_default()))
    };
    let heap = gc.heap_after.as_ref();
    let facts = [
        (gc.count > 0).then(|| counted(gc.count, "collection")),
        gc.throughput.map(|share| format!("throughput {}", percent(share))),
        heap.map(|it| format!("heap after GC {} to {}", Size(it.min_bytes), Size(it.max_bytes))),
        flow("allocated", gc.allocation),
        flow("promoted", gc.promotion),
    ];
    facts.into_iter().flatten().collect()
}

fn collections(groups: &[Collections]) -> Option<Table> {
    let row = |group: &Collections| {
        let kind = match group.kind {
            Kind::Young => " (young)",
            Kind::Full => " (full)",
            Kind::Concurrent => " (concurrent)",
            Kind::Other => "",
        };
        let is_said = group.name.to_lowercase().contains(kind.trim_matches([' ', '(', ')']));
        let name = format!("{}{}", group.name, if is_said { "" } else { kind });
        let [paused, longest] = [group.paused_ns, group.max_pause_ns].map(|it| known(it, nanos));
        row![name, &group.cause, grouped(group.count), paused, longest]
    };
    Table::new(&["Collector", "Cause", ">Count", ">Paused", ">Longest"], groups.iter().map(row))
}

fn timings(what: &'static str, timings: &[Timing]) -> Option<Table> {
    let has_work = timings.iter().any(|timing| timing.working_ns.is_some());
    let mut headings = vec![what, ">Count", ">Total", ">Longest"];
    headings.extend(has_work.then_some(">Working"));
    let row = |it: &Timing| {
        let mut row = row![&it.name, grouped(it.count), nanos(it.total_ns), nanos(it.max_ns)];
        row.extend(has_work.then(|| known(it.working_ns, nanos).into()));
        row
    };
    Table::new(&headings, timings.iter().map(row))
}

fn failure_name(failure: Failure) -> &'static str {
    match failure {
        Failure::ConcurrentModeFailure => "concurrent mode failure",
        Failure::PromotionFailed => "promotion failure",
        Failure::EvacuationFailed => "evacuation failure",
    }
}
