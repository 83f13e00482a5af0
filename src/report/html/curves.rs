//! The small charts: the pause histogram, the MMU curve and percentile curves.

use super::tracks::{Place, Tracks};
use crate::analysis::{Distribution, Mmu, MmuWindow};
use serde::Serialize;

/// The histogram's edges within a decade, in tenths. They are about evenly spaced on a log scale.
const EDGES: [i64; 5] = [10, 16, 25, 40, 63];

/// The pauses from one length up to, but without, another.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub(super) struct Bucket {
    from: i64,
    to: i64,
    count: u64,
}

/// The buckets that hold anything. The first also takes all that is shorter than its start.
pub(super) fn histogram(lengths: &Distribution) -> Vec<Bucket> {
    let decades = (0..=17).flat_map(|power| EDGES.map(|edge| edge * 10i64.pow(power)));
    let edges: Vec<_> = decades.chain([i64::MAX]).collect();
    let mut buckets: Vec<Bucket> = Vec::new();
    for (nanos, count) in lengths.counts() {
        let at = edges.partition_point(|&edge| edge <= nanos).clamp(1, edges.len() - 1);
        match buckets.last_mut() {
            Some(last) if last.to == edges[at] => last.count += count,
            _ => buckets.push(Bucket { from: edges[at - 1], to: edges[at], count }),
        }
    }
    buckets
}

/// A point of the MMU curve.
#[derive(Debug, Serialize)]
pub(super) struct Utilisation {
    window: i64,
    mmu: f64,
    place: Option<Place>,
}

pub(super) fn utilisation(mmu: &Mmu, tracks: &Tracks) -> Vec<Utilisation> {
    let point = |&MmuWindow { window_ns, mmu, worst_start_ns, run, .. }: &MmuWindow| Utilisation {
        window: window_ns,
        mmu,
        place: tracks.place(run, worst_start_ns, window_ns),
    };
    mmu.windows.iter().map(point).collect()
}

/// The duration that only one in N exceeds, with that N, from the median to the longest.
pub(super) fn tail(durations: &Distribution) -> Vec<(f64, i64)> {
    let count = durations.count();
    let one_in = (0..).map(|step| 2.0 * 10f64.powf(f64::from(step) / 20.0));
    let point = |n: f64| (n, durations.at_rank(count - (count as f64 / n) as u64));
    let longest = (count > 0).then(|| (count.max(2) as f64, durations.max()));
    one_in.take_while(|&n| n < count as f64).map(point).chain(longest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_has_a_bucket() {
        let lengths = [0, 15, 1_000_000, 1_599_999, 1_600_000, i64::MAX];
        let buckets = histogram(&lengths.into_iter().collect());
        let found: Vec<_> = buckets.iter().map(|bucket| (bucket.from, bucket.count)).collect();
        assert_eq!(found, [(10, 2), (1_000_000, 2), (1_600_000, 1), (63 * 10i64.pow(17), 1)]);
    }

    #[test]
    fn the_tail_runs_from_the_median_to_the_longest() {
        let curve = tail(&(1..=1000).collect());
        assert_eq!([curve[0], curve[20]], [(2.0, 500), (20.0, 950)]);
        assert_eq!(curve.last(), Some(&(1000.0, 1000)));
    }
}
