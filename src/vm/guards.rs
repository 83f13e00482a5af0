//! The spans that a [`Probe`] begins. Each is recorded when it is dropped, in a panic too.

use super::Probe;
use crate::events::{Compilation, Frame, HostCall, Pause};
use crate::record::Timestamp;
use crate::write::{Event, Method, Stack};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// The start of a span, on both of a thread's clocks.
#[derive(Clone, Copy, Debug)]
struct Start {
    time: Timestamp,
    cpu: Option<Duration>,
}

impl Start {
    fn at(probe: &Probe, time: Timestamp) -> Self {
        Self { time, cpu: probe.0.cpu.at(time) }
    }

    fn cpu_until(self, probe: &Probe, end: Timestamp) -> Option<Duration> {
        Some(probe.0.cpu.at(end)?.saturating_sub(self.cpu?).min(end - self.time))
    }
}

/// A stretch in which the guest does not run.
#[derive(Debug)]
struct Stop {
    probe: Probe,
    start: Timestamp,
    stack: Option<Stack>,
}

impl Stop {
    /// `None` if the type is off: its time then counts as the guest's.
    #[inline]
    fn begin<E: Event>(probe: &Probe, stack: Option<&Stack>) -> Option<Self> {
        probe.writer().is_enabled::<E>().then(|| {
            let start = probe.writer().now();
            probe.0.sampler.stop(start);
            Self { probe: probe.clone(), start, stack: stack.cloned() }
        })
    }

    fn end(&self) -> Timestamp {
        let end = self.probe.writer().now();
        self.probe.0.sampler.resume(end);
        end
    }
}

/// A frame that is under way, from [`Probe::frame`].
#[derive(Debug)]
#[must_use = "the frame ends when this is dropped"]
pub struct FrameGuard {
    began: Option<(Probe, Start)>,
    number: u64,
    budget: Duration,
}

impl FrameGuard {
    pub(super) fn begin(probe: &Probe, number: u64, budget: Duration) -> Self {
        let began = probe.writer().is_enabled::<Frame>().then(|| {
            let now = probe.writer().now();
            probe.0.sampler.begin_afresh(now);
            (probe.clone(), Start::at(probe, now))
        });
        Self { began, number, budget }
    }
}

impl Drop for FrameGuard {
    fn drop(&mut self) {
        if let Some((probe, start)) = &self.began {
            let end = probe.writer().now();
            let cpu_time = start.cpu_until(probe, end);
            let frame = Frame { number: self.number, budget: self.budget, cpu_time };
            probe.writer().emit_between(start.time, end, &frame);
        }
    }
}

/// A host call that is under way, from [`Probe::host_call`].
#[derive(Debug)]
#[must_use = "the call ends when this is dropped"]
pub struct HostCallGuard<'a> {
    began: Option<(Stop, Start)>,
    name: &'a str,
}

impl<'a> HostCallGuard<'a> {
    pub(super) fn begin(probe: &Probe, name: &'a str, stack: Option<&Stack>) -> Self {
        let began = Stop::begin::<HostCall>(probe, stack).map(|stop| {
            let start = Start::at(probe, stop.start);
            (stop, start)
        });
        Self { began, name }
    }

    #[cfg(feature = "luau")]
    pub(super) fn unrecorded() -> Self {
        Self { began: None, name: "" }
    }
}

impl Drop for HostCallGuard<'_> {
    fn drop(&mut self) {
        if let Some((stop, start)) = &self.began {
            let end = stop.end();
            let cpu_time = start.cpu_until(&stop.probe, end);
            let call = HostCall { name: self.name, cpu_time, stack: stop.stack.as_ref() };
            stop.probe.writer().emit_between(stop.start, end, &call);
        }
    }
}

/// A compile that is under way, from [`Probe::compile`].
#[derive(Debug)]
#[must_use = "the compile ends when this is dropped"]
pub struct CompileGuard {
    began: Option<(Stop, Method)>,
    level: u16,
    succeeded: bool,
}

impl CompileGuard {
    pub(super) fn begin(probe: &Probe, what: &Method, level: u16, stack: Option<&Stack>) -> Self {
        let began = Stop::begin::<Compilation>(probe, stack).map(|stop| (stop, what.clone()));
        Self { began, level, succeeded: true }
    }

    /// Ends the compile, as a failure if `outcome` is an error, and hands that back.
    pub fn end_with<T, E>(mut self, outcome: Result<T, E>) -> Result<T, E> {
        self.succeeded = outcome.is_ok();
        outcome
    }
}

impl Drop for CompileGuard {
    fn drop(&mut self) {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        if let Some((stop, method)) = &self.began {
            let compilation = Compilation {
                compile_id: NEXT_ID.fetch_add(1, Relaxed),
                method,
                compile_level: self.level,
                succeeded: self.succeeded && !std::thread::panicking(),
                stack: stop.stack.as_ref(),
            };
            stop.probe.writer().emit_between(stop.start, stop.end(), &compilation);
        }
    }
}

/// A pause that is under way, from [`Probe::pause`].
#[derive(Debug)]
#[must_use = "the pause ends when this is dropped"]
pub struct PauseGuard<'a> {
    began: Option<Stop>,
    kind: &'a str,
    name: &'a str,
}

impl<'a> PauseGuard<'a> {
    pub(super) fn begin(
        probe: &Probe,
        kind: &'a str,
        name: &'a str,
        stack: Option<&Stack>,
    ) -> Self {
        Self { began: Stop::begin::<Pause>(probe, stack), kind, name }
    }
}

impl Drop for PauseGuard<'_> {
    fn drop(&mut self) {
        if let Some(stop) = &self.began {
            let pause = Pause { kind: self.kind, name: self.name, stack: stop.stack.as_ref() };
            stop.probe.writer().emit_between(stop.start, stop.end(), &pause);
        }
    }
}

/// A stretch in which the guest runs, from [`Probe::guest`].
#[derive(Debug)]
#[must_use = "the guest is taken to have returned when this is dropped"]
pub struct GuestGuard(Option<Probe>);

impl GuestGuard {
    pub(super) fn begin(probe: &Probe) -> Self {
        Self(probe.writer().is_enabled::<crate::events::ExecutionSample>().then(|| {
            probe.0.sampler.enter_guest(probe.writer().now());
            probe.clone()
        }))
    }
}

impl Drop for GuestGuard {
    fn drop(&mut self) {
        self.0.as_ref().inspect(|probe| probe.0.sampler.leave_guest());
    }
}
