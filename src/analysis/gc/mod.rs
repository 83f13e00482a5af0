//! What the collector did and what it cost, from a log or a recording alike.

mod heap;

pub(crate) use heap::outline;
pub use heap::{Flow, HeapAfter};

use super::{Caveats, Error, Pauses, Selection, Sliding};
use crate::timeline::gc::{Failure, GcRun, GcTimeline};
use crate::timeline::{Gap, KindId, Run, Span, Timeline};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The collector's work, added up over all runs. `None` means that the source cannot tell.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
        let only_gc = Selection { kinds: vec!["gc".into()], thread: None };
        let mut totals = Pauses::of(timeline, &only_gc, Sliding::default())?.totals;
        let count = runs.iter().map(|run| run.collections.len() as u64).sum();
        // A collection stops the program at least once, so these pauses went unrecorded.
        if count > 0 && totals.count == Some(0) {
            (totals.total_ns, totals.max_ns) = (None, None);
        }
        let mut concurrent = timings(timeline, |run| &run.concurrent);
        let work = tally(
            runs.iter().flat_map(|run| &run.work).map(|(name, nanos)| (&**name, 1, *nanos, 0)),
        );
        let work: BTreeMap<_, _> =
            work.into_iter().map(|work| (work.name, work.total_ns)).collect();
        concurrent.iter_mut().for_each(|phase| phase.working_ns = work.get(&phase.name).copied());
        let stalls = runs.iter().flat_map(|run| &run.stalls);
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
            duration_ns: totals.duration_ns,
            paused_ns: totals.total_ns,
            max_pause_ns: totals.max_ns,
            throughput: totals.paused_share().map(|share| (1.0 - share).max(0.0)),
            collections: group(runs, totals.total_ns.is_some()),
            pauses: timings(timeline, |run| &run.pauses),
            phases: timings(timeline, |run| &run.phases),
            concurrent,
            stalls: tally(stalls.map(|(name, nanos)| (&**name, 1, *nanos, *nanos))),
            heap_after: HeapAfter::of(timeline, runs),
            allocation: Flow::of(timeline, runs, heap::allocated),
            promotion: Flow::of(timeline, runs, heap::promoted),
            failures: failures.collect(),
            duty_cycle: duty_cycle.collect(),
            caveats: Caveats::of(timeline, Gap::PAUSES),
        })
    }
}

fn group(runs: &[GcRun], pauses_are_known: bool) -> Vec<Collections> {
    let mut groups = BTreeMap::<_, (u64, i64, i64)>::new();
    for collection in runs.iter().flat_map(|run| &run.collections) {
        let (count, paused, longest) = groups.entry(&*collection.origin).or_default();
        *count += 1;
        *paused = paused.saturating_add(collection.paused);
        *longest = collection.longest.max(*longest);
    }
    let mut groups =
        Vec::from_iter(groups.into_iter().map(|((name, cause), (count, paused, longest))| {
            Collections {
                kind: Kind::of(name),
                name: name.clone(),
                cause: cause.clone(),
                count,
                paused_ns: pauses_are_known.then_some(paused),
                max_pause_ns: pauses_are_known.then_some(longest),
            }
        }));
    groups.sort_by_key(|group| Reverse((group.paused_ns, group.count)));
    groups
}

/// The spans of kind `gc` in one of each run's lists, by name.
fn timings(timeline: &Timeline, list: fn(&Run) -> &Vec<Span>) -> Vec<Timing> {
    let spans = timeline
        .runs
        .iter()
        .flat_map(|run| list(run).iter().map(move |span| (span, run.steps(span))));
    tally(spans.filter_map(|(span, steps)| {
        let label = &timeline.symbols[span.label];
        (label.kind == KindId::GC).then_some((
            &*label.name,
            steps.count,
            steps.paused,
            steps.longest,
        ))
    }))
}

/// Adds up names with their counts, sums and maxima. The largest sum comes first.
fn tally<'a>(items: impl Iterator<Item = (&'a str, u64, i64, i64)>) -> Vec<Timing> {
    let mut timings = BTreeMap::new();
    for (name, count, total, longest) in items {
        let timing = timings
            .entry(name)
            .or_insert_with(|| Timing { name: name.into(), ..Timing::default() });
        timing.count = timing.count.saturating_add(count);
        timing.total_ns = timing.total_ns.saturating_add(total);
        timing.max_ns = timing.max_ns.max(longest);
    }
    let mut timings: Vec<_> = timings.into_values().collect();
    timings.sort_by_key(|timing| Reverse(timing.total_ns));
    timings
}
