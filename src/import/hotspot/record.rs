//! What the two grammars find in a GC log, before it has a place on the time line.

use crate::import::names::Name;

/// When a record was written. A log may give either clock, both or neither. The date orders first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::import) struct Stamp {
    pub(super) unix_ns: Option<i64>,
    pub(super) uptime_ns: Option<i64>,
}

/// The bytes in use before and after some work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Change {
    pub(super) before: i64,
    pub(super) after: i64,
}

impl Change {
    pub(super) fn growth(self) -> i64 {
        self.after - self.before
    }
}

/// Which collection a pause or a phase belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Part {
    /// The pause is a whole collection of the young generation.
    #[default]
    Young,
    /// The pause is a whole collection of the heap.
    Full,
    /// The first step of a concurrent cycle.
    CycleStart,
    /// Any later step.
    Cycle,
}

/// The ways in which a collection can run out of room.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Failures {
    pub(super) promotion: bool,
    pub(super) concurrent_mode: bool,
    pub(super) evacuation: bool,
}

/// One stop of the world for the collector.
#[derive(Clone, Debug, Default)]
pub(super) struct Pause {
    pub(super) id: Option<u32>,
    pub(super) duration_ns: i64,
    pub(super) part: Part,
    /// Such as `Pause Young`.
    pub(super) name: Name,
    /// The collector, as a recording names it, or empty if the log does not tell.
    pub(super) collector: &'static str,
    pub(super) cause: Name,
    pub(super) heap: Option<Change>,
    pub(super) promoted: Option<i64>,
    pub(super) duty_cycle: Option<u8>,
    pub(super) failures: Failures,
    /// The pause before this one is known to have run inside it.
    pub(super) holds_previous: bool,
    /// The parts of the pause in order, with their durations.
    pub(super) phases: Vec<(Name, i64)>,
}

/// A phase that ran beside the program, or a whole cycle of them.
#[derive(Clone, Debug)]
pub(super) struct Concurrent {
    pub(super) id: Option<u32>,
    /// Empty for a line that only sums up a cycle.
    pub(super) name: Name,
    pub(super) duration_ns: i64,
    /// The part of the duration in which CMS did not yield.
    pub(super) working_ns: Option<i64>,
    pub(super) part: Part,
    pub(super) collector: &'static str,
    pub(super) cause: Name,
    pub(super) heap: Option<Change>,
}

impl Concurrent {
    pub(super) fn new(id: Option<u32>, name: Name, duration_ns: i64) -> Self {
        let (part, cause) = (Part::Cycle, Name::default());
        Self { id, name, duration_ns, working_ns: None, part, collector: "", cause, heap: None }
    }
}

/// A safepoint: all the time that threads stood still, any GC pauses included.
#[derive(Clone, Debug)]
pub(super) struct Stop {
    pub(super) name: Name,
    pub(super) duration_ns: i64,
    pub(super) reaching_ns: Option<i64>,
    /// How long the program ran since the stop before.
    pub(super) running_ns: Option<i64>,
}

/// One thread waited for the collector.
#[derive(Clone, Debug)]
pub(super) struct Stall {
    pub(super) name: Name,
    pub(super) thread: Name,
    pub(super) duration_ns: i64,
}

/// Which end of a pause its stamp marks. Every other record is stamped at its end.
#[derive(Clone, Copy, Debug)]
pub(super) enum Edge {
    Start,
    End,
}

#[derive(Clone, Debug)]
pub(super) enum Record {
    /// Boxed, because it is handed on many times.
    Pause(Box<Pause>, Edge),
    Concurrent(Concurrent),
    Stop(Stop),
    Stall(Stall),
}

impl Record {
    pub(super) fn duration_ns(&self) -> i64 {
        match self {
            Self::Pause(pause, _) => pause.duration_ns,
            Self::Concurrent(Concurrent { duration_ns, .. })
            | Self::Stop(Stop { duration_ns, .. })
            | Self::Stall(Stall { duration_ns, .. }) => *duration_ns,
        }
    }
}
