//! What the sizes before and after collections say about the program.

use super::{Kind, frees_concurrently};
use crate::analysis::RunPauses;
use crate::timeline::gc::{GcRun, Occupancy};
use crate::timeline::{NoticeCode, Timeline};
use crate::window::scale;
use foldhash::HashMap;
use serde::Serialize;

/// The bytes in use after collections.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HeapAfter {
    /// After the first.
    pub first_bytes: u64,
    /// After the last.
    pub last_bytes: u64,
    /// The least, which is the nearest to the live data.
    pub min_bytes: u64,
    /// The most.
    pub max_bytes: u64,
    /// For a single run with times, the size in each of 64 parts of it.
    #[serde(skip)]
    pub(crate) outline: Vec<u64>,
}

impl HeapAfter {
    pub(super) fn of(timeline: &Timeline, runs: &[GcRun]) -> Option<Self> {
        let points = || runs.iter().flat_map(|run| &run.heap).filter(|size| size.is_after);
        let sizes = || points().map(|size| size.used);
        let outline = match &timeline.runs[..] {
            [run] if run.notice(NoticeCode::Untimed).is_none() => {
                outline(points().map(|size| (size.time, size.used)), run.duration)
            }
            _ => Vec::new(),
        };
        let (first_bytes, last_bytes) = (sizes().next()?, sizes().next_back()?);
        Some(Self {
            first_bytes,
            last_bytes,
            min_bytes: sizes().min()?,
            max_bytes: sizes().max()?,
            outline,
        })
    }
}

/// The highest value set in each slice of a run. A slice without one keeps the value before it.
pub(crate) fn outline(points: impl Iterator<Item = (i64, u64)>, duration: i64) -> Vec<u64> {
    let (mut points, mut last) = (points.peekable(), 0);
    let slice = |number| {
        let (end, mut highest) = (scale(duration, number, RunPauses::SLICES), None);
        while let Some((_, value)) = points.next_if(|(time, _)| *time <= end) {
            (last, highest) = (value, highest.max(Some(value)));
        }
        highest.unwrap_or(last)
    };
    (1..=RunPauses::SLICES).map(slice).collect()
}

/// Bytes that were allocated or promoted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Flow {
    /// How many, from the first collection to the last.
    pub bytes: u64,
    /// Their rate over that time, if the source has times.
    pub bytes_per_second: Option<f64>,
    /// More may have gone unseen, freed by a concurrent collector as fast as it came.
    pub is_lower_bound: bool,
}

impl Flow {
    pub(super) fn of(
        timeline: &Timeline,
        runs: &[GcRun],
        bytes_of: fn(&GcRun) -> Option<u64>,
    ) -> Option<Self> {
        let (mut all, mut timed, mut nanos) = (None, 0.0, 0.0);
        for (run, gc) in timeline.runs.iter().zip(runs) {
            let (Some(bytes), [first, .., last]) = (bytes_of(gc), &gc.heap[..]) else { continue };
            all = Some(bytes.saturating_add(all.unwrap_or(0)));
            if run.notice(NoticeCode::Untimed).is_none() {
                (timed, nanos) = (timed + bytes as f64, nanos + (last.time - first.time) as f64);
            }
        }
        let bytes_per_second = (nanos > 0.0).then(|| timed * 1e9 / nanos);
        let is_lower_bound = runs.iter().any(is_concurrent);
        // "At least nothing" tells nothing.
        let bytes = all.filter(|bytes| *bytes > 0 || !is_lower_bound)?;
        Some(Self { bytes, bytes_per_second, is_lower_bound })
    }
}

fn is_concurrent(run: &GcRun) -> bool {
    run.origins.iter().any(|origin| frees_concurrently(&origin.collector))
}

fn is_pair(before: &Occupancy, after: &Occupancy) -> bool {
    before.id == after.id && !before.is_after && after.is_after
}

/// All growth of the heap, but for what a pause adds by copying.
pub(super) fn allocated(run: &GcRun) -> Option<u64> {
    let is_concurrent = is_concurrent(run);
    let steps = run.heap.array_windows().filter(|[from, to]| is_concurrent || !is_pair(from, to));
    steps.map(|[from, to]| to.used.saturating_sub(from.used)).reduce(u64::saturating_add)
}

/// What the young collections after the first moved out of the young generation and kept.
///
/// The first is left out, as it is for allocation: its objects came before the time measured.
pub(super) fn promoted(run: &GcRun) -> Option<u64> {
    let first = run.heap.iter().find(|size| size.is_after)?.time;
    if !run.promotions.is_empty() {
        let later = run.promotions.iter().filter(|(time, _)| *time > first);
        return later.map(|(_, bytes)| *bytes).reduce(u64::saturating_add);
    }
    let growths = |sizes: &[Occupancy]| -> HashMap<u32, i128> {
        let pairs = sizes.array_windows().filter(|[from, to]| is_pair(from, to));
        pairs.map(|[from, to]| (to.id, i128::from(to.used) - i128::from(from.used))).collect()
    };
    let young = Some(growths(&run.young)).filter(|young| !young.is_empty())?;
    let heap = growths(&run.heap);
    let later = run.collections.iter().filter(|it| {
        it.start > first && Kind::of(&run.origins[it.origin as usize].collector) == Kind::Young
    });
    let moved = later.filter_map(|it| Some(heap.get(&it.id)? - young.get(&it.id)?));
    moved.map(|bytes| bytes.clamp(0, u64::MAX.into()) as u64).reduce(u64::saturating_add)
}
