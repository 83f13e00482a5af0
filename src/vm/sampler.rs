//! Decides when a thread's guest is sampled, and how much time each sample stands for.
//!
//! A tick is answered at the guest's next safepoint, which may come long after. So ticks and time
//! that fall in a pause, in a host call or outside the guest are dropped, and never land on
//! whichever function happens to run next.

use super::timer::{self, Timer};
use crate::events::ExecutionSample;
use crate::record::{Timestamp, Writer};
use std::cell::{Cell, OnceCell};
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// A tick that is answered within this time found the guest running.
const PROMPT: Duration = Duration::from_micros(50);

#[derive(Debug)]
pub(super) struct Sampler {
    writer: Writer,
    timer: OnceCell<Arc<Timer>>,
    /// The ticks that were answered or dropped.
    seen: Cell<u64>,
    /// Running time counts from here. Each stop moves it on by its length.
    mark: Cell<Timestamp>,
    /// Whether the mark is where the guest was entered, rather than at a sample.
    is_fresh: Cell<bool>,
    /// How many guest scopes are open.
    guest_depth: Cell<u32>,
    /// How many stops are open, and the time and the tick at which the outermost began.
    stop_depth: Cell<u32>,
    stopped_at: Cell<(Timestamp, u64)>,
}

impl Sampler {
    pub fn new(writer: Writer) -> Self {
        Self {
            mark: Cell::new(writer.now()),
            writer,
            timer: OnceCell::new(),
            seen: Cell::new(timer::ticks()),
            is_fresh: Cell::new(true),
            guest_depth: Cell::new(0),
            stop_depth: Cell::new(0),
            stopped_at: Cell::default(),
        }
    }

    pub fn start_timer(&self, period: Duration) -> io::Result<()> {
        if self.timer.get().is_none() {
            let timer = Timer::of(self.writer.handle(), period)?;
            self.timer.get_or_init(|| timer);
        }
        self.keep_going();
        Ok(())
    }

    #[inline(always)]
    pub fn is_due(&self) -> bool {
        timer::ticks() != self.seen.get() && self.stop_depth.get() == 0
    }

    /// The weight of a sample that is taken at `now`, unless it would mislead.
    pub fn take(&self, now: Timestamp) -> Option<Duration> {
        if self.stop_depth.get() > 0 {
            return None;
        }
        let ticks = timer::ticks();
        let unanswered = ticks.wrapping_sub(self.seen.replace(ticks));
        let running = now - self.mark.replace(now);
        let is_fresh = self.is_fresh.replace(true);
        let period = self.keep_going()?;
        let was_prompt = || unanswered == 0 || unanswered == 1 && timer::since_last_tick() < PROMPT;
        if self.guest_depth.get() == 0 && !was_prompt() {
            return None;
        }
        self.is_fresh.set(false);
        // The first sample also stands for the entries that were too short to meet a tick.
        Some(if is_fresh { running.max(period) } else { running })
    }

    /// Drops what came before, unless the guest is known to have been running.
    pub fn begin_afresh(&self, now: Timestamp) {
        if self.guest_depth.get() == 0 && self.stop_depth.get() == 0 {
            self.mark.set(now);
            self.is_fresh.set(true);
            self.drop_ticks(timer::ticks().wrapping_sub(self.seen.get()));
        }
    }

    pub fn enter_guest(&self, now: Timestamp) {
        self.begin_afresh(now);
        self.guest_depth.update(|depth| depth + 1);
    }

    pub fn leave_guest(&self) {
        self.guest_depth.update(|depth| depth - 1);
    }

    #[inline]
    pub fn stop(&self, now: Timestamp) {
        if self.stop_depth.replace(self.stop_depth.get() + 1) == 0 {
            self.stopped_at.set((now, timer::ticks()));
        }
    }

    #[inline]
    pub fn resume(&self, now: Timestamp) {
        self.stop_depth.update(|depth| depth - 1);
        if self.stop_depth.get() == 0 {
            let (start, ticks) = self.stopped_at.get();
            self.mark.update(|mark| mark + (now - start));
            self.drop_ticks(timer::ticks().wrapping_sub(ticks));
        }
    }

    #[inline]
    fn drop_ticks(&self, count: u64) {
        if count > 0 {
            self.seen.update(|seen| seen.wrapping_add(count));
            self.keep_going();
        }
    }

    /// The period, while samples are wanted.
    fn keep_going(&self) -> Option<Duration> {
        let period = self.writer.period::<ExecutionSample>()?;
        self.timer.get().inspect(|timer| timer.keep_going(period));
        Some(period)
    }
}
