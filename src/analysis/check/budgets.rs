//! Budgets as people write them, in flags or in TOML.

use crate::text::parse_duration;
use serde::{Deserialize, Deserializer, de};
use std::str::FromStr;

/// The limits that a recording must keep. In TOML the keys are the flags of `vmrec check`.
///
/// ```
/// let budgets: vmrec::analysis::Budgets = r#"
///     max-pause = "4ms"
///     min-mmu = ["16ms:60%"]
/// "#.parse()?;
/// assert_eq!(budgets.min_mmu[0].window_ns, 16_000_000);
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Budgets {
    /// The longest pause.
    pub max_pause: Option<Limit>,
    /// Percentiles of the pauses.
    #[serde(deserialize_with = "one_or_many")]
    pub max_percentile: Vec<PercentileLimit>,
    /// The least mutator utilisation.
    #[serde(deserialize_with = "one_or_many")]
    pub min_mmu: Vec<MmuLimit>,
    /// Late frames.
    pub max_missed: Option<MissedLimit>,
    /// The share of the run spent in GC pauses.
    pub max_gc_share: Option<Percent>,
    /// Only pauses of these kinds count.
    #[serde(deserialize_with = "one_or_many")]
    pub kind: Vec<String>,
    /// Only this thread counts.
    pub thread: Option<String>,
    /// The event to take as the frame.
    pub frame: Option<String>,
    /// The time that a frame may take, in place of its own budget.
    pub budget: Option<Limit>,
}

/// A duration in nanoseconds, written `4ms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit(pub i64);

/// A percentage from 0 to 100, written `60%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(pub f64);

/// A limit on a percentile of the pauses, written `99:2ms`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PercentileLimit {
    /// Which percentile.
    pub percent: f64,
    /// How long it may be.
    pub max_ns: i64,
}

/// A limit on the MMU, written `16ms:60%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MmuLimit {
    /// The size of the window.
    pub window_ns: i64,
    /// The part of it that must be left to the program.
    pub min: Percent,
}

/// A limit on late frames, written `3` or `0.1%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MissedLimit {
    /// In each run.
    Count(u64),
    /// Of each run's frames.
    Share(Percent),
}

impl Budgets {
    /// Whether there is no limit among them.
    pub fn is_empty(&self) -> bool {
        self.max_pause.is_none()
            && self.max_percentile.is_empty()
            && self.min_mmu.is_empty()
            && self.max_missed.is_none()
            && self.max_gc_share.is_none()
    }

    /// These budgets, with those of `base` for the keys that they leave out.
    pub fn or(self, base: Self) -> Self {
        fn list<T>(own: Vec<T>, base: Vec<T>) -> Vec<T> {
            if own.is_empty() { base } else { own }
        }
        Self {
            max_pause: self.max_pause.or(base.max_pause),
            max_percentile: list(self.max_percentile, base.max_percentile),
            min_mmu: list(self.min_mmu, base.min_mmu),
            max_missed: self.max_missed.or(base.max_missed),
            max_gc_share: self.max_gc_share.or(base.max_gc_share),
            kind: list(self.kind, base.kind),
            thread: self.thread.or(base.thread),
            frame: self.frame.or(base.frame),
            budget: self.budget.or(base.budget),
        }
    }
}

impl Percent {
    /// Whether `part` is more than this percentage of `whole`. Exact, so a tie never breaks a budget.
    pub(super) fn is_exceeded(self, part: i64, whole: i64) -> bool {
        i128::from(part) * 100_000_000 > (self.0 * 1e6).round() as i128 * i128::from(whole)
    }
}

impl FromStr for Budgets {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error| error.to_string().trim_end().to_owned())
    }
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_duration(text).map(|duration| Self(duration.as_nanos() as i64))
    }
}

impl FromStr for Percent {
    type Err = String;

    /// The sign is needed, for `0.6` could mean either 60% or 0.6%.
    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().strip_suffix('%').and_then(percentage);
        number
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a percentage; write it as 5% or 99.5%"))
    }
}

impl FromStr for PercentileLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not a percentile and a duration; write it as 99:2ms");
        let (percent, limit) = text.split_once(':').ok_or_else(wrong)?;
        let percent = percentage(percent.trim().trim_start_matches('p').trim_end_matches('%'));
        // `0.99` is far more likely to be a slip for 99 than a wish for the shortest pauses.
        let percent = percent.filter(|&percent| percent >= 1.0).ok_or_else(wrong)?;
        Ok(Self { percent, max_ns: limit.parse::<Limit>()?.0 })
    }
}

impl FromStr for MmuLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not a window and a percentage; write it as 16ms:60%");
        let (window, min) = text.split_once(':').ok_or_else(wrong)?;
        match window.parse()? {
            Limit(0) => Err(wrong()),
            Limit(window_ns) => Ok(Self { window_ns, min: min.parse()? }),
        }
    }
}

impl FromStr for MissedLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = text.trim().parse().map(Self::Count).or_else(|_| text.parse().map(Self::Share));
        limit.map_err(|_| {
            format!("`{text}` is not a number or a share of frames; write it as 3 or 0.1%")
        })
    }
}

fn percentage(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (0.0..=100.0).contains(number))
}

/// Reads a string or a number in TOML as the flag would.
macro_rules! deserialize_as_flag {
    ($($name:ty),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let value = toml::Value::deserialize(from)?;
                value.as_str().unwrap_or(&value.to_string()).parse().map_err(de::Error::custom)
            }
        }
    )*};
}

deserialize_as_flag!(Limit, Percent, PercentileLimit, MmuLimit, MissedLimit);

fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    let values = match toml::Value::deserialize(from)? {
        toml::Value::Array(values) => values,
        value => vec![value],
    };
    let one = |value: toml::Value| {
        T::deserialize(value).map_err(|error| de::Error::custom(error.message()))
    };
    values.into_iter().map(one).collect()
}
