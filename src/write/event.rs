//! What generated code implements, and the layout that every event shares.

use super::encode::{Encode, Padded, When};
use super::{Fields, Method, Stack, Symbol};
use crate::schema::EventDef;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A typed event. [`schema`](crate::schema) generates these.
///
/// An implementation that disagrees with its own declaration garbles its events, and nothing else.
pub trait Event {
    /// The type that all these events have.
    const TYPE: &'static EventType;
    /// Whether the declaration has a duration.
    const TIMED: bool;
    /// Whether the declaration has a stack.
    const HAS_STACK: bool;

    /// The declared fields, in order.
    fn fields(&self) -> impl Fields;

    /// The event's stack.
    fn stack(&self) -> Option<&Stack> {
        None
    }

    /// What a pause is called, for the burst that stands for it when it is under its threshold.
    #[doc(hidden)]
    fn naming(&self) -> Naming<'_> {
        Naming::default()
    }
}

/// A typed struct inside an event.
pub trait Struct {
    /// The declared fields, in order.
    fn fields(&self) -> impl Fields;
}

/// What one event's own fields say about it, where they differ from its type's.
#[derive(Clone, Copy, Debug, Default)]
#[doc(hidden)]
pub struct Naming<'a> {
    /// The field `kind`.
    pub kind: Option<&'a str>,
    /// The field `name`, `operation` or `method`.
    pub name: Option<&'a str>,
    /// The field `scope`.
    pub scope: Option<&'a str>,
}

/// A field that can give a part of a [`Naming`].
#[doc(hidden)]
pub trait Text {
    /// The field as text.
    fn text(&self) -> Option<&str>;
}

impl Text for &str {
    fn text(&self) -> Option<&str> {
        Some(self)
    }
}

impl Text for &Symbol {
    fn text(&self) -> Option<&str> {
        Some(self.as_str())
    }
}

impl Text for &Method {
    fn text(&self) -> Option<&str> {
        Some(self.name())
    }
}

impl<T: Text> Text for Option<T> {
    fn text(&self) -> Option<&str> {
        self.as_ref()?.text()
    }
}

/// The identity of an event type that is known at compile time. Each is a `static`.
pub struct EventType {
    declare: fn() -> EventDef,
    name: OnceLock<String>,
    slot: AtomicU32,
    /// What an emit reads first: 0 while no recorder wants the type, and otherwise its slot.
    #[cfg_attr(not(feature = "record"), allow(dead_code))]
    pub(crate) gate: AtomicU32,
}

impl EventType {
    /// The slot of a type that no recorder has met yet.
    pub(crate) const UNMET: u32 = 1;

    /// A type with this declaration.
    pub const fn new(declare: fn() -> EventDef) -> Self {
        Self {
            declare,
            name: OnceLock::new(),
            slot: AtomicU32::new(0),
            gate: AtomicU32::new(Self::UNMET),
        }
    }

    /// Builds the declaration.
    pub fn def(&self) -> EventDef {
        (self.declare)()
    }

    /// The full name, for which the declaration is built only once.
    pub(crate) fn name(&self) -> &str {
        self.name.get_or_init(|| self.def().name)
    }

    /// A small number that no other type in the process has, for indexing tables.
    pub(crate) fn slot(&self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(EventType::UNMET + 1);
        if self.slot.load(Relaxed) == 0 {
            // Of two threads that race here, the first to store decides.
            let _ = self.slot.compare_exchange(0, NEXT.fetch_add(1, Relaxed), Relaxed, Relaxed);
        }
        self.slot.load(Relaxed)
    }
}

impl fmt::Debug for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EventType").field(&self.name()).finish()
    }
}

/// An event as its type lays it out, whether that is known at compile time or not.
pub(crate) struct Record<'a, F> {
    pub timed: bool,
    pub has_stack: bool,
    pub stack: Option<&'a Stack>,
    pub fields: F,
}

impl<'a> Record<'a, ()> {
    #[inline(always)]
    pub(crate) fn of<E: Event>(event: &'a E) -> Record<'a, impl Encode> {
        Record {
            timed: E::TIMED,
            has_stack: E::HAS_STACK,
            stack: event.stack(),
            fields: event.fields(),
        }
    }
}

impl<F: Encode> Record<'_, F> {
    /// Everything after the record's size. Seven bytes of time last six days, and four of
    /// duration a quarter of a second; larger values take more.
    #[inline(always)]
    pub(crate) fn contents(
        self,
        type_id: u64,
        start: u64,
        duration: u64,
        thread_key: u64,
    ) -> impl Encode {
        (
            Padded::<1>(type_id),
            Padded::<7>(start),
            When(self.timed, Padded::<4>(duration)),
            Padded::<1>(thread_key),
            When(self.has_stack, self.stack),
            self.fields,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_costs_one_declaration() {
        static BUILT: AtomicU32 = AtomicU32::new(0);
        let ty = EventType::new(|| EventDef::new(format!("E{}", BUILT.fetch_add(1, Relaxed))));
        assert_eq!([ty.name(), ty.name()], ["E0", "E0"]);
    }
}
