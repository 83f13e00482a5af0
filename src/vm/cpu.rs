//! The CPU time of the calling thread.

use crate::record::Timestamp;
use std::cell::Cell;
use std::time::Duration;

/// Reading the CPU clock is a system call, so for this long after one the thread is taken to run.
const TRUSTED_FOR: Duration = Duration::from_micros(50);

#[derive(Debug, Default)]
pub(super) struct CpuClock {
    last: Cell<Option<(Timestamp, Duration)>>,
}

impl CpuClock {
    /// The CPU time used by `now`, which must be a fresh reading. `None` if the system cannot say.
    pub fn at(&self, now: Timestamp) -> Option<Duration> {
        match self.last.get() {
            Some((then, used)) if now - then < TRUSTED_FOR => Some(used + (now - then)),
            _ => read().inspect(|&used| self.last.set(Some((now, used)))),
        }
    }
}

#[cfg(any(target_os = "linux", target_os = "android", target_os = "freebsd", target_os = "macos"))]
fn read() -> Option<Duration> {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().ok()
}

#[cfg(not(any(
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd",
    target_os = "macos"
)))]
fn read() -> Option<Duration> {
    None
}
