//! Tells a change from noise, with one recording on each side.
//!
//! A change counts if it is too large to be chance, larger than runs usually differ, and large
//! enough for someone to feel.

use crate::analysis::{Diff, Distribution};
use serde::Serialize;

/// Standard deviations that chance is allowed: about one comparison in a thousand gets further.
const Z: f64 = 3.3;

/// What became of a figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Trend {
    /// It improved.
    Better,
    /// It changed by no more than noise.
    Same,
    /// It regressed.
    Worse,
    /// It is shown but not judged.
    Unjudged,
}

/// A trend and the reason for it.
pub(super) type Judgement = (Trend, &'static str);

/// How much two runs of one program may differ, as a share.
#[derive(Clone, Copy)]
pub(super) struct Noise(pub f64);

impl Noise {
    /// Judges a percentile by its confidence intervals, which assume nothing about the distribution.
    pub fn percentile(self, sides: [&Distribution; 2], percent: f64, floor: i64) -> Judgement {
        let [old, new] = sides.map(|side| side.percentile(percent) as f64);
        self.sized(old, new, floor as f64, 1.0).unwrap_or_else(|trend| {
            let [old, new] = sides.map(|side| interval(side, percent / 100.0));
            match new.0 > old.1 || old.0 > new.1 {
                true => (trend, "confidence intervals are apart"),
                false => (Trend::Same, "confidence intervals overlap"),
            }
        })
    }

    /// Judges a figure that each run gives once, such as its longest pause.
    pub fn once(self, old: f64, new: f64, floor: f64) -> Judgement {
        self.sized(old, new, floor, Diff::ONCE)
            .unwrap_or_else(|trend| (trend, "beyond the tolerance"))
    }

    /// Judges a share of a run by its odds, for a share that is over a half cannot double.
    pub fn share(self, old: f64, new: f64, floor: f64) -> Judgement {
        // Each side is its odds, times what the two odds have as a common denominator.
        self.once(old * (1.0 - new), new * (1.0 - old), floor)
    }

    /// Judges two rates, each given as hits and tries, by the test for two proportions.
    pub fn rate(self, sides: [(u64, u64); 2]) -> Judgement {
        let [(old_hits, old_tries), (new_hits, new_tries)] =
            sides.map(|(h, n)| (h as f64, n as f64));
        let (old, new) = (old_hits / old_tries, new_hits / new_tries);
        self.sized(old, new, 0.0, 1.0).unwrap_or_else(|trend| {
            let pooled = (old_hits + new_hits) / (old_tries + new_tries);
            let deviation = (pooled * (1.0 - pooled) * (1.0 / old_tries + 1.0 / new_tries)).sqrt();
            match (new - old).abs() > Z * deviation {
                true => (trend, "too many to be chance"),
                false => (Trend::Same, "could be chance"),
            }
        })
    }

    /// Settles a change that is too small to matter, or else gives its direction.
    fn sized(self, old: f64, new: f64, floor: f64, tolerances: f64) -> Result<Judgement, Trend> {
        if old.max(new) <= old.min(new) * (1.0 + self.0 * tolerances) {
            Ok((Trend::Same, "within the tolerance"))
        } else if (new - old).abs() <= floor {
            Ok((Trend::Same, "too small to feel"))
        } else {
            Err(if new > old { Trend::Worse } else { Trend::Better })
        }
    }
}

/// The durations between which the true quantile lies. The number of values under it is binomial.
fn interval(values: &Distribution, quantile: f64) -> (i64, i64) {
    let count = values.count() as f64;
    // The errors of the two sides add in quadrature, so each needs only 1/√2 of the margin.
    let margin = Z * (count * quantile * (1.0 - quantile) / 2.0).sqrt();
    let (low, high) =
        ((count * quantile - margin).floor(), (count * quantile + margin).ceil() + 1.0);
    let low = if low < 1.0 { 0 } else { values.at_rank(low as u64) };
    (low, if high > count { i64::MAX } else { values.at_rank(high as u64) })
}
