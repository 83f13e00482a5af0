//! Finds stops, collections and compilations among tracepoints, by their numbers.
//!
//! A retired tracepoint keeps its number, so these hold for every version of OpenJ9.

use super::catalog::Parameters;
use crate::events::import::Safepoint;
use crate::events::{Collection, Compilation, GcPause, GcPhase};
use crate::import::output::{Code, Output, timespan};
use crate::limits::import::{NAME_BYTES, OPEN_STOPS};
use crate::schema::Scope;
use crate::text::Nanos;
use crate::write::{Class, Method, Thread};
use foldhash::HashMap;

/// The thread that wrote a tracepoint.
#[derive(Clone, Copy)]
pub(super) struct Actor<'a> {
    pub(super) number: usize,
    /// The buffer that keeps a second copy of the collector's tracepoints.
    pub(super) is_history: bool,
    pub(super) handle: &'a Thread,
}

/// A thread has asked all others to stop, and not yet released them.
struct Stop {
    thread: usize,
    /// Requests nest.
    depth: u64,
    start: i64,
    reached: Option<i64>,
    /// The last collection that began in it.
    collection: Option<(u32, &'static str)>,
}

/// Work whose closing tracepoint is still to come, from the thread that began it.
struct Open {
    thread: usize,
    name: &'static str,
    start: i64,
    closed_by: (&'static [u8], u32),
}

struct Compile {
    start: i64,
    level: u16,
    method: String,
}

#[derive(Default)]
pub(super) struct Activity {
    stops: Vec<Stop>,
    /// What set off the collections under way, and the bytes in use then.
    cause: Option<(Open, Option<i64>)>,
    collection: Option<Open>,
    phase: Option<Open>,
    compiles: HashMap<usize, Compile>,
    collections: u32,
    /// The count of collections when `cause` began.
    collections_before: u32,
    compilations: u32,
    /// With `j9mm` in the trace, `omrmm` only repeats it.
    has_j9mm: bool,
    /// The collection under way is in a stop.
    is_in_stop: bool,
    /// The number and the longest of the collections that were in none.
    outside: (u64, i64),
    unclosed_stops: u64,
    damaged_records: u64,
}

impl Activity {
    #[inline]
    pub(super) fn take(
        &mut self,
        actor: Actor<'_>,
        time: i64,
        id: (&[u8], u32),
        parameters: Parameters<'_>,
        out: &mut Output<'_>,
    ) {
        match id {
            (b"j9vm", 361 | 371 | 376) => self.stop(actor, time, id.1, out),
            (b"j9mm", _) => self.collector(actor, time, id, parameters, out),
            (b"omrmm", _) if !self.has_j9mm => self.collector(actor, time, id, parameters, out),
            (b"j9jit", 2 | 3 | 5 | 18 | 44) => self.compiler(actor, time, id.1, parameters, out),
            _ => {}
        }
    }

    /// Forgets what a thread had begun: its next entries are missing.
    pub(super) fn interrupt(&mut self, thread: usize, by_damage: bool) {
        self.stops.retain(|stop| stop.thread != thread);
        self.cause.take_if(|(cause, _)| cause.thread == thread);
        self.collection.take_if(|open| open.thread == thread);
        self.phase.take_if(|open| open.thread == thread);
        self.compiles.remove(&thread);
        self.damaged_records += u64::from(by_damage);
    }

    fn stop(&mut self, actor: Actor<'_>, time: i64, number: u32, out: &mut Output<'_>) {
        let Some(index) = self.stops.iter().position(|stop| stop.thread == actor.number) else {
            if number == 361 {
                if self.stops.len() == OPEN_STOPS {
                    self.stops.remove(0);
                    self.unclosed_stops += 1;
                }
                self.stops.push(Stop {
                    thread: actor.number,
                    depth: 1,
                    start: time,
                    reached: None,
                    collection: None,
                });
            }
            return;
        };
        let stop = &mut self.stops[index];
        match number {
            361 => stop.depth += 1,
            371 => stop.reached = stop.reached.or(Some(time)),
            _ if stop.depth > 1 => stop.depth -= 1,
            _ => {
                let Stop { start, reached, collection, .. } = self.stops.remove(index);
                let at = out.at(start, time, Some(actor.handle));
                let time_to_stop = reached.map(|reached| timespan(reached - start));
                match collection {
                    Some((gc_id, name)) => out.write(at, &GcPause { gc_id, name, stack: None }),
                    None => out.write(at, &Safepoint { name: "Exclusive access", time_to_stop }),
                }
            }
        }
    }

    fn collector(
        &mut self,
        actor: Actor<'_>,
        time: i64,
        id: (&[u8], u32),
        parameters: Parameters<'_>,
        out: &mut Output<'_>,
    ) {
        let component: &[u8] = if id.0 == b"j9mm" { b"j9mm" } else { b"omrmm" };
        let open = |name, end| Open {
            thread: actor.number,
            name,
            start: time,
            closed_by: (component, end),
        };
        // The history's copy follows the thread's own, so it finds that one open.
        let is_new = |open: Option<&Open>| {
            !actor.is_history || open.is_none_or(|open| open.thread == actor.number)
        };
        let closes = |open: &Open| open.thread == actor.number && open.closed_by == id;
        match opens(id) {
            Some((Level::Cause, name, end))
                if is_new(self.cause.as_ref().map(|(cause, _)| cause)) =>
            {
                self.cause = Some((open(name, end), used(parameters).filter(|_| id.0 == b"j9mm")));
                self.collections_before = self.collections;
                self.has_j9mm |= id.0 == b"j9mm";
            }
            Some((Level::Collection, name, end)) if is_new(self.collection.as_ref()) => {
                // Unless this is the same collection again, in `j9mm` after `omrmm`.
                if self
                    .collection
                    .replace(open(name, end))
                    .is_none_or(|old| old.closed_by.0 == id.0)
                {
                    self.collections = self.collections.wrapping_add(1);
                }
                self.has_j9mm |= id.0 == b"j9mm";
                // Of the threads that have asked for a stop, one has been granted it.
                let gc_id = self.gc_id();
                let rank = |stop: &&mut Stop| (stop.thread == actor.number, stop.reached.is_some());
                let stop = self.stops.iter_mut().rev().max_by_key(rank);
                self.is_in_stop = stop.map(|stop| stop.collection = Some((gc_id, name))).is_some();
            }
            Some((Level::Phase, name, end)) if is_new(self.phase.as_ref()) => {
                self.phase = Some(open(name, end))
            }
            Some(_) => {}
            None => {
                if let Some(phase) =
                    self.phase.take_if(|open| closes(open)).filter(|_| out.wants_details())
                {
                    let event = GcPhase { gc_id: self.gc_id(), name: phase.name };
                    out.write(out.at(phase.start, time, Some(actor.handle)), &event);
                } else if let Some(collection) = self.collection.take_if(|open| closes(open)) {
                    self.write_collection(&collection, time, out);
                } else if let Some((cause, before)) = self.cause.take_if(|(open, _)| closes(open))
                    && let (Some(before), Some(after)) = (before, used(parameters))
                    && self.collections != self.collections_before
                    && out.wants_details()
                {
                    out.heap(self.gc_id(), [(cause.start, before), (time, after)]);
                }
            }
        }
    }

    fn gc_id(&self) -> u32 {
        self.collections.saturating_sub(1)
    }

    fn write_collection(&mut self, open: &Open, end: i64, out: &mut Output<'_>) {
        if !self.is_in_stop {
            self.outside = (self.outside.0 + 1, self.outside.1.max(end - open.start));
        }
        if out.wants_details() {
            let (name, paused) = (open.name, timespan(end - open.start));
            let cause = self.cause.as_ref().map_or("", |(cause, _)| cause.name);
            let event = Collection {
                gc_id: self.gc_id(),
                name,
                cause,
                sum_of_pauses: paused,
                longest_pause: paused,
            };
            out.collection(open.start, end, matches!(name, "Scavenge" | "Partial GC"), &event);
        }
    }

    fn compiler(
        &mut self,
        actor: Actor<'_>,
        time: i64,
        number: u32,
        mut parameters: Parameters<'_>,
        out: &mut Output<'_>,
    ) {
        if number == 2 {
            let levels: [&[u8]; 6] =
                [b"no-opt", b"cold", b"warm", b"hot", b"very-hot", b"scorching"];
            let level = parameters.string().unwrap_or_default();
            let level = levels.iter().position(|name| level == *name).unwrap_or(0) as u16;
            let method = parameters.string().unwrap_or(b"unknown.unknown");
            let method =
                String::from_utf8_lossy(&method[..method.len().min(4 * NAME_BYTES)]).into_owned();
            self.compiles.insert(actor.number, Compile { start: time, level, method });
            return;
        }
        let Some(Compile { start, level, method }) = self.compiles.remove(&actor.number) else {
            return;
        };
        let qualified = method.split('(').next().unwrap_or_default();
        let (class, name) = qualified.rsplit_once('.').unwrap_or(("unknown", qualified));
        let method = Method::new(&Class::new(class), name);
        // OpenJ9 compiles on threads of its own, and nothing waits for them.
        if self.compilations == 0 {
            out.with(|writer| Ok(writer.set_scope::<Compilation>(Scope::Concurrent)?));
        }
        let event = Compilation {
            compile_id: self.compilations,
            method: &method,
            compile_level: level,
            succeeded: number != 5,
            stack: None,
        };
        out.write(out.at(start, time, Some(actor.handle)), &event);
        self.compilations = self.compilations.wrapping_add(1);
    }

    pub(super) fn finish(self, out: &mut Output<'_>) {
        if let unclosed @ 1.. = self.unclosed_stops + self.stops.len() as u64 {
            let message = format!(
                "stops that are still open where the trace ends have no duration and are left out ({unclosed})"
            );
            out.notice(Code::Info, &message);
        }
        if let (count @ 1.., longest) = self.outside {
            let message = format!(
                "collections whose stop is not in the trace do not count as pauses ({count}); the longest took {}",
                Nanos(longest)
            );
            out.notice(Code::Info, &message);
        }
        if let count @ 1.. = self.damaged_records {
            let message =
                format!("trace records are damaged or missing, and each leaves a gap ({count})");
            out.notice(Code::Incomplete, &message);
        }
    }
}

enum Level {
    Cause,
    Collection,
    Phase,
}

/// What a tracepoint of the collector's begins, and the number of the one that ends it.
fn opens(id: (&[u8], u32)) -> Option<(Level, &'static str, u32)> {
    Some(match id {
        (b"j9mm", 131) => (Level::Cause, "System.gc()", 51),
        (b"j9mm", 133) => (Level::Cause, "Allocation Failure", 134),
        (b"j9mm", 132) => (Level::Cause, "Concurrent Collection", 75),
        (b"j9mm", 64) => (Level::Collection, "Scavenge", 560),
        (b"j9mm", 474) => (Level::Collection, "Global GC", 475),
        (b"j9mm", 345) => (Level::Collection, "Partial GC", 346),
        (b"j9mm", 347) => (Level::Collection, "Global Mark Step", 348),
        (b"j9mm", 54) => (Level::Phase, "Mark", 55),
        (b"j9mm", 56) => (Level::Phase, "Sweep", 57),
        (b"j9mm", 136) => (Level::Phase, "Compact", 137),
        (b"j9mm", 60) => (Level::Phase, "Unload Classes", 94),
        (b"omrmm", 0) => (Level::Cause, "System.gc()", 1),
        (b"omrmm", 10) => (Level::Cause, "Allocation Failure", 11),
        (b"omrmm", 8) => (Level::Collection, "Scavenge", 9),
        (b"omrmm", 14) => (Level::Collection, "Global GC", 15),
        _ => return None,
    })
}

/// The bytes in use, from the free and total bytes of the new space and of the old.
fn used(mut parameters: Parameters<'_>) -> Option<i64> {
    let mut space = || {
        let free = parameters.word()?;
        Some(parameters.word()?.saturating_sub(free))
    };
    i64::try_from(space()?.checked_add(space()?)?).ok()
}
