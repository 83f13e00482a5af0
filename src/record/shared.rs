//! The state that a recorder's handles, writers and flusher share.

use super::clock::Source;
use super::dump::{Cause, PendingDump, Request};
use super::lane::Lane;
use super::lock::{Inside, Lock};
use super::loss::Losses;
use super::ring::{Consumer, NoRoom, Ring};
use super::segment::Segment;
use super::types::{Declared, Types};
use super::{Error, Finished, Settings, Trigger, local, process};
use crate::wire::RecordingId;
use crate::write::EventType;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, OnceLock};
use std::time::Duration;

/// Unless a ring size is set, this many threads get the full default, and the rest a sixteenth.
const FULL_SIZE_RINGS: usize = 16;
const DEFAULT_RING_SIZE: usize = 4 << 20;

pub(super) struct Shared {
    pub types: Types,
    pub losses: Losses,
    pub clock: Source,
    pub id: RecordingId,
    /// Tells this recorder from the process's others. It is never 0.
    pub serial: u64,
    pub path: Option<PathBuf>,
    pub waits_when_full: bool,
    pub flusher: OnceLock<std::thread::Thread>,
    pub control: Lock<Control>,
    /// Signalled after each of the flusher's rounds.
    pub progress: Condvar,
    epoch: AtomicU64,
    recording: AtomicBool,
    generation: u64,
    rings: Lock<Rings>,
    ring_size: Option<usize>,
    timeout: Duration,
    dumps_on_panic: bool,
}

/// What is asked of the flusher, and what it answers.
#[derive(Default)]
pub(super) struct Control {
    /// How many rounds it has begun and ended.
    pub begun: u64,
    pub ended: u64,
    pub dumps: Vec<Request>,
    pub notices: Vec<(&'static str, String)>,
    /// Someone waits for events to be at the destination.
    pub flush: bool,
    pub stop: bool,
    /// The first fault that did not end the recording.
    pub fault: Option<Error>,
    pub error_was_said: bool,
    pub outcome: Option<Result<Finished, Error>>,
}

#[derive(Default)]
struct Rings {
    made: usize,
    spare: Vec<Lane>,
    unseen: Vec<Consumer>,
    segment: Option<Arc<Segment>>,
}

impl Shared {
    /// With no types, the recorder is off.
    pub fn new(settings: &Settings, types: Option<Types>, path: Option<PathBuf>) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        Self {
            recording: AtomicBool::new(types.is_some()),
            losses: if types.is_some() { Losses::new() } else { Losses::default() },
            types: types.unwrap_or_default(),
            id: RecordingId::random(),
            serial: SERIAL.fetch_add(1, Relaxed),
            path,
            waits_when_full: settings.wait_when_full,
            flusher: OnceLock::new(),
            control: Lock::default(),
            progress: Condvar::new(),
            epoch: AtomicU64::new(0),
            generation: process::generation(),
            rings: Lock::default(),
            ring_size: settings.ring_size.map(usize::next_power_of_two),
            timeout: settings.timeout,
            dumps_on_panic: settings.triggers.contains(&Trigger::Panic),
            clock: Source::new(settings.clock.clone()),
        }
    }

    /// False in a forked child, where a thread that is gone may hold any lock.
    pub fn is_ours(&self) -> bool {
        self.generation == process::generation()
    }

    pub fn is_recording(&self) -> bool {
        self.recording.load(Relaxed) && self.is_ours()
    }

    /// Takes no more events.
    pub fn close(&self) {
        self.recording.store(false, Relaxed);
        self.types.close();
        process::remove(self);
        local::unset_global(self);
    }

    #[inline(always)]
    pub fn epoch(&self) -> u64 {
        self.epoch.load(Relaxed)
    }

    pub fn next_epoch(&self) {
        self.epoch.fetch_add(1, Relaxed);
    }

    /// Declares a type at its first event.
    #[cold]
    pub fn meet(&self, ty: &'static EventType) -> Option<&Declared> {
        if !self.is_recording() && ty.gate.load(Relaxed) != EventType::UNMET {
            return None;
        }
        let Some(_inside) = Inside::first() else {
            return self.types.by_slot(ty.slot()).or_else(|| {
                self.losses.count(0, NoRoom::Reentered, self.clock.now(), 0);
                None
            });
        };
        if self.is_recording()
            && let Err(error) = self.types.declare_static(ty)
        {
            let mut control = self.control.lock();
            if control.fault.is_none() {
                control.notices.push(("incomplete", format!("events are missing: {error}")));
                control.fault = Some(error.into());
            }
        }
        process::set_gate(ty);
        self.types.by_slot(ty.slot())
    }

    /// Puts the rings, and the types that they need, in shared memory.
    pub fn use_segment(&self, segment: Arc<Segment>) {
        self.types.save_to(segment.clone());
        self.rings.lock().segment = Some(segment);
    }

    /// The lane of a thread that has exited, or a new one.
    pub fn take_lane(&self) -> Option<Lane> {
        if !self.is_recording() {
            return None;
        }
        let (number, segment) = {
            let mut rings = self.rings.lock();
            if let Some(lane) = rings.spare.pop() {
                return Some(lane);
            }
            rings.made += 1;
            (rings.made, rings.segment.clone())
        };
        let capacity = self
            .ring_size
            .unwrap_or(DEFAULT_RING_SIZE / if number <= FULL_SIZE_RINGS { 1 } else { 16 });
        let shared_ring = segment.as_ref().map(|segment| segment.ring(number, capacity));
        if let Some(Err(error)) = &shared_ring {
            self.notice(format!("a crash would lose a thread's last events, as its ring is not in shared memory: {error}"));
        }
        let (producer, consumer) =
            shared_ring.and_then(Result::ok).unwrap_or_else(|| Ring::private(capacity)).split();
        self.rings.lock().unseen.push(consumer);
        Some(Lane::new(producer))
    }

    pub fn return_lane(&self, lane: Lane) {
        self.rings.lock().spare.push(lane);
    }

    /// The rings that were made since the last call.
    pub fn new_rings(&self) -> Vec<Consumer> {
        std::mem::take(&mut self.rings.lock().unseen)
    }

    /// Frees the spare rings, and removes the shared memory.
    pub fn drop_rings(&self) {
        let rings = std::mem::take(&mut *self.rings.lock());
        rings.segment.inspect(|segment| segment.remove());
    }

    /// Leaves a message in the recording for whoever reads it.
    pub fn notice(&self, message: String) {
        self.control.lock().notices.push(("info", message));
    }

    /// Results about pauses would look better than they are, so the recording says what it leaves out.
    pub fn notice_pauses_switched_off(&self, already_said: &[String]) {
        let mut off = self.types.pauses_switched_off();
        off.retain(|name| !already_said.contains(name));
        if !off.is_empty() {
            self.notice(format!("the settings switched off these pauses: {}", off.join(", ")));
        }
    }

    pub fn wake(&self) {
        self.flusher.get().inspect(|flusher| flusher.unpark());
    }

    /// Waits while `is_blocked` holds. It is asked again after each of the flusher's rounds.
    pub fn wait_while_recording(&self, mut is_blocked: impl FnMut() -> bool) {
        self.wake();
        let done = |_: &Control| !self.is_recording() || !is_blocked();
        drop(self.control.lock().wait_until(&self.progress, Duration::MAX, done));
    }

    /// Waits until all that was emitted before is at the destination.
    pub fn flush(&self) -> Result<(), Error> {
        if !self.is_ours() || self.flusher.get().is_none() {
            return Ok(());
        }
        let mut control = self.control.lock();
        control.flush = true;
        let round = control.begun + 1;
        self.wake();
        let done = |control: &Control| control.ended >= round || control.outcome.is_some();
        match &*control.wait_until(&self.progress, self.timeout, done) {
            Control { outcome: Some(Err(error)), .. } => Err(error.clone()),
            control if done(control) => Ok(()),
            _ => Err(Error::Stalled),
        }
    }

    pub fn dump(&self, cause: Cause, reason: &str) -> PendingDump {
        let (request, pending) = Request::new(cause, reason, self.timeout);
        if self.is_recording() {
            let mut control = self.control.lock();
            if control.outcome.is_none() {
                control.dumps.push(request);
            }
            self.wake();
        }
        pending
    }

    /// Waits, since the process may end as soon as the hook returns.
    pub fn dump_for_panic(&self, reason: &str) {
        if self.dumps_on_panic {
            // A dump that fails says so itself.
            let _ = self.dump(Cause::Panic, reason).wait();
        }
    }

    pub fn finish(&self) -> Result<Finished, Error> {
        if !self.is_ours() || self.flusher.get().is_none() {
            return Ok(Finished::default());
        }
        let mut control = self.control.lock();
        control.stop = true;
        self.wake();
        let outcome = control
            .wait_until(&self.progress, self.timeout, |control| control.outcome.is_some())
            .outcome
            .clone();
        // Again here, so that a stalled flusher does not keep the process waiting at its exit too.
        process::remove(self);
        outcome.unwrap_or(Err(Error::Stalled))
    }
}
