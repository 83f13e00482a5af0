//! Collections, and what recordings say about them beyond their pauses.
//!
//! These events have no roles. They are known by their names, which are the JDK's where it has one.

use super::order::settle;
use super::{Load, Timeline};
use crate::read::{Chunk, Error, Event, FieldHandle, Reader};
use crate::schema::metadata::Type;
use foldhash::HashMap;
use serde::Serialize;
use std::sync::Arc;

/// A timeline, with the collections of each of its runs.
#[derive(Clone, Debug, Default)]
pub struct GcTimeline {
    /// Pauses, their phases and concurrent work, at the least.
    pub timeline: Timeline,
    /// One for each of the timeline's runs, in the same order.
    pub(crate) runs: Vec<GcRun>,
}

/// The collector's side of one run. Times are nanoseconds since the run's start, in order.
#[derive(Clone, Debug, Default)]
pub(crate) struct GcRun {
    /// Whole collections.
    pub collections: Vec<Collection>,
    /// The collectors and causes that collections point to. One may be listed more than once.
    pub origins: Vec<Origin>,
    /// The heap before and after each collection.
    pub heap: Vec<Occupancy>,
    /// The young generation before and after each, for the collectors that record it.
    pub young: Vec<Occupancy>,
    /// The bytes that young collections promoted, where a log gives them.
    pub promotions: Vec<(i64, u64)>,
    /// The times at which a collection ran out of room.
    pub failures: Vec<(i64, Failure)>,
    /// The duty cycles that incremental CMS set, in percent.
    pub duty_cycles: Vec<(i64, u64)>,
    /// The working time of each concurrent phase of CMS.
    pub work: Vec<(Arc<str>, i64)>,
    /// How long single threads waited for a concurrent collector.
    pub stalls: Vec<(Arc<str>, i64)>,
}

/// Who collected, and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Origin {
    /// The collector, such as `G1New`.
    pub collector: String,
    /// The cause; empty if the source gives none.
    pub cause: String,
}

/// One collection.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Collection {
    /// When it began.
    pub start: i64,
    /// Its identifier.
    pub id: u32,
    /// Its place in [`GcRun::origins`].
    pub origin: u32,
    /// The sum of its pauses.
    pub paused: i64,
    /// The longest of them.
    pub longest: i64,
}

/// The bytes in use before or after a collection.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occupancy {
    /// The moment.
    pub time: i64,
    /// The collection.
    pub id: u32,
    /// Whether the collection is over.
    pub is_after: bool,
    /// The bytes.
    pub used: u64,
}

/// A way in which a collection runs out of room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Failure {
    /// The old generation filled before CMS was done.
    ConcurrentModeFailure,
    /// The old generation had no room for a young collection's survivors.
    PromotionFailed,
    /// G1 had no free region to copy to.
    EvacuationFailed,
}

impl GcTimeline {
    /// Loads all that a reader has left: what `load` asks for, and what concerns the collector.
    pub fn read(reader: &mut Reader, load: &Load) -> Result<Self, Error> {
        let load = Load { phases: true, concurrent: true, ..load.clone() };
        let mut runs = HashMap::<_, GcRun>::default();
        let timeline = Timeline::read_with(
            reader,
            &load,
            |chunk| (chunk.run().to_string(), GcRun::of(chunk)),
            |(id, part)| runs.entry(id).or_default().append(part),
        )?;
        let runs = timeline
            .runs
            .iter()
            .map(|run| runs.remove(&run.id).unwrap_or_default().starting_at(run.start_unix_ns));
        Ok(Self { runs: runs.collect(), timeline })
    }
}

/// What the events of one type tell, and the fields that tell it.
#[derive(Clone, Copy)]
enum Meaning {
    Collection([Option<FieldHandle>; 5]),
    Heap([Option<FieldHandle>; 3]),
    G1Young,
    ParallelYoung,
    Promotion(Option<FieldHandle>),
    Failure(Failure),
    DutyCycle,
    Work,
    Stall,
}

impl Meaning {
    fn of(ty: &Type) -> Option<Self> {
        let field = |name| FieldHandle::new(ty, name);
        Some(match ty.name.as_str() {
            "jdk.GarbageCollection" => Self::Collection(
                ["gcId", "name", "cause", "sumOfPauses", "longestPause"].map(field),
            ),
            "jdk.GCHeapSummary" => Self::Heap(["gcId", "when", "heapUsed"].map(field)),
            "jdk.G1HeapSummary" => Self::G1Young,
            "jdk.PSHeapSummary" => Self::ParallelYoung,
            "vmrec.GCPromotion" => Self::Promotion(field("promoted")),
            "jdk.ConcurrentModeFailure" => Self::Failure(Failure::ConcurrentModeFailure),
            "jdk.PromotionFailed" => Self::Failure(Failure::PromotionFailed),
            "jdk.EvacuationFailed" => Self::Failure(Failure::EvacuationFailed),
            "vmrec.GCDutyCycle" => Self::DutyCycle,
            "vmrec.GCConcurrentWork" => Self::Work,
            "vmrec.GCStall" | "jdk.ZAllocationStall" => Self::Stall,
            _ => return None,
        })
    }
}

impl GcRun {
    /// A chunk's part of a run. Its times are still Unix times.
    fn of(chunk: &Chunk) -> Self {
        let meanings: Vec<_> = chunk.metadata().types.iter().map(Meaning::of).collect();
        let (mut run, mut origins) = (Self::default(), HashMap::default());
        let mut failed = foldhash::HashSet::default();
        for event in chunk.events_of(|ty| Meaning::of(ty).is_some()) {
            let Some(meaning) = meanings[event.type_index()] else { continue };
            let (time, number) = (event.start_ns(), |name| event.get(name).as_u64().unwrap_or(0));
            let name =
                || Arc::from(event.get("name").as_name().unwrap_or("Allocation Stall".into()));
            match meaning {
                Meaning::Collection([id, name, cause, paused, longest]) => {
                    let texts =
                        [name, cause].map(|field| event.at(field).as_name().unwrap_or_default());
                    let origin = *origins.entry(texts).or_insert_with_key(|texts| {
                        let [collector, cause] = texts.clone().map(String::from);
                        run.origins.push(Origin { collector, cause });
                        run.origins.len() as u32 - 1
                    });
                    let [paused, longest] = [paused, longest]
                        .map(|field| event.at(field).as_duration_ns().unwrap_or(0).max(0));
                    let id = event.at(id).as_u64().unwrap_or(0) as u32;
                    run.collections.push(Collection { start: time, id, origin, paused, longest });
                }
                Meaning::Heap([id, when, used]) => run.heap.extend(
                    event.at(used).as_u64().map(|used| occupancy(&event, [id, when], used)),
                ),
                Meaning::G1Young | Meaning::ParallelYoung => {
                    let space = |name| event.get(name).get("used").as_u64().unwrap_or(0);
                    let parts = [
                        number("edenUsedSize"),
                        number("survivorUsedSize"),
                        space("edenSpace"),
                        space("fromSpace"),
                    ];
                    let fields = ["gcId", "when"].map(|name| FieldHandle::new(event.ty(), name));
                    run.young.push(occupancy(
                        &event,
                        fields,
                        parts.into_iter().fold(0, u64::saturating_add),
                    ));
                }
                Meaning::Promotion(bytes) => {
                    run.promotions.push((time, event.at(bytes).as_u64().unwrap_or(0)))
                }
                // HotSpot records one for each of the collector's threads.
                Meaning::Failure(failure) if !failed.insert((failure as u8, number("gcId"))) => {}
                Meaning::Failure(failure) => run.failures.push((time, failure)),
                Meaning::DutyCycle => run.duty_cycles.push((time, number("percent"))),
                Meaning::Work => {
                    run.work.push((name(), event.get("workingTime").as_duration_ns().unwrap_or(0)))
                }
                Meaning::Stall => run.stalls.push((name(), event.duration_ns())),
            }
        }
        run
    }

    fn append(&mut self, part: Self) {
        let known = self.origins.len() as u32;
        let collections = part.collections.into_iter();
        self.collections
            .extend(collections.map(|it| Collection { origin: known + it.origin, ..it }));
        self.origins.extend(part.origins);
        self.heap.extend(part.heap);
        self.young.extend(part.young);
        self.promotions.extend(part.promotions);
        self.failures.extend(part.failures);
        self.duty_cycles.extend(part.duty_cycles);
        self.work.extend(part.work);
        self.stalls.extend(part.stalls);
    }

    fn starting_at(mut self, start_unix_ns: i64) -> Self {
        let shift = |time: &mut i64| *time = time.saturating_sub(start_unix_ns).max(0);
        settle(&mut self.collections, |it| shift(&mut it.start), |it| it.start);
        for sizes in [&mut self.heap, &mut self.young] {
            settle(sizes, |it| shift(&mut it.time), |it| it.time);
        }
        for numbers in [&mut self.promotions, &mut self.duty_cycles] {
            settle(numbers, |it| shift(&mut it.0), |it| it.0);
        }
        settle(&mut self.failures, |it| shift(&mut it.0), |it| it.0);
        self
    }
}

fn occupancy(event: &Event<'_>, [id, when]: [Option<FieldHandle>; 2], used: u64) -> Occupancy {
    let is_after = event.at(when).as_name().is_some_and(|when| when.starts_with("After"));
    Occupancy {
        time: event.start_ns(),
        id: event.at(id).as_u64().unwrap_or(0) as u32,
        is_after,
        used,
    }
}
