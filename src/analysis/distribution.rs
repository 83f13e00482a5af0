//! Exact percentiles of durations.

use crate::timeline::Steps;
use serde::Serialize;
use std::sync::Arc;

/// Some durations, in order. Serialises as its [`Spread`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(into = "Spread")]
pub struct Distribution {
    /// Each distinct duration, with the number of those that are no longer.
    ranks: Arc<Vec<(i64, u64)>>,
}

/// The usual percentiles of a [`Distribution`]. They are zero if it is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs, reason = "the names say it all")]
#[non_exhaustive]
pub struct Spread {
    pub p50_ns: i64,
    pub p90_ns: i64,
    pub p99_ns: i64,
    pub p999_ns: i64,
}

impl From<Distribution> for Spread {
    fn from(distribution: Distribution) -> Self {
        distribution.spread()
    }
}

impl Distribution {
    /// How many durations there are.
    pub fn count(&self) -> u64 {
        self.ranks.last().map_or(0, |&(_, rank)| rank)
    }

    /// The longest, or zero.
    pub fn max(&self) -> i64 {
        self.ranks.last().map_or(0, |&(nanos, _)| nanos)
    }

    /// The shortest duration that at least this percentage do not exceed (the nearest rank).
    pub fn percentile(&self, percent: f64) -> i64 {
        // In whole millionths, because 99.9 % of 1000 must be 999 and not a hair more.
        let millionths = (percent * 10_000.0).round() as u128;
        self.at_rank((u128::from(self.count()) * millionths).div_ceil(1_000_000) as u64)
    }

    /// The duration at this place, counting from 1 for the shortest.
    pub(crate) fn at_rank(&self, rank: u64) -> i64 {
        let index = self.ranks.partition_point(|&(_, reached)| reached < rank);
        self.ranks.get(index).map_or(self.max(), |&(nanos, _)| nanos)
    }

    /// The usual percentiles.
    pub fn spread(&self) -> Spread {
        let [p50_ns, p90_ns, p99_ns, p999_ns] =
            [50.0, 90.0, 99.0, 99.9].map(|p| self.percentile(p));
        Spread { p50_ns, p90_ns, p99_ns, p999_ns }
    }

    /// Each distinct duration with its count, shortest first.
    pub fn counts(&self) -> impl Iterator<Item = (i64, u64)> {
        let below = std::iter::once(0).chain(self.ranks.iter().map(|&(_, rank)| rank));
        self.ranks.iter().zip(below).map(|(&(nanos, rank), below)| (nanos, rank - below))
    }

    /// All the durations of several distributions.
    pub fn merge<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        match parts.into_iter().collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            ref parts => Self::from_counts(parts.iter().flat_map(|part| part.counts()).collect()),
        }
    }

    fn from_counts(mut ranks: Vec<(i64, u64)>) -> Self {
        ranks.sort_unstable_by_key(|&(nanos, _)| nanos);
        let mut reached = 0u64;
        for (_, count) in &mut ranks {
            reached = reached.saturating_add(*count);
            *count = reached;
        }
        ranks.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 = next.1;
            }
            same
        });
        Self { ranks: Arc::new(ranks) }
    }
}

impl FromIterator<i64> for Distribution {
    fn from_iter<I: IntoIterator<Item = i64>>(durations: I) -> Self {
        Counter { singles: durations.into_iter().collect(), repeated: Vec::new() }.finish()
    }
}

/// Collects a [`Distribution`].
#[derive(Clone, Debug, Default)]
pub(super) struct Counter {
    singles: Vec<i64>,
    repeated: Vec<(i64, u64)>,
}

impl Counter {
    #[inline]
    pub fn add(&mut self, nanos: i64) {
        self.singles.push(nanos);
    }

    /// Adds a burst's longest step, and its other steps at their mean.
    pub fn add_steps(&mut self, steps: Steps) {
        self.add(steps.longest);
        self.repeated.extend(steps.others());
    }

    pub fn finish(self) -> Distribution {
        let Self { mut singles, repeated: mut counts } = self;
        singles.sort_unstable();
        counts.extend(singles.chunk_by(i64::eq).map(|same| (same[0], same.len() as u64)));
        drop(singles);
        Distribution::from_counts(counts)
    }
}
