//! The calls that a VM's thread makes.

use super::clock::{Clock, Timestamp};
use super::digest::{self, Step};
use super::lane::Lane;
use super::lock::Inside;
use super::ring::{NoRoom, Ring};
use super::shared::Shared;
use super::types::{Declared, DynamicType, Switch};
use super::{Error, Handle};
use crate::schema::{DefError, Role};
use crate::write::encode::{Encode, Measured};
use crate::write::{Checked, Entry, Event, EventType, Naming, Record, Stack, Thread, Value};
use std::cell::Cell;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// One thread's way into a recording, from [`Handle::writer`]. Clones share the thread's ring.
///
/// In the steady state no call locks or allocates. None is safe in a signal handler.
#[derive(Clone)]
pub struct Writer(Rc<Inner>);

struct Inner {
    shared: Arc<Shared>,
    lane: Lane,
    clock: Clock,
    thread: Thread,
    link: Cell<Link>,
    /// The clock reading that ended the last pause under a threshold.
    last_step: Cell<u64>,
}

/// How a writer stands to its ring.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// The ring has yet to be told whose it is.
    Unbound,
    Bound,
    /// No one reads the ring, or it is another process's.
    Cut,
}

impl Writer {
    /// Without a lane, every event counts as lost.
    pub(super) fn new(shared: Arc<Shared>, lane: Option<Lane>, thread: Thread) -> Self {
        let link = Cell::new(if lane.is_some() { Link::Unbound } else { Link::Cut });
        let lane = lane.unwrap_or_else(unread_lane);
        lane.producer.forget_room();
        let clock = Clock::new(shared.clock.clone());
        Self(Rc::new(Inner { shared, lane, clock, thread, link, last_step: Cell::new(0) }))
    }

    /// Records an event that happens now.
    #[inline(always)]
    pub fn emit<E: Event>(&self, event: &E) {
        if let Some(declared) = self.0.wanted(E::TYPE) {
            self.0.emit_now(declared, event);
        }
    }

    /// Records an event that lasts until the guard is dropped. Its fields can change until then.
    #[inline(always)]
    pub fn span<E: Event>(&self, event: E) -> Span<'_, E> {
        let declared = self.0.wanted(E::TYPE);
        let start = if declared.is_some() { self.now() } else { Timestamp::default() };
        Span { writer: &self.0, declared, start, event }
    }

    /// Reads the recording's clock.
    #[inline(always)]
    pub fn now(&self) -> Timestamp {
        self.0.clock.now()
    }

    /// Records an event that began at `start` and ends now.
    #[inline(always)]
    pub fn emit_since<E: Event>(&self, start: Timestamp, event: &E) {
        if let Some(declared) = self.0.wanted(E::TYPE) {
            self.0.emit_since(declared, start, event);
        }
    }

    /// Records an event whose start and end are both known.
    #[inline]
    pub fn emit_between<E: Event>(&self, start: Timestamp, end: Timestamp, event: &E) {
        if let Some(declared) = self.0.wanted(E::TYPE) {
            self.0.write(declared, start, end, Record::of(event), || event.naming());
        }
    }

    /// Records an event of a type that was declared at run time, with one value for each field. It
    /// ends now, and began at `start` if that is given.
    pub fn emit_values(
        &self,
        ty: &DynamicType,
        start: Option<Timestamp>,
        stack: Option<&Stack>,
        values: &[Value],
    ) -> Result<(), Error> {
        let declared = &*ty.declared;
        if !ty.is_enabled() {
            return Ok(());
        } else if ty.recorder != self.0.shared.serial {
            return Err(
                DefError::new(declared.def.name(), "another recorder declared this type").into()
            );
        }
        let end = self.now();
        let record = Checked::record(&declared.def, stack, values)?;
        self.0.write(declared, start.unwrap_or(end), end, record, || {
            let [kind, name, scope] = declared.naming_fields.map(|index| match values[index?] {
                Value::Str(text) => Some(text),
                Value::Symbol(symbol) => Some(symbol.as_str()),
                Value::Method(method) => Some(method.name()),
                _ => None,
            });
            Naming { kind, name, scope }
        });
        Ok(())
    }

    /// Whether events of a type are recorded now. Ask before work that only the event needs.
    #[inline(always)]
    pub fn is_enabled<E: Event>(&self) -> bool {
        self.0.wanted(E::TYPE).is_some()
    }

    /// Whether events of a type are recorded with a stack. Ask before walking one.
    #[inline]
    pub fn wants_stack<E: Event>(&self) -> bool {
        self.0.wanted(E::TYPE).is_some_and(|declared| declared.switch().wants_stack())
    }

    /// The duration under which events of a type only count in totals.
    #[inline]
    pub fn threshold<E: Event>(&self) -> std::time::Duration {
        std::time::Duration::from_nanos(
            self.0.wanted(E::TYPE).map_or(0, |declared| declared.switch().threshold()),
        )
    }

    /// How often the settings ask for events of a type, if they say and it is on.
    pub fn period<E: Event>(&self) -> Option<std::time::Duration> {
        self.0.wanted(E::TYPE)?.period()
    }

    /// The recorder that this writes to.
    pub fn handle(&self) -> Handle {
        Handle(self.0.shared.clone())
    }

    pub(super) fn shared(&self) -> &Arc<Shared> {
        &self.0.shared
    }

    /// Keeps a forked child out of its parent's ring.
    #[cfg(unix)]
    pub(super) fn cut(&self) {
        self.0.link.set(Link::Cut);
        self.0.lane.producer.forget_room();
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Writer").field(&self.0.thread).finish()
    }
}

fn unread_lane() -> Lane {
    Lane::new(Ring::private(1).split().0)
}

impl Inner {
    /// The type, if it is on. While no recorder wants it, this is one load and a branch.
    #[inline(always)]
    fn wanted(&self, ty: &'static EventType) -> Option<&Declared> {
        let slot = ty.gate.load(Relaxed);
        if slot == 0 {
            return None;
        }
        let declared = self.shared.types.by_slot(slot).or_else(|| self.shared.meet(ty))?;
        declared.switch().is_on().then_some(declared)
    }

    /// Not inlined, so that a call site is small and costs nothing while its type is off.
    #[inline(never)]
    fn emit_now<E: Event>(&self, declared: &Declared, event: &E) {
        let now = self.clock.now();
        self.write(declared, now, now, Record::of(event), || event.naming());
    }

    #[inline(never)]
    fn emit_since<E: Event>(&self, declared: &Declared, start: Timestamp, event: &E) {
        self.write(declared, start, self.clock.now(), Record::of(event), || event.naming());
    }

    #[inline(always)]
    fn write<'a>(
        &self,
        declared: &Declared,
        start: Timestamp,
        end: Timestamp,
        mut record: Record<'a, impl Encode>,
        naming: impl FnOnce() -> Naming<'a>,
    ) {
        let (switch, duration) = (declared.switch(), end.nanos.saturating_sub(start.nanos));
        record.stack = record.stack.filter(|_| switch.wants_stack());
        if record.timed && duration < switch.threshold() {
            self.write_short(declared, start, end, record.stack, naming());
        } else {
            let contents = record.contents(switch.id(), start.nanos, duration, self.thread.0.key());
            self.commit(switch, start.nanos, &contents, false);
        }
    }

    /// An event under its threshold still counts: in a burst if it is a pause, or else in a total.
    #[inline(never)]
    fn write_short(
        &self,
        declared: &Declared,
        start: Timestamp,
        end: Timestamp,
        stack: Option<&Stack>,
        naming: Naming,
    ) {
        let (def, switch, duration) =
            (&declared.def, declared.switch(), end.nanos.saturating_sub(start.nanos));
        if def.role != Some(Role::Pause) {
            return self.commit(
                switch,
                start.nanos,
                &digest::short(switch.id(), start.nanos, duration, switch.threshold()),
                true,
            );
        }
        let step = Step {
            start: start.nanos,
            duration,
            is_leaf: start.reading != 0 && end.reading == start.reading + 1,
            follows: start.reading == self.last_step.replace(end.reading) + 1,
            thread_key: self.thread.0.key(),
            stack,
            kind: naming.kind.or(def.kind.as_deref()).unwrap_or_default(),
            name: naming.name.unwrap_or(if def.label.is_empty() { &def.name } else { &def.label }),
            scope: naming.scope.unwrap_or(switch.scope().name()),
        };
        self.commit(switch, start.nanos, &step.record(), true);
    }

    /// Sends the pool entries that the ring lacks and then the record, or counts it as lost.
    #[inline(always)]
    fn commit(&self, switch: Switch, start: u64, contents: &impl Encode, is_control: bool) {
        // Before the first entry, since all of an event's must be of one epoch. An event with none
        // checks too, or the flusher would carry the old epoch's entries into every chunk.
        if self.lane.epoch.get() != self.shared.epoch() {
            self.change_epoch();
        }
        let mut outcome = Ok(());
        contents.entries(&mut |entry| {
            if !self.lane.has_sent(entry.id()) {
                outcome = self.send(entry, switch.is_vital());
            }
            outcome.is_ok()
        });
        let record = Measured::new(contents);
        if let Err(reason) =
            outcome.and_then(|()| self.push(&record, is_control, switch.is_vital()))
        {
            self.lose(switch, reason, start, record.reservation());
        }
    }

    #[inline(always)]
    fn push(
        &self,
        record: &Measured<impl Encode>,
        is_control: bool,
        vital: bool,
    ) -> Result<(), NoRoom> {
        while !self.lane.producer.try_push(record, is_control) {
            self.make_room(record.reservation(), vital)?;
        }
        Ok(())
    }

    #[cold]
    fn make_room(&self, reservation: usize, vital: bool) -> Result<(), NoRoom> {
        match self.link.get() {
            Link::Bound => {}
            Link::Cut => return Err(NoRoom::Reentered),
            Link::Unbound => {
                let bind = digest::bind(&self.thread.0);
                let record = Measured::new(&bind);
                self.wait_for_room(record.reservation(), true)?;
                self.lane.producer.try_push(&record, true);
                self.link.set(Link::Bound);
            }
        }
        self.wait_for_room(reservation, vital)
    }

    /// Waits only if the settings say so.
    fn wait_for_room(&self, reservation: usize, vital: bool) -> Result<(), NoRoom> {
        let producer = &self.lane.producer;
        let mut outcome = producer.make_room(reservation, vital);
        if matches!(outcome, Ok(()) | Err(NoRoom::Full)) && producer.should_wake(reservation) {
            self.shared.wake();
        }
        if outcome == Err(NoRoom::Full) && self.shared.waits_when_full && Inside::first().is_some()
        {
            self.shared.wait_while_recording(|| {
                outcome = producer.make_room(reservation, vital);
                outcome.is_err()
            });
        }
        outcome
    }

    #[cold]
    fn send(&self, entry: &Entry, vital: bool) -> Result<(), NoRoom> {
        for part in entry.parts().iter().filter(|part| !self.lane.has_sent(part.id())) {
            self.send(part, vital)?;
        }
        self.push(&Measured::new(&digest::define(entry)), true, vital)?;
        self.lane.mark_sent(entry.id());
        Ok(())
    }

    /// If there is no room to say so, the old epoch goes on, which is safe.
    #[cold]
    fn change_epoch(&self) {
        let epoch = self.shared.epoch();
        if self.push(&Measured::new(&digest::epoch()), true, false).is_ok() {
            self.lane.start_epoch(epoch);
        }
    }

    #[cold]
    fn lose(&self, switch: Switch, reason: NoRoom, start: u64, bytes: usize) {
        self.shared.losses.count(switch.id(), reason, start, bytes);
        if self.link.get() != Link::Cut {
            self.lane.producer.note_loss(self.clock.last());
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.link.get() != Link::Cut && self.shared.is_recording() {
            let _inside = Inside::enter();
            self.shared.return_lane(std::mem::replace(&mut self.lane, unread_lane()));
        }
    }
}

/// An event that is under way. It is recorded when this is dropped, and derefs to its fields.
#[must_use = "the event ends when this is dropped"]
pub struct Span<'a, E: Event> {
    writer: &'a Inner,
    /// `None` if the type was off.
    declared: Option<&'a Declared>,
    start: Timestamp,
    event: E,
}

impl<E: Event + fmt::Debug> fmt::Debug for Span<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Span").field("start", &self.start).field("event", &self.event).finish()
    }
}

impl<E: Event> Span<'_, E> {
    /// Ends the span and records nothing.
    pub fn discard(mut self) {
        self.declared = None;
    }
}

impl<E: Event> Deref for Span<'_, E> {
    type Target = E;

    fn deref(&self) -> &E {
        &self.event
    }
}

impl<E: Event> DerefMut for Span<'_, E> {
    fn deref_mut(&mut self) -> &mut E {
        &mut self.event
    }
}

impl<E: Event> Drop for Span<'_, E> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(declared) = self.declared {
            self.writer.emit_since(declared, self.start, &self.event);
        }
    }
}
