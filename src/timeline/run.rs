//! One run of one process, as plain data. Times are nanoseconds since the run's start.

use super::{LabelId, StackId, ThreadId};
use crate::schema::Role;
use crate::window::Stretch;
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;

/// What one process did between its start and its end. Each list is in order of time, and a span
/// comes before those that it contains.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The recording's id. Another producer's is made from its first chunk's clock.
    pub id: String,
    /// What the recorder was told about the run, such as its host and build.
    pub labels: BTreeMap<String, String>,
    /// When it began, in nanoseconds since 1970.
    pub start_unix_ns: i64,
    /// How long it lasted. Every pause lies within; any other event may begin before zero.
    pub duration: i64,
    /// Pauses and bursts. They may nest; [`Run::steps`] tells the two apart.
    pub pauses: Vec<Span>,
    /// Parts of pauses.
    pub phases: Vec<Span>,
    /// Work beside the program.
    pub concurrent: Vec<Span>,
    /// Calls from guest code into the host.
    pub host_calls: Vec<HostCall>,
    /// Frames, ticks or requests.
    pub frames: Vec<Frame>,
    /// Where threads ran. Weights are nanoseconds, or counts if there is a [`Run::sample_period`].
    pub samples: Vec<Sample>,
    /// The time between samples, if they carry no weight of their own.
    pub sample_period: Option<i64>,
    /// Where threads allocated. Weights are bytes.
    pub allocations: Vec<Sample>,
    /// Whether there is a type for those, loaded or not.
    pub(crate) declares_allocations: bool,
    /// The size of the heap.
    pub heap: Vec<HeapPoint>,
    /// Stretches whose events are incomplete.
    pub gaps: Vec<Gap>,
    /// What the recording says about itself.
    pub notices: Vec<Notice>,
    pub(super) bursts: Vec<Steps>,
    /// Whether it is a profiler's record of a process whose pauses another run tells.
    pub(crate) is_companion: bool,
}

/// A pause, a burst, a phase, a host call or concurrent work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// When it began.
    pub start: i64,
    /// When it ended.
    pub end: i64,
    /// Its kind, name and scope.
    pub label: LabelId,
    /// The thread that did the work.
    pub thread: ThreadId,
    /// The guest code that asked for it.
    pub stack: StackId,
    /// For a burst, one more than its place in the run's table.
    pub(super) burst: u32,
}

impl Span {
    /// A span without a stack.
    pub(crate) fn new(time: Range<i64>, label: LabelId, thread: ThreadId) -> Self {
        Self { start: time.start, end: time.end, label, thread, stack: StackId::EMPTY, burst: 0 }
    }

    /// How long it lasted.
    pub fn duration(&self) -> i64 {
        self.end - self.start
    }

    /// Whether it stands for many short pauses.
    pub fn is_burst(&self) -> bool {
        self.burst != 0
    }

    /// Sorts a span before those inside it. One of no length is not inside one that starts with it.
    pub(crate) fn order(&self) -> (i64, i64) {
        (self.start, if self.end == self.start { i64::MIN } else { -self.end })
    }
}

/// The pauses that a span stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Steps {
    /// How many there were.
    pub count: u64,
    /// Their total time.
    pub paused: i64,
    /// The longest of them.
    pub longest: i64,
}

impl Steps {
    /// The mean length and the number of the pauses besides the longest, if there are any.
    #[inline]
    pub(crate) fn others(self) -> Option<(i64, u64)> {
        let mean = || (self.paused - self.longest) / (self.count - 1) as i64;
        (self.count > 1).then(|| (mean().min(self.longest), self.count - 1))
    }
}

/// A call from guest code into the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostCall {
    /// When, what and for whom.
    pub span: Span,
    /// The CPU time that its thread used, if that was measured.
    pub cpu: Option<i64>,
}

impl AsRef<Span> for Span {
    fn as_ref(&self) -> &Span {
        self
    }
}

impl AsRef<Span> for HostCall {
    fn as_ref(&self) -> &Span {
        &self.span
    }
}

/// One frame, tick or request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// When it began.
    pub start: i64,
    /// When it ended.
    pub end: i64,
    /// Its own number, or else its place in the run, from 1.
    pub number: u64,
    /// The time it may take; zero for no limit.
    pub budget: i64,
    /// Negative if it was not measured. An `Option` would make a long run's frames a sixth larger.
    pub(super) cpu: i64,
    /// The thread that ran it.
    pub thread: ThreadId,
}

impl Frame {
    /// The budget of an event that has no field for one.
    pub const DEFAULT_BUDGET: i64 = 16_000_000;

    /// How long it took.
    pub fn duration(&self) -> i64 {
        self.end - self.start
    }

    /// The CPU time that its thread used, if that was measured.
    pub fn cpu(&self) -> Option<i64> {
        (self.cpu >= 0).then_some(self.cpu)
    }

    /// Whether it took longer than its budget.
    pub fn is_late(&self) -> bool {
        self.budget > 0 && self.duration() > self.budget
    }
}

/// Where a thread ran or allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// When it was taken.
    pub time: i64,
    /// How much it stands for.
    pub weight: i64,
    /// The thread that was sampled.
    pub thread: ThreadId,
    /// Its stack.
    pub stack: StackId,
}

/// The size of the heap at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapPoint {
    /// The moment.
    pub time: i64,
    /// Bytes in use.
    pub used: u64,
}

/// A stretch of time whose events are incomplete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gap {
    /// When it began.
    #[serde(rename = "start_ns")]
    pub start: i64,
    /// When it ended.
    #[serde(rename = "end_ns")]
    pub end: i64,
    /// The type of the lost events; empty if they may be of any.
    pub lost_type: String,
    /// Why they were lost.
    pub reason: String,
    /// The role of that type.
    #[serde(skip)]
    pub role: Option<Role>,
    /// Whether that type is the frame, which the user may have chosen whatever its role.
    #[serde(skip)]
    pub(crate) hides_frames: bool,
}

impl Gap {
    /// The roles of the events that pause statistics rest on.
    pub const PAUSES: &[Role] = &[Role::Pause, Role::Burst];

    /// Whether events with one of these roles may be among the lost.
    pub(crate) fn may_hide(&self, roles: &[Role]) -> bool {
        let is_lost = |&role: &Role| match role {
            Role::Frame => self.hides_frames,
            _ => self.role == Some(role),
        };
        self.lost_type.is_empty() || roles.iter().any(is_lost)
    }
}

/// Something that whoever reads the results should know.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Notice {
    /// What it means for the results.
    pub code: NoticeCode,
    /// The words to show.
    pub message: String,
}

/// What a [`Notice`] means for the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NoticeCode {
    /// Pauses have lengths but no times, so there are totals and no windows.
    Untimed,
    /// The source does not tell of pauses at all.
    PausesUnknown,
    /// A part of the source could not be read.
    Incomplete,
    /// Nothing.
    Info,
}

impl Run {
    /// Adds a burst to [`Run::pauses`]. Impossible values are clamped.
    #[inline]
    pub(super) fn push_burst(&mut self, span: Span, steps: Steps) {
        let paused = steps.paused.clamp(0, span.duration());
        let count = steps.count.clamp(1, u32::MAX.into());
        if count == 1 && paused == span.duration() {
            // One whole pause, which may have others inside it.
            return self.pauses.push(span);
        }
        let longest = steps.longest.clamp(paused / count as i64, paused);
        self.bursts.push(Steps { count, paused, longest });
        self.pauses.push(Span { burst: self.bursts.len() as u32, ..span });
    }

    /// The pauses that a span of this run stands for: itself, unless it is a burst.
    #[inline]
    pub fn steps(&self, span: &Span) -> Steps {
        match self.bursts.get((span.burst as usize).wrapping_sub(1)) {
            Some(&steps) => Steps { paused: steps.paused.min(span.duration()), ..steps },
            None => Steps { count: 1, paused: span.duration(), longest: span.duration() },
        }
    }

    /// A span of this run, as the [window](crate::window) arithmetic takes it.
    #[inline]
    pub(crate) fn stretch(&self, span: &Span) -> Stretch {
        Stretch { start: span.start, end: span.end, paused: self.steps(span).paused }
    }

    /// The running time that one of [`Run::samples`] stands for.
    pub fn sample_nanos(&self, sample: &Sample) -> i64 {
        sample.weight.saturating_mul(self.sample_period.unwrap_or(1))
    }

    /// Its first notice with this code.
    pub fn notice(&self, code: NoticeCode) -> Option<&Notice> {
        self.notices.iter().find(|notice| notice.code == code)
    }
}
