//! Exact percentiles of durations.

use crate::timeline::Steps;
use foldhash::HashMap;
use serde::Serialize;

/// Some durations, in order. Serialises as its [`Spread`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(into = "Spread")]
pub struct Distribution {
    /// Each distinct duration, with the number of those that are no longer.
    ranks: Vec<(i64, u64)>,
}

/// The usual percentiles of a [`Distribution`]. They are zero if it is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs, reason = "the names say it all")]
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
    pub fn at_rank(&self, rank: u64) -> i64 {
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
        Self::from_counts(parts.into_iter().flat_map(Self::counts).collect())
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
        Self { ranks }
    }
}

impl FromIterator<i64> for Distribution {
    fn from_iter<I: IntoIterator<Item = i64>>(durations: I) -> Self {
        let mut counter = Counter::default();
        durations.into_iter().for_each(|nanos| counter.add(nanos, 1));
        counter.finish()
    }
}

/// Collects a [`Distribution`]. Clocks are coarse, so millions of durations take few values.
#[derive(Clone, Debug, Default)]
pub(super) struct Counter(HashMap<i64, u64>);

impl Counter {
    #[inline]
    pub fn add(&mut self, nanos: i64, count: u64) {
        *self.0.entry(nanos).or_default() += count;
    }

    /// Adds a burst's longest step, and its other steps at their mean.
    pub fn add_steps(&mut self, steps: Steps) {
        self.add(steps.longest, 1);
        if steps.count > 1 {
            let mean = (steps.paused - steps.longest) / (steps.count - 1) as i64;
            self.add(mean.min(steps.longest), steps.count - 1);
        }
    }

    pub fn finish(self) -> Distribution {
        Distribution::from_counts(self.0.into_iter().collect())
    }
}
