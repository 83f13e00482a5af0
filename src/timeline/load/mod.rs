//! Reads chunks in parallel, each into a part of its own, and joins the parts into runs.

mod finish;
mod join;
mod meaning;
mod part;
mod resolve;
pub(crate) mod safepoints;
mod stacks;

use crate::import::Detail;

pub(crate) use join::{Joined, gaps_of, no_such_event};
pub(crate) use part::{Part, UNNUMBERED};

/// What to load. Pauses, gaps and notices always are; other events are skipped unless asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// The parts of pauses.
    pub phases: bool,
    /// Concurrent work.
    pub concurrent: bool,
    /// Frames.
    pub frames: bool,
    /// Host calls.
    pub host_calls: bool,
    /// Execution samples.
    pub samples: bool,
    /// Allocation samples.
    pub allocations: bool,
    /// The size of the heap.
    pub heap: bool,
    /// The stacks of all those.
    pub stacks: bool,
    /// The lines in stacks. Without them, more stacks are equal.
    pub lines: bool,
    /// The times of execution samples. Without them, a chunk's samples of one thread and stack
    /// become one.
    pub sample_times: bool,
    /// The same for allocation samples.
    pub allocation_times: bool,
    /// The threads that did none of what is loaded, so that they can be asked for by name.
    pub every_thread: bool,
    /// The event to take as the frame, by its name, the last part of that, or its label.
    pub frame_event: Option<String>,
    /// The budget of every frame, in place of its own.
    pub frame_budget: Option<i64>,
}

impl Load {
    /// What pause statistics and the MMU need.
    pub fn pauses() -> Self {
        Self::default()
    }

    /// What blame needs.
    pub fn why() -> Self {
        Self { concurrent: false, allocations: false, heap: false, ..Self::all() }
    }

    /// How much of a log has to be imported for this.
    pub fn detail(&self) -> Detail {
        if self.phases || self.concurrent || self.heap || self.frame_event.is_some() {
            Detail::Collections
        } else {
            Detail::Pauses
        }
    }

    /// Whether this loads the same frames as `other`, with the same budgets.
    pub(crate) fn has_frames_of(&self, other: &Self) -> bool {
        (self.frames, &self.frame_event, self.frame_budget)
            == (other.frames, &other.frame_event, other.frame_budget)
    }

    /// Everything that happened.
    pub fn all() -> Self {
        Self {
            phases: true,
            concurrent: true,
            frames: true,
            host_calls: true,
            samples: true,
            allocations: true,
            heap: true,
            stacks: true,
            lines: true,
            sample_times: true,
            allocation_times: true,
            ..Self::default()
        }
    }
}
