//! One thread's instruments.

use super::allocation::Countdown;
use super::cpu::CpuClock;
use super::guards::{CompileGuard, FrameGuard, GuestGuard, HostCallGuard, PauseGuard};
use super::sampler::Sampler;
use crate::events::{AllocationSample, ExecutionSample};
use crate::record::{Error, EventSettings, Handle, Writer};
use crate::wire::RecordingId;
use crate::write::{Class, Method, Stack, Symbol};
use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::LazyLock;
use std::time::Duration;

const DEFAULT_PERIOD: Duration = Duration::from_millis(1);

thread_local! {
    static PROBES: RefCell<Vec<(RecordingId, Weak<Inner>)>> = const { RefCell::new(Vec::new()) };
}

/// Times what a thread's VMs do. All of a thread's probes for one recorder are the same probe.
///
/// Each span ends when its guard is dropped. Pauses, compiles and host calls may nest, and their
/// time is left out of samples.
#[derive(Clone, Debug)]
pub struct Probe(pub(super) Rc<Inner>);

#[derive(Debug)]
pub(super) struct Inner {
    pub writer: Writer,
    pub sampler: Sampler,
    pub cpu: CpuClock,
    allocations: Countdown,
}

impl Probe {
    /// This thread's probe. If the recorder is off or has finished, its calls do nothing.
    pub fn new(recorder: &Handle) -> Self {
        let id = recorder.id();
        let create = || {
            let writer = recorder.writer();
            let sampler = Sampler::new(writer.clone());
            Rc::new(Inner {
                writer,
                sampler,
                cpu: CpuClock::default(),
                allocations: Countdown::new(),
            })
        };
        let shared = PROBES.try_with(|probes| {
            let mut probes = probes.borrow_mut();
            probes.retain(|(_, probe)| probe.strong_count() > 0);
            let known = probes.iter().find(|it| it.0 == id).and_then(|it| it.1.upgrade());
            known.unwrap_or_else(|| {
                let probe = create();
                probes.push((id, Rc::downgrade(&probe)));
                probe
            })
        });
        Self(shared.unwrap_or_else(|_| create()))
    }

    /// The writer, for events of your own.
    #[inline]
    pub fn writer(&self) -> &Writer {
        &self.0.writer
    }

    /// Begins a frame, tick or request. It is late if it takes longer than a budget that is not zero.
    pub fn frame(&self, number: u64, budget: Duration) -> FrameGuard {
        FrameGuard::begin(self, number, budget)
    }

    /// Begins a call from the guest into the host. `stack` is the caller's.
    pub fn host_call<'a>(&self, name: &'a str, stack: Option<&Stack>) -> HostCallGuard<'a> {
        HostCallGuard::begin(self, name, stack)
    }

    /// Begins to compile a function or a chunk, to bytecode if `level` is 0. `stack` asked for it.
    pub fn compile(&self, what: &Method, level: u16, stack: Option<&Stack>) -> CompileGuard {
        CompileGuard::begin(self, what, level, stack)
    }

    /// Begins any other pause of this thread, such as one of the kind `deopt`.
    pub fn pause<'a>(&self, kind: &'a str, name: &'a str, stack: Option<&Stack>) -> PauseGuard<'a> {
        PauseGuard::begin(self, kind, name, stack)
    }

    /// Says that the guest runs until the guard is dropped. It records nothing.
    ///
    /// A sample that comes late then counts in full, as after a slow built-in function. Elsewhere
    /// it is dropped, since the time may have been the host's.
    pub fn guest(&self) -> GuestGuard {
        GuestGuard::begin(self)
    }

    /// Starts the timer behind [`is_sample_due`](Self::is_sample_due): one thread for each recorder.
    /// It ticks every millisecond, unless the setting `sample#period` says otherwise.
    pub fn start_sampling(&self) -> Result<(), Error> {
        let recorder = self.writer().handle();
        if recorder.is_recording() {
            recorder
                .set_default("jdk.ExecutionSample", EventSettings::new().period(DEFAULT_PERIOD))?;
            self.0.sampler.start_timer(DEFAULT_PERIOD)?;
        }
        Ok(())
    }

    /// Whether to call [`sample`](Self::sample). It is cheap enough for every call and loop.
    #[inline(always)]
    pub fn is_sample_due(&self) -> bool {
        self.0.sampler.is_due()
    }

    /// Records where the guest is, weighted by the time that it ran since the last sample. `walk`
    /// is called only if the sample is kept.
    pub fn sample(&self, walk: impl FnOnce() -> Option<Stack>) {
        static RUNNABLE: LazyLock<Symbol> = LazyLock::new(|| Symbol::new("STATE_RUNNABLE"));
        let (writer, now) = (self.writer(), self.writer().now());
        if let Some(weight) = self.0.sampler.take(now) {
            let stack = writer.wants_stack::<ExecutionSample>().then(walk).flatten();
            let sample = ExecutionSample { state: &RUNNABLE, weight, stack: stack.as_ref() };
            writer.emit_between(now, now, &sample);
        }
    }

    /// Counts an allocation. About once in 512 KiB it records one, and calls `walk` for its stack.
    #[inline]
    pub fn allocated(&self, class: &Class, bytes: usize, walk: impl FnOnce() -> Option<Stack>) {
        if let Some(weight) = self.0.allocations.add(bytes as u64) {
            self.sample_allocation(class, weight, walk);
        }
    }

    #[cold]
    pub(super) fn sample_allocation(
        &self,
        object_class: &Class,
        weight: u64,
        walk: impl FnOnce() -> Option<Stack>,
    ) {
        let stack = self.writer().wants_stack::<AllocationSample>().then(walk).flatten();
        self.writer().emit(&AllocationSample { object_class, weight, stack: stack.as_ref() });
    }
}
