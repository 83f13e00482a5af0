//! What an event means to the analyses. Roles travel in a file as JFR annotations.

/// The part that events of a type play. `docs/schema.md` lists the fields that each role reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Time in which the program could not run.
    Pause,
    /// A part of a pause. It names that time and adds none.
    Phase,
    /// Many short pauses, with their exact total, count and longest.
    Burst,
    /// Work beside the running program.
    Concurrent,
    /// One frame, tick or request.
    Frame,
    /// A call from guest code into the host.
    HostCall,
    /// Where a thread was running.
    Sample,
    /// Where a thread allocated.
    Allocation,
    /// The size of the heap.
    Heap,
    /// A stretch of time whose events are incomplete.
    Loss,
}

impl Role {
    /// Every role.
    pub const ALL: &[Self] = &[
        Self::Pause,
        Self::Phase,
        Self::Burst,
        Self::Concurrent,
        Self::Frame,
        Self::HostCall,
        Self::Sample,
        Self::Allocation,
        Self::Heap,
        Self::Loss,
    ];

    /// The word for this role in a schema and in a file.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Pause => "pause",
            Self::Phase => "phase",
            Self::Burst => "burst",
            Self::Concurrent => "concurrent",
            Self::Frame => "frame",
            Self::HostCall => "host-call",
            Self::Sample => "sample",
            Self::Allocation => "allocation",
            Self::Heap => "heap",
            Self::Loss => "loss",
        }
    }

    /// The role with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|role| role.name() == name)
    }
}

/// Who waits while a span lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Every thread.
    World,
    /// The event's own thread.
    Thread,
    /// No one: the work runs beside the program.
    Concurrent,
}

impl Scope {
    /// Every scope.
    pub const ALL: &[Self] = &[Self::World, Self::Thread, Self::Concurrent];

    /// The word for this scope in a schema and in a file.
    pub const fn name(self) -> &'static str {
        match self {
            Self::World => "world",
            Self::Thread => "thread",
            Self::Concurrent => "concurrent",
        }
    }

    /// The scope with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|scope| scope.name() == name)
    }
}
