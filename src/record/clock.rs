//! Time, in nanoseconds since the recording began, at the cost of reading the cycle counter.
//!
//! The monotonic clock is the truth. Each thread reads it at least once a millisecond, and in
//! between goes on from that reading with the cycle counter, at the rate that it has measured. So
//! nothing is calibrated at the start, and no error adds up.
#![allow(unsafe_code)]

use crate::write::encode::nanos;
use std::cell::Cell;
use std::ops::{Add, Sub};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// A moment in a recording, from [`Writer::now`](super::Writer::now). Any thread may use it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timestamp {
    pub(super) nanos: u64,
    /// Counts its thread's readings from 1, to tell whether anything was timed between two.
    pub(super) reading: u64,
}

impl Timestamp {
    /// The moment this long after the recording began.
    fn after_start(time: Duration) -> Self {
        Self { nanos: nanos(time), reading: 0 }
    }

    /// How long after the recording began this is.
    pub fn since_start(self) -> Duration {
        Duration::from_nanos(self.nanos)
    }
}

/// The time between two moments, or zero if they are the wrong way round.
impl Sub for Timestamp {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.since_start().saturating_sub(earlier.since_start())
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, time: Duration) -> Self {
        Self::after_start(self.since_start().saturating_sub(time))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, time: Duration) -> Self {
        Self::after_start(self.since_start().saturating_add(time))
    }
}

pub(super) type ClockFn = Arc<dyn Fn() -> Duration + Send + Sync>;

/// The clock that a whole recording shares.
#[derive(Clone)]
pub(super) struct Source {
    origin: Instant,
    /// The user's clock, and what it read at the origin.
    custom: Option<(ClockFn, Duration)>,
}

impl Source {
    pub fn new(custom: Option<ClockFn>) -> Self {
        Self { custom: custom.map(|clock| (clock.clone(), clock())), origin: Instant::now() }
    }

    pub fn now(&self) -> u64 {
        nanos(match &self.custom {
            Some((clock, origin)) => clock().saturating_sub(*origin),
            None => self.origin.elapsed(),
        })
    }
}

/// Rates are in nanoseconds per tick, with this many bits after the point.
const RATE_BITS: u32 = 32;
/// The longest that the counter is trusted, by the clock and by itself.
const MAX_REACH_NS: u64 = 1_000_000;
const MAX_REACH_TICKS: u64 = 1 << 22;
/// A rate is measured over at least this long, and over not much more than a second.
const BASELINE_NS: std::ops::Range<u64> = 20_000..1_000_000_000;
/// A pair of readings that took more ticks than this was interrupted.
const MAX_SKEW_TICKS: u64 = 2000;

/// The counter and the clock, read together.
#[derive(Clone, Copy, Default)]
struct Pair {
    ticks: u64,
    nanos: u64,
}

/// A straight line from ticks to time.
#[derive(Clone, Copy, Default)]
struct Line {
    anchor: Pair,
    rate: u64,
    /// How many ticks past the anchor the line holds. Zero sends every reading to the clock.
    reach: u64,
    baseline: Option<Pair>,
}

impl Line {
    /// The line from `now` on.
    fn through(self, now: Pair) -> Self {
        let afresh = Self { anchor: now, rate: 0, reach: 0, baseline: Some(now) };
        let Some(baseline) = self.baseline else { return afresh };
        let (Some(ticks @ 1..), Some(elapsed)) =
            (now.ticks.checked_sub(baseline.ticks), now.nanos.checked_sub(baseline.nanos))
        else {
            return afresh;
        };
        if self.rate != 0 && !self.predicts(now) {
            return afresh;
        }
        if elapsed < BASELINE_NS.start {
            return Self { anchor: now, ..self };
        }
        let rate = ((u128::from(elapsed) << RATE_BITS) / u128::from(ticks))
            .clamp(1, u64::MAX.into()) as u64;
        let reach = ((MAX_REACH_NS << RATE_BITS) / rate).min(MAX_REACH_TICKS).min(ticks);
        Self {
            anchor: now,
            rate,
            reach,
            baseline: Some(if elapsed < BASELINE_NS.end { baseline } else { now }),
        }
    }

    /// False after a suspend, or a move to a machine or core whose counter differs.
    fn predicts(&self, now: Pair) -> bool {
        let predicted = (u128::from(now.ticks.wrapping_sub(self.anchor.ticks))
            * u128::from(self.rate))
            >> RATE_BITS;
        let actual = u128::from(now.nanos.saturating_sub(self.anchor.nanos));
        predicted.abs_diff(actual) <= actual / 50 + 2000
    }
}

/// One thread's view of a [`Source`]. It never steps back.
pub(super) struct Clock {
    line: Cell<Line>,
    last: Cell<Timestamp>,
    has_counter: bool,
    source: Source,
}

impl Clock {
    pub fn new(source: Source) -> Self {
        static HAS_COUNTER: LazyLock<bool> = LazyLock::new(counter::is_steady);
        let has_counter = source.custom.is_none() && *HAS_COUNTER;
        Self { line: Cell::default(), last: Cell::default(), has_counter, source }
    }

    #[inline(always)]
    pub fn now(&self) -> Timestamp {
        let Line { anchor, rate, reach, .. } = self.line.get();
        let ticks = counter::read().wrapping_sub(anchor.ticks);
        let nanos = if ticks < reach {
            anchor.nanos + ((ticks * rate) >> RATE_BITS)
        } else {
            self.read_source()
        };
        let last = self.last.get();
        let now = Timestamp { nanos: nanos.max(last.nanos), reading: last.reading + 1 };
        self.last.set(now);
        now
    }

    /// The last reading.
    pub fn last(&self) -> u64 {
        self.last.get().nanos
    }

    #[cold]
    fn read_source(&self) -> u64 {
        if !self.has_counter {
            return self.source.now();
        }
        let (before, nanos, after) = (counter::read(), self.source.now(), counter::read());
        let skew = after.wrapping_sub(before);
        if skew <= MAX_SKEW_TICKS {
            self.line
                .set(self.line.get().through(Pair { ticks: before.wrapping_add(skew / 2), nanos }));
        }
        nanos
    }
}

#[cfg(target_arch = "x86_64")]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    /// The "invariant TSC" bit: the rate does not follow the core's speed or sleep.
    pub fn is_steady() -> bool {
        const POWER_LEAF: u32 = 0x8000_0007;
        __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & (1 << 8) != 0
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod counter {
    pub fn read() -> u64 {
        0
    }

    pub fn is_steady() -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A line that has followed a 3 GHz counter for a tenth of a second.
    fn settled() -> Line {
        (0..=100).fold(Line::default(), |line, ms| {
            line.through(Pair { ticks: ms * 3_000_000, nanos: ms * 1_000_000 })
        })
    }

    #[test]
    fn measures_the_rate_and_reaches_a_millisecond() {
        let line = settled();
        assert_eq!((line.rate, line.reach), ((1 << 32) / 3, 3_000_000));
    }

    #[test]
    fn distrusts_a_counter_that_jumps() {
        for ticks in [5, 299_000_000, 900_000_000_000] {
            assert_eq!(settled().through(Pair { ticks, nanos: 101_000_000 }).reach, 0, "{ticks}");
        }
    }

    #[test]
    fn stays_with_the_monotonic_clock() {
        let source = Source::new(None);
        let clock = Clock::new(source.clone());
        while source.now() < 50_000_000 {
            let (before, now, after) = (source.now(), clock.now().nanos, source.now());
            assert!(before < now + 100_000 && now < after + 100_000, "{before} {now} {after}");
        }
    }
}
