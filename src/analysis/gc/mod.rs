//! What the collector did and what it cost, from a log or a recording alike.

mod heap;

pub(crate) use heap::outline;
pub use heap::{Flow, HeapAfter};

use super::mmu::obstacle;
use super::{Caveats, Error, Selection, View};
use crate::timeline::gc::{Failure, GcRun, GcTimeline, Origin};
use crate::timeline::{Gap, KindId, NoticeCode, Run, Span, Steps, Timeline};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The collector's work, added up over all runs. `None` means that the source cannot tell.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gc {
    /// The number of runs.
    pub runs: usize,
    /// The number of collections. A concurrent cycle is one, however many pauses it has.
    pub count: u64,
    /// The time that was recorded.
    pub duration_ns: Option<i64>,
    /// The length of the union of the GC pauses. Concurrent work is no part of it.
    pub paused_ns: Option<i64>,
    /// The longest GC pause.
    pub max_pause_ns: Option<i64>,
    /// The share of the time outside GC pauses.
    pub throughput: Option<f64>,
    /// The collections by collector and cause, the most paused time first.
    pub collections: Vec<Collections>,
    /// The GC pauses by name.
    pub pauses: Vec<Timing>,
    /// The phases within pauses, by name. A phase's time includes that of the phases within it.
    pub phases: Vec<Timing>,
    /// The concurrent phases by name, with their elapsed times. They may nest, too.
    pub concurrent: Vec<Timing>,
    /// The times that single threads waited for a concurrent collector.
    pub stalls: Vec<Timing>,
    /// What collections left in the heap.
    pub heap_after: Option<HeapAfter>,
    /// How much the heap grew between collections.
    pub allocation: Option<Flow>,
    /// How much the old generation grew in young collections.
    pub promotion: Option<Flow>,
    /// The collections that ran out of room, in order.
    pub failures: Vec<Failed>,
    /// Each duty cycle that incremental CMS set, in order.
    pub duty_cycle: Vec<DutyCycle>,
    /// What limits these figures.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// What a collection covers, and whether the program runs meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// One pause for the young generation. In G1 it may take in some old regions.
    Young,
    /// One pause for the whole heap.
    Full,
    /// A cycle of short pauses and concurrent phases.
    Concurrent,
    /// A collector that is not HotSpot's or OpenJ9's.
    Other,
}

impl Kind {
    fn of(collector: &str) -> Self {
        match collector {
            "Young" | "DefNew" | "ParNew" | "ParallelScavenge" | "G1New" | "Scavenge"
            | "Partial GC" => Self::Young,
            "Full" | "SerialOld" | "ParallelOld" | "G1Full" | "Global GC" => Self::Full,
            "Concurrent" | "ConcurrentMarkSweep" | "G1Old" | "Global Mark Step" => Self::Concurrent,
            _ if frees_concurrently(collector) => Self::Concurrent,
            _ => Self::Other,
        }
    }
}

/// Whether all of this collector's freeing happens while the program allocates.
fn frees_concurrently(collector: &str) -> bool {
    matches!(collector, "Shenandoah" | "Z" | "ZGC Minor" | "ZGC Major")
}

/// The collections of one collector for one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Collections {
    /// Their kind.
    pub kind: Kind,
    /// The collector.
    pub name: String,
    /// The cause; empty if the source gives none.
    pub cause: String,
    /// How many there were.
    pub count: u64,
    /// The sum of their pauses.
    pub paused_ns: Option<i64>,
    /// The longest of those.
    pub max_pause_ns: Option<i64>,
}

/// The pauses, phases or stalls of one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Timing {
    /// The name.
    pub name: String,
    /// How many there were.
    pub count: u64,
    /// Their sum.
    pub total_ns: i64,
    /// The longest.
    pub max_ns: i64,
    /// For a concurrent phase of CMS, the part of the sum in which the collector did not yield.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub working_ns: Option<i64>,
}

/// A collection that ran out of room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failed {
    /// The run's place in the timeline.
    pub run: usize,
    /// When, since the run's start.
    pub time_ns: i64,
    /// How.
    pub kind: Failure,
}

/// The budget that incremental CMS set for the time up to its next young collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DutyCycle {
    /// The run's place in the timeline.
    pub run: usize,
    /// When it took effect, since the run's start.
    pub time_ns: i64,
    /// The share of free eden during whose allocation CMS may run.
    pub percent: u64,
}

impl Gc {
    /// Analyses the collections of a timeline.
    pub fn of(GcTimeline { timeline, runs }: &GcTimeline) -> Result<Self, Error> {
        let (duration_ns, paused_ns, throughput) = paused_time(timeline)?;
        let count = runs.iter().map(|run| run.collections.len() as u64).sum();
        let pauses = timings(timeline, |run| &run.pauses);
        let is_told = |run: &Run| run.notice(NoticeCode::PausesUnknown).is_none();
        // A collection stops the program at least once, so with no pauses they went unrecorded.
        let are_known = !pauses.is_empty() || count == 0 && timeline.runs.iter().all(is_told);
        let longest = pauses.iter().map(|pause| pause.max_ns).max().unwrap_or(0);
        let mut concurrent = timings(timeline, |run| &run.concurrent);
        let work = durations(runs, |run| &run.work);
        let work: BTreeMap<_, _> =
            work.into_iter().map(|work| (work.name, work.total_ns)).collect();
        concurrent.iter_mut().for_each(|phase| phase.working_ns = work.get(&phase.name).copied());
        let numbered = || runs.iter().enumerate();
        let failures = numbered().flat_map(|(run, it)| {
            it.failures.iter().map(move |&(time_ns, kind)| Failed { run, time_ns, kind })
        });
        let duty_cycle = numbered().flat_map(|(run, it)| {
            it.duty_cycles.iter().map(move |&(time_ns, percent)| DutyCycle {
                run,
                time_ns,
                percent,
            })
        });
        Ok(Self {
            runs: runs.len(),
            count,
            duration_ns,
            paused_ns: are_known.then_some(paused_ns),
            max_pause_ns: are_known.then_some(longest),
            throughput: throughput.filter(|_| are_known),
            collections: group(runs, are_known),
            pauses,
            phases: timings(timeline, |run| &run.phases),
            concurrent,
            stalls: durations(runs, |run| &run.stalls),
            heap_after: HeapAfter::of(timeline, runs),
            allocation: Flow::of(timeline, runs, heap::allocated),
            promotion: Flow::of(timeline, runs, heap::promoted),
            failures: failures.collect(),
            duty_cycle: duty_cycle.collect(),
            caveats: Caveats::of(timeline, Gap::PAUSES),
        })
    }
}

/// The length of the runs that have times, the time paused for GC in all, and the throughput.
///
/// Where collections stop single threads, each run counts its worst.
fn paused_time(timeline: &Timeline) -> Result<(Option<i64>, i64, Option<f64>), Error> {
    let only_gc = Selection { kinds: vec!["gc".into()], thread: None };
    let (mut duration, mut paused) = (None, 0_i64);
    let (mut told_duration, mut told_paused) = (0.0, 0.0);
    for run in timeline.runs.iter().filter(|run| !run.is_companion) {
        let views = View::all(&timeline.symbols, run, &only_gc)?;
        let worst = views.iter().map(|view| view.paused().total()).max().unwrap_or(0);
        paused = paused.saturating_add(worst);
        if run.notice(NoticeCode::Untimed).is_none() {
            duration = Some(run.duration.saturating_add(duration.unwrap_or(0)));
        }
        if obstacle(run).is_none() {
            told_duration += run.duration as f64;
            told_paused += worst as f64;
        }
    }
    let throughput = (told_duration > 0.0).then(|| 1.0 - told_paused / told_duration);
    Ok((duration, paused, throughput))
}

fn group(runs: &[GcRun], pauses_are_known: bool) -> Vec<Collections> {
    let of_run = |run: &'_ GcRun| {
        let mut sums = vec![Sum::default(); run.origins.len()];
        for collection in &run.collections {
            sums[collection.origin as usize].add(Sum {
                count: 1,
                total: collection.paused,
                longest: collection.longest,
            });
        }
        sums
    };
    let groups = merged(runs.iter().flat_map(|run| run.origins.iter().zip(of_run(run))));
    let row = |(origin, sum): (&Origin, Sum)| Collections {
        kind: Kind::of(&origin.collector),
        name: origin.collector.clone(),
        cause: origin.cause.clone(),
        count: sum.count,
        paused_ns: pauses_are_known.then_some(sum.total),
        max_pause_ns: pauses_are_known.then_some(sum.longest),
    };
    groups.into_iter().map(row).collect()
}

/// The spans of kind `gc` in one of each run's lists, by name.
fn timings(Timeline { runs, symbols, .. }: &Timeline, list: fn(&Run) -> &Vec<Span>) -> Vec<Timing> {
    let mut sums = vec![Sum::default(); symbols.labels().len()];
    for run in runs {
        for span in list(run) {
            let Steps { count, paused, longest } = run.steps(span);
            sums[span.label.index()].add(Sum { count, total: paused, longest });
        }
    }
    let labels = symbols.labels().map(|label| &symbols[label]).zip(sums);
    let of_gc = labels.filter(|(label, sum)| label.kind == KindId::GC && sum.count > 0);
    tally(of_gc.map(|(label, sum)| (&*label.name, sum)))
}

/// Named durations in one of each run's lists, by name.
fn durations(runs: &[GcRun], list: impl Fn(&GcRun) -> &Vec<(Arc<str>, i64)>) -> Vec<Timing> {
    let all = runs.iter().flat_map(list);
    tally(all.map(|(name, nanos)| (&**name, Sum { count: 1, total: *nanos, longest: *nanos })))
}

fn tally<'a>(sums: impl Iterator<Item = (&'a str, Sum)>) -> Vec<Timing> {
    let row = |(name, Sum { count, total, longest }): (&str, Sum)| Timing {
        name: name.into(),
        count,
        total_ns: total,
        max_ns: longest,
        working_ns: None,
    };
    merged(sums).into_iter().map(row).collect()
}

#[derive(Clone, Copy, Default)]
struct Sum {
    count: u64,
    total: i64,
    longest: i64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.total = self.total.saturating_add(other.total);
        self.longest = self.longest.max(other.longest);
    }
}

/// One sum for each key, the largest first.
fn merged<K: Ord>(sums: impl Iterator<Item = (K, Sum)>) -> Vec<(K, Sum)> {
    let mut merged = BTreeMap::<K, Sum>::new();
    sums.for_each(|(key, sum)| merged.entry(key).or_default().add(sum));
    let mut merged = Vec::from_iter(merged);
    merged.sort_by_key(|(_, sum)| Reverse((sum.total, sum.count)));
    merged
}
