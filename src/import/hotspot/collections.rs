//! Writes pauses and phases as the events that HotSpot's own recorder has for them.
//!
//! A young or full pause is a collection. The pauses and phases of a concurrent cycle add up to one.

use super::record::{Change, Concurrent, Part, Pause};
use crate::events::import::{
    ConcurrentModeFailure, ConcurrentWork, DutyCycle, EvacuationFailed, Promotion, PromotionFailed,
};
use crate::events::{Collection, GcConcurrentPhase, GcPause, GcPhase};
use crate::import::names::Name;
use crate::import::output::{Output, timespan};

/// Generational ZGC runs two cycles at once; no collector runs more.
const OPEN_CYCLES: usize = 4;

#[derive(Default)]
struct Cycle {
    id: u32,
    collector: &'static str,
    cause: Name,
    start: i64,
    end: i64,
    paused_ns: i64,
    longest_ns: i64,
    /// The first and the last size of the heap, each with its time.
    heap: Option<[(i64, i64); 2]>,
}

#[derive(Default)]
pub(super) struct Collections {
    /// For a log without identifiers: the next one, and that of the cycle under way.
    next_id: u32,
    cycle_id: Option<u32>,
    /// The last step was the one that Shenandoah takes before the first pause of a cycle.
    just_started: bool,
    cycles: Vec<Cycle>,
}

impl Collections {
    /// Gives a pause its identifier, and counts it towards its cycle.
    #[inline]
    pub(super) fn enrol(&mut self, start: i64, pause: &mut Pause, out: &mut Output<'_>) {
        let id = self.identify(pause.id, pause.part);
        pause.id = Some(id);
        self.just_started = false;
        if pause.part == Part::Young && &*pause.name == "Pause Initial Mark" {
            self.cycle_id = None;
        }
        if matches!(pause.part, Part::CycleStart | Part::Cycle) && out.wants_details() {
            let cycle = self.step(id, start, start + pause.duration_ns, pause.heap, out);
            cycle.paused_ns = cycle.paused_ns.saturating_add(pause.duration_ns);
            cycle.longest_ns = cycle.longest_ns.max(pause.duration_ns);
            if cycle.collector.is_empty() {
                cycle.collector = pause.collector;
            }
        }
    }

    pub(super) fn concurrent(&mut self, end: i64, phase: &Concurrent, out: &mut Output<'_>) {
        let gc_id = self.identify(phase.id, phase.part);
        self.just_started = phase.part == Part::CycleStart;
        let (start, name) = ((end - phase.duration_ns).max(0), &*phase.name);
        if !name.is_empty() {
            out.span(start, start + phase.duration_ns, &GcConcurrentPhase { gc_id, name });
        }
        if !out.wants_details() {
            return;
        }
        if let Some(working_time) = phase.working_ns.map(timespan) {
            out.span(
                start,
                start + phase.duration_ns,
                &ConcurrentWork { gc_id, name, working_time },
            );
        }
        // Returning memory to the system is no part of a cycle.
        if name.starts_with("Concurrent uncommit") {
            return;
        }
        let cycle = self.step(gc_id, start, end, None, out);
        if name.is_empty() || cycle.collector.is_empty() {
            cycle.collector = phase.collector;
        }
        cycle.measure(if name.is_empty() { cycle.start } else { start }, end, phase.heap);
        if name.is_empty() {
            cycle.cause = phase.cause.clone();
            self.cycles.pop().inspect(|cycle| cycle.write(out));
        }
    }

    #[inline]
    fn identify(&mut self, logged: Option<u32>, part: Part) -> u32 {
        let goes_on = part == Part::Cycle || part == Part::CycleStart && self.just_started;
        if let Some(id) = logged.or(self.cycle_id.filter(|_| goes_on)) {
            return id;
        }
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        if matches!(part, Part::CycleStart | Part::Cycle) {
            self.cycle_id = Some(id);
        }
        id
    }

    /// Extends a cycle, which becomes the last in `cycles`.
    fn step(
        &mut self,
        id: u32,
        start: i64,
        end: i64,
        heap: Option<Change>,
        out: &mut Output<'_>,
    ) -> &mut Cycle {
        let mut cycle = match self.cycles.iter().position(|cycle| cycle.id == id) {
            Some(index) => self.cycles.remove(index),
            None => Cycle { id, start, end, ..Cycle::default() },
        };
        if self.cycles.len() == OPEN_CYCLES {
            self.cycles.remove(0).write(out);
        }
        (cycle.start, cycle.end) = (cycle.start.min(start), cycle.end.max(end));
        cycle.measure(start, end, heap);
        self.cycles.push_mut(cycle)
    }

    pub(super) fn finish(&mut self, out: &mut Output<'_>) {
        self.cycles.drain(..).for_each(|cycle| cycle.write(out));
    }

    /// Writes a pause that has its identifier and its place.
    #[inline]
    pub(super) fn write(start: i64, pause: &Pause, out: &mut Output<'_>) {
        let (gc_id, end) = (pause.id.unwrap_or(0), start + pause.duration_ns);
        out.span(start, end, &GcPause { gc_id, name: &pause.name, stack: None });
        if out.wants_details() {
            write_details(gc_id, start, end, pause, out);
        }
    }
}

fn write_details(gc_id: u32, start: i64, end: i64, pause: &Pause, out: &mut Output<'_>) {
    if let Part::Young | Part::Full = pause.part {
        let is_young = pause.part == Part::Young;
        let name = match pause.collector {
            "" if is_young => "Young",
            "" => "Full",
            name => name,
        };
        let paused = timespan(pause.duration_ns);
        let collection = Collection {
            gc_id,
            name,
            cause: &pause.cause,
            sum_of_pauses: paused,
            longest_pause: paused,
        };
        out.collection(start, end, is_young, &collection);
        if let Some(heap) = pause.heap {
            out.heap(gc_id, [(start, heap.before), (end, heap.after)]);
        }
    }
    // The log gives phases no times of their own, so they follow each other from the start.
    let mut from = start;
    for (name, duration_ns) in &pause.phases {
        let to = end.min(from.saturating_add(*duration_ns));
        out.span(from, to, &GcPhase { gc_id, name });
        from = to;
    }
    if let Some(promoted) = pause.promoted {
        out.instant(end, &Promotion { gc_id, promoted: promoted as u64 });
    }
    if let Some(percent) = pause.duty_cycle {
        out.instant(end, &DutyCycle { gc_id, percent: percent.into() });
    }
    if pause.failures.promotion {
        out.instant(start, &PromotionFailed { gc_id });
    }
    if pause.failures.concurrent_mode {
        out.instant(start, &ConcurrentModeFailure { gc_id });
    }
    if pause.failures.evacuation {
        out.instant(start, &EvacuationFailed { gc_id });
    }
}

impl Cycle {
    fn measure(&mut self, start: i64, end: i64, heap: Option<Change>) {
        if let Some(Change { before, after }) = heap {
            self.heap = Some([self.heap.map_or((start, before), |[first, _]| first), (end, after)]);
        }
    }

    fn write(&self, out: &mut Output<'_>) {
        let collection = Collection {
            gc_id: self.id,
            name: if self.collector.is_empty() { "Concurrent" } else { self.collector },
            cause: &self.cause,
            sum_of_pauses: timespan(self.paused_ns),
            longest_pause: timespan(self.longest_ns),
        };
        out.collection(self.start, self.end, self.collector == "ZGC Minor", &collection);
        if let Some(heap) = self.heap {
            out.heap(self.id, heap);
        }
    }
}
