//! Gives the records of one run their places in time.
//!
//! Stamps are whole milliseconds and durations are exact, so intervals taken as they stand would
//! overlap. Here a duration never changes, and a start moves as little as these rules need:
//! no two GC pauses overlap, no two safepoints do, and a safepoint holds the GC pauses made in it.
//! So a pause waits here until it is clear whether a stopped-time line claims it.

use super::collections::Collections;
use super::record::{Edge, Part, Pause, Record, Stamp, Stop};
use crate::events::import::{Safepoint, Stall};
use crate::import::number::{MILLISECOND, SECOND};
use crate::import::output::{Output, timespan};
use crate::limits::import::TIME_NS;
use std::collections::VecDeque;

/// Two times from stamps that differ by no more than this may be in either order.
const ROUNDING_NS: i64 = 2 * MILLISECOND;
/// How long after its stamp was taken, or its stop ended, a thread may get to write a line.
const DELAY_NS: i64 = 100 * MILLISECOND;
/// If the date moves this much more or less than the uptime, it is another VM's.
const CLOCK_JUMP_NS: i64 = 5 * SECOND;
/// The most GC pauses that one safepoint holds: Parallel's last attempt makes five.
const PAUSES_PER_STOP: usize = 8;

/// How stamps become the times of a run.
#[derive(Clone, Copy)]
pub(super) enum Clock {
    /// Times are uptimes. With dates as well, the VM's start is known.
    Uptime {
        launch_unix_ns: Option<i64>,
    },
    /// Times count from a date.
    Date {
        origin_unix_ns: i64,
    },
    None,
}

impl Clock {
    /// The clock of a run whose first stamp comes `lead` after its start, and that stamp's time.
    pub(super) fn starting_at(stamp: Stamp, lead: i64) -> (Self, i64) {
        match (stamp.uptime_ns, stamp.unix_ns) {
            (Some(uptime), unix) => {
                (Self::Uptime { launch_unix_ns: unix.map(|unix| unix - uptime) }, uptime)
            }
            (None, unix) => {
                let lead = lead.min(TIME_NS);
                (Self::Date { origin_unix_ns: unix.unwrap_or(0) - lead }, lead)
            }
        }
    }

    /// The Unix time of time zero. A log without dates starts in 1970.
    pub(super) fn epoch_unix_ns(self) -> i64 {
        match self {
            Self::Uptime { launch_unix_ns } => launch_unix_ns.unwrap_or(0),
            Self::Date { origin_unix_ns } => origin_unix_ns,
            Self::None => 0,
        }
    }
}

/// How a record's stamp relates to a run.
pub(super) enum Fit {
    /// It is the next record, at this time if it has one.
    Next(Option<i64>),
    /// It changed places with a record near it.
    Earlier(i64),
    /// It belongs to another run, or to a stretch of this one that is long past.
    Not { same_vm: bool },
}

#[derive(Clone, Copy, Default)]
struct Interval {
    start: i64,
    end: i64,
}

pub(super) struct Run {
    clock: Clock,
    /// The latest time that a record gave.
    now: i64,
    /// The last three pauses as stamped, the latest last.
    recent: [Interval; 3],
    last_stamp: i64,
    /// Pauses with their starts as stamped, not yet written.
    waiting: VecDeque<(i64, Box<Pause>)>,
    /// The earliest that the next pause or safepoint may start.
    free_from: i64,
    /// The last safepoint, if it held no pause.
    empty_stop: Option<Interval>,
    collections: Collections,
}

impl Run {
    /// A run that begins at `start`, and whose first record begins at `first`.
    pub(super) fn new(clock: Clock, start: i64, first: i64) -> Self {
        Self {
            clock,
            now: first,
            recent: [Interval { start: first, end: first }; 3],
            last_stamp: first,
            waiting: VecDeque::new(),
            free_from: start,
            empty_stop: None,
            collections: Collections::default(),
        }
    }

    pub(super) fn last_pause(&mut self) -> Option<&mut Pause> {
        self.waiting.back_mut().map(|(_, pause)| &mut **pause)
    }

    #[inline]
    pub(super) fn fit(&mut self, stamp: Stamp, record: &Record) -> Fit {
        let mut same_vm = false;
        let time = match (&mut self.clock, stamp.uptime_ns, stamp.unix_ns) {
            (_, None, None) | (Clock::Uptime { launch_unix_ns: None }, None, _) => None,
            (Clock::Uptime { launch_unix_ns }, Some(uptime), Some(unix)) => {
                let before = launch_unix_ns.replace(unix - uptime);
                same_vm = before.is_some();
                if before
                    .is_some_and(|before| before.abs_diff(unix - uptime) > CLOCK_JUMP_NS as u64)
                {
                    return Fit::Not { same_vm: false };
                }
                Some(uptime)
            }
            (Clock::Uptime { .. }, Some(uptime), None) => Some(uptime),
            (
                Clock::Uptime { launch_unix_ns: Some(zero) } | Clock::Date { origin_unix_ns: zero },
                None,
                Some(unix),
            ) => Some(unix.saturating_sub(*zero)),
            (Clock::Date { .. } | Clock::None, ..) => return Fit::Not { same_vm },
        };
        let Some(time) = time else { return Fit::Next(None) };
        let (floor, duration) = (self.recent[0], record.duration_ns());
        match record {
            _ if !(0..=TIME_NS).contains(&time) => Fit::Not { same_vm },
            Record::Pause(..) | Record::Stop(_) if time + ROUNDING_NS >= self.last_stamp => {
                Fit::Next(Some(time))
            }
            Record::Pause(_, edge) => {
                let start = start_of(time, duration, *edge);
                let is_free =
                    |taken: &Interval| start >= taken.end || start + duration <= taken.start;
                match start >= floor.end && self.recent.iter().all(is_free) {
                    true => Fit::Earlier(time),
                    false => Fit::Not { same_vm },
                }
            }
            _ if time + DELAY_NS < floor.start => Fit::Not { same_vm },
            Record::Stop(_) => Fit::Earlier(time),
            Record::Concurrent(_) | Record::Stall(_) => Fit::Next(Some(time)),
        }
    }

    /// Takes the next record. One with no time follows the record before it.
    #[inline]
    pub(super) fn add(&mut self, time: Option<i64>, record: Record, out: &mut Output<'_>) {
        let end = time.unwrap_or(self.now);
        match record {
            Record::Pause(pause, edge) => {
                self.last_stamp = time.unwrap_or(self.last_stamp);
                let start = time.map_or(self.now, |time| start_of(time, pause.duration_ns, edge));
                return self.pause(start, pause, out);
            }
            Record::Stop(stop) => {
                self.last_stamp = time.unwrap_or(self.last_stamp);
                return self.stop(time, &stop, out);
            }
            Record::Concurrent(phase) => self.collections.concurrent(end, &phase, out),
            Record::Stall(stall) if out.wants_details() => {
                let event = Stall { name: &stall.name, thread_name: &stall.thread };
                out.span((end - stall.duration_ns).max(0), end, &event);
            }
            Record::Stall(_) => {}
        }
        self.now = self.now.max(end);
    }

    /// Takes a record that belongs before the last.
    #[cold]
    pub(super) fn insert(&mut self, time: i64, record: Record, out: &mut Output<'_>) {
        match record {
            Record::Pause(mut pause, edge) => {
                let start = start_of(time, pause.duration_ns, edge);
                self.collections.enrol(start, &mut pause, out);
                let index = self.waiting.partition_point(|(other, _)| *other < start);
                match start >= self.free_from {
                    true => self.waiting.insert(index, (start, pause)),
                    false => Collections::write(start, &pause, out),
                }
            }
            Record::Stop(stop) => write_stop((time - stop.duration_ns).max(0), &stop, out),
            other => self.add(Some(time), other, out),
        }
    }

    #[inline]
    fn pause(&mut self, start: i64, mut pause: Box<Pause>, out: &mut Output<'_>) {
        if let Some((_, inner)) =
            self.waiting.pop_back_if(|(at, inner)| holds(start, &pause, *at, inner))
        {
            absorb(&mut pause, *inner);
        }
        let end = (start + pause.duration_ns).min(TIME_NS);
        self.recent = [self.recent[1], self.recent[2], Interval { start, end }];
        self.now = self.now.max(end);
        self.collections.enrol(start, &mut pause, out);
        // The stopped-time line came first: the two changed places.
        if let Some(stop) = self.empty_stop.take()
            && start + ROUNDING_NS < stop.end
            && end <= stop.end + ROUNDING_NS
            && pause.duration_ns <= stop.end - stop.start
        {
            return Collections::write(
                start.clamp(stop.start, stop.end - pause.duration_ns),
                &pause,
                out,
            );
        }
        self.waiting.push_back((start, pause));
        self.write_until(PAUSES_PER_STOP, out);
    }

    /// Writes the oldest pauses, as ones that no safepoint claims, until only `keep` wait.
    #[inline]
    fn write_until(&mut self, keep: usize, out: &mut Output<'_>) {
        while self.waiting.len() > keep {
            self.write_next(i64::MAX, out);
        }
    }

    #[inline]
    fn write_next(&mut self, latest: i64, out: &mut Output<'_>) {
        if let Some((start, pause)) = self.waiting.front() {
            let start = latest.min(*start).max(self.free_from);
            Collections::write(start, pause, out);
            self.free_from = after(start + pause.duration_ns);
            self.waiting.pop_front();
        }
    }

    fn stop(&mut self, time: Option<i64>, stop: &Stop, out: &mut Output<'_>) {
        let duration = stop.duration_ns;
        // It holds the latest pauses that are near enough and fit, a nanosecond apart.
        let (mut held, mut paused) = (0, -1);
        for (start, pause) in self.waiting.iter().rev() {
            let is_near = time.is_none_or(|end| start + duration + DELAY_NS >= end);
            if !is_near || paused + 1 + pause.duration_ns > duration {
                break;
            }
            (held, paused) = (held + 1, paused + 1 + pause.duration_ns);
        }
        self.write_until(held, out);
        let stamped = time.map(|end| end - duration);
        let start = match (self.waiting.front(), self.waiting.back()) {
            (Some((first, _)), Some((last, pause))) => {
                stamped.unwrap_or(i64::MIN).max(last + pause.duration_ns - duration).min(*first)
            }
            _ => stamped.unwrap_or(self.now.max(self.free_from + stop.running_ns.unwrap_or(0))),
        };
        let start = start.max(self.free_from).min(TIME_NS);
        let end = start + duration;
        write_stop(start, stop, out);
        self.free_from = start;
        while let Some((_, pause)) = self.waiting.front() {
            let latest = end - paused;
            paused -= pause.duration_ns + 1;
            self.write_next(latest, out);
        }
        self.empty_stop = (held == 0).then_some(Interval { start, end });
        self.free_from = after(end);
        self.now = self.now.max(end.min(TIME_NS));
    }

    pub(super) fn finish(mut self, out: &mut Output<'_>) {
        self.write_until(0, out);
        self.collections.finish(out);
        out.reach(self.now);
    }
}

/// Where the next pause may start. The nanosecond between keeps one of no length apart.
fn after(end: i64) -> i64 {
    end.min(TIME_NS) + 1
}

fn start_of(time: i64, duration: i64, edge: Edge) -> i64 {
    match edge {
        Edge::Start => time,
        Edge::End => (time - duration).max(0),
    }
}

fn write_stop(start: i64, stop: &Stop, out: &mut Output<'_>) {
    let event = Safepoint { name: &stop.name, time_to_stop: stop.reaching_ns.map(timespan) };
    out.span(start, start + stop.duration_ns, &event);
}

/// Whether a unified log's pause ran around the one that it logged just before.
#[inline]
fn holds(start: i64, pause: &Pause, inner_start: i64, inner: &Pause) -> bool {
    let (Some(id), Some(inner_id)) = (pause.id, inner.id) else { return false };
    pause.duration_ns >= inner.duration_ns
        && match (pause.part, inner.part) {
            _ if pause.holds_previous => true,
            // Serial and CMS turn a young collection that cannot succeed into a full one.
            (Part::Young, Part::Full) => inner_id.wrapping_sub(id) == 1,
            // CMS may collect the young generation as part of its remark.
            (Part::Cycle, Part::Young) => {
                &*pause.name == "Pause Remark"
                    && start + MILLISECOND < inner_start + inner.duration_ns
            }
            _ => false,
        }
}

fn absorb(pause: &mut Pause, inner: Pause) {
    pause.failures.promotion |= inner.failures.promotion;
    pause.failures.concurrent_mode |= inner.failures.concurrent_mode;
    pause.promoted = inner.promoted;
    if (pause.part, inner.part) == (Part::Young, Part::Full) {
        (pause.part, pause.name, pause.collector) = (inner.part, inner.name, inner.collector);
        pause.phases = inner.phases;
    } else {
        pause.phases.insert(0, (inner.name, inner.duration_ns));
    }
}
