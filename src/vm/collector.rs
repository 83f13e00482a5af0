//! One heap's collections: steps, the cycles that they add up to, and the heap's size.

use super::Probe;
use crate::events::{Collection, GcPause, HeapSummary, HeapUsage, OldCollection};
use crate::record::{Error, EventSettings, Timestamp};
use crate::schema::Scope;
use crate::write::Stack;
use std::cell::Cell;
use std::fmt;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Shorter steps are merged into bursts, unless the setting `gc#threshold` says otherwise.
const DEFAULT_THRESHOLD: Duration = Duration::from_micros(100);
/// A step can take less time than a walk of the stack, so steps share a stack for this long.
const STACK_LIFE: Duration = Duration::from_micros(100);
/// The least time between two records of the heap's size.
const HEAP_INTERVAL: Duration = Duration::from_millis(5);

/// Records the work of one heap's collector, which runs on the probe's thread.
///
/// Steps under 100 µs are merged into bursts, which keep their exact count, total and longest.
pub struct Collector {
    probe: Probe,
    name: &'static str,
    cycle: Cell<Option<Cycle>>,
    stack: Cell<Option<(Timestamp, Option<Stack>)>>,
    heap_noted: Cell<Option<Timestamp>>,
}

/// The heap's size at a moment.
#[derive(Clone, Copy, Debug)]
struct Heap {
    time: Timestamp,
    used: u64,
}

#[derive(Clone, Copy)]
struct Cycle {
    id: u32,
    before: Heap,
    after: Heap,
    paused: Duration,
    longest: Duration,
}

/// A step that has begun. If it is dropped rather than ended, nothing is recorded.
#[derive(Debug)]
#[must_use = "hand this to `Collector::end_step`"]
pub struct Step(Option<(Probe, Heap)>);

impl Drop for Step {
    #[inline]
    fn drop(&mut self) {
        if let Some((probe, before)) = &self.0 {
            probe.0.sampler.resume(before.time);
        }
    }
}

impl Collector {
    /// A collector that tools show as `name`. `scope` says who waits for it, and is one setting for
    /// the whole recorder.
    pub fn new(probe: &Probe, name: &'static str, scope: Scope) -> Result<Self, Error> {
        let settings = EventSettings::new().threshold(DEFAULT_THRESHOLD).scope(scope);
        probe.writer().handle().set_default("jdk.GCPhasePause", settings)?;
        let (cycle, stack, heap_noted) = Default::default();
        Ok(Self { probe: probe.clone(), name, cycle, stack, heap_noted })
    }

    /// Call it as the guest stops for the collector, with the bytes in use.
    #[inline]
    pub fn begin_step(&self, heap_used: usize) -> Step {
        let writer = self.probe.writer();
        if !writer.is_enabled::<GcPause>() && !writer.is_enabled::<Collection>() {
            return Step(None);
        }
        let time = writer.now();
        self.probe.0.sampler.stop(time);
        Step(Some((self.probe.clone(), Heap { time, used: heap_used as u64 })))
    }

    /// Call it as the guest goes on. The step joins the cycle that is under way, or begins one.
    ///
    /// `walk` gives the stack that made the collector run. It is called at most once in 100 µs, and
    /// so for every step that is that long.
    #[inline]
    pub fn end_step(
        &self,
        mut step: Step,
        phase: &str,
        heap_used: usize,
        walk: impl FnOnce() -> Option<Stack>,
    ) {
        let Some((probe, before)) = step.0.take() else { return };
        let writer = probe.writer();
        let after = Heap { time: writer.now(), used: heap_used as u64 };
        probe.0.sampler.resume(after.time);

        let length = after.time - before.time;
        let cycle = self.cycle.get().unwrap_or_else(|| self.begin_cycle(before));
        let (paused, longest) = (cycle.paused + length, cycle.longest.max(length));
        self.cycle.set(Some(Cycle { after, paused, longest, ..cycle }));

        let (walked, stack) = match self.stack.take() {
            Some((walked, stack)) if after.time - walked < STACK_LIFE => (walked, stack),
            _ => (after.time, writer.wants_stack::<GcPause>().then(walk).flatten()),
        };
        let pause = GcPause { gc_id: cycle.id, name: phase, stack: stack.as_ref() };
        writer.emit_between(before.time, after.time, &pause);
        self.stack.set(Some((walked, stack)));
        self.note(after);
    }

    /// Says that the last step to end finished its cycle. `cause` is why the cycle ran.
    pub fn end_cycle(&self, cause: &str) {
        let Some(Cycle { id: gc_id, before, after, paused, longest }) = self.cycle.take() else {
            return;
        };
        let writer = self.probe.writer();
        let collection = Collection {
            gc_id,
            name: self.name,
            cause,
            sum_of_pauses: paused,
            longest_pause: longest,
        };
        writer.emit_between(before.time, after.time, &collection);
        writer.emit_between(before.time, after.time, &OldCollection { gc_id });
        self.summarise(gc_id, "After GC", after);
    }

    /// Records the heap's size, unless that was done in the last 5 ms. Steps do so too.
    pub fn note_heap(&self, heap_used: usize) {
        let writer = self.probe.writer();
        if writer.is_enabled::<HeapUsage>() {
            self.note(Heap { time: writer.now(), used: heap_used as u64 });
        }
    }

    #[inline]
    fn note(&self, Heap { time, used }: Heap) {
        if self.heap_noted.get().is_none_or(|noted| time - noted >= HEAP_INTERVAL) {
            self.heap_noted.set(Some(time));
            self.probe.writer().emit_between(time, time, &HeapUsage { heap_used: used });
        }
    }

    #[cold]
    fn begin_cycle(&self, before: Heap) -> Cycle {
        // Tools join a collection's events by this number, so two heaps must not share one.
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let id = NEXT_ID.fetch_add(1, Relaxed);
        self.summarise(id, "Before GC", before);
        Cycle { id, before, after: before, paused: Duration::ZERO, longest: Duration::ZERO }
    }

    fn summarise(&self, gc_id: u32, when: &str, Heap { time, used }: Heap) {
        self.probe.writer().emit_between(time, time, &HeapSummary { gc_id, when, heap_used: used });
    }
}

/// The causes of cycles that the adapters give.
#[cfg(any(feature = "luau", feature = "piccolo"))]
impl Collector {
    pub(super) const ALLOCATION: &str = "Allocation";

    /// Ends a step that was a whole collection, and the cycle that it cut short.
    pub(super) fn end_full(
        &self,
        step: Step,
        heap_used: usize,
        walk: impl FnOnce() -> Option<Stack>,
    ) {
        self.end_cycle(Self::ALLOCATION);
        self.stack.set(None);
        self.end_step(step, "full", heap_used, walk);
        self.end_cycle("Explicit");
    }
}

impl fmt::Debug for Collector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Collector").field(&self.name).finish()
    }
}
