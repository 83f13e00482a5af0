//! Starting, steering and finishing a recording.

use super::dump::{Cause, PendingDump};
use super::flusher::Flusher;
use super::segment::Segment;
use super::shared::Shared;
use super::store::Store;
use super::types::{Declared, Types};
use super::{DynamicType, Error, EventSettings, Settings, Trigger, Writer, error, local, process};
use crate::events;
use crate::schema::{Catalog, EventDef};
use crate::wire::RecordingId;
use crate::write::Event;
use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A running recording. It derefs to a [`Handle`], and dropping it finishes the recording.
#[derive(Debug)]
#[must_use = "the recording ends when this is dropped"]
pub struct Recorder {
    handle: Handle,
    is_finished: bool,
}

/// What a recording came to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finished {
    /// How many events were dropped. The recording says when, and of which types.
    pub lost_events: u64,
    /// The dumps that were written and are kept, oldest first.
    pub dumps: Vec<PathBuf>,
}

impl Recorder {
    /// Records into a file, with the default [`Settings`].
    pub fn to_file(path: impl Into<PathBuf>) -> Result<Self, Error> {
        Settings::new().file(path).start()
    }

    /// Records as the variable `VMREC` says. If it is unset, the recorder is off and costs nothing.
    pub fn from_env() -> Result<Self, Error> {
        Settings::off().env()?.start()
    }

    pub(super) fn start(mut settings: Settings) -> Result<Self, Error> {
        let with = |shared| Self { handle: Handle(shared), is_finished: false };
        if !settings.on {
            return Ok(with(Arc::new(Shared::new(&settings, None, None))));
        }
        settings.check()?;
        let mut catalog = Catalog::default();
        settings.labels.iter().for_each(|(name, value)| catalog.label(name, value));
        let known: Vec<_> = events::all().chain(settings.types.iter().copied()).collect();
        let types = Types::new(catalog, settings.rules(), &known)?;
        let store = Store::open(&mut settings)?;
        let shared =
            Arc::new(Shared::new(&settings, Some(types), store.path().map(Path::to_owned)));
        let is_recoverable = settings.shared_memory && store.path().is_some();
        let flusher = Flusher::new(shared.clone(), store, &settings)?;
        match is_recoverable.then(|| Segment::create(shared.id)).transpose().map(Option::flatten) {
            Ok(Some(segment)) => shared.use_segment(Arc::new(segment)),
            Ok(None) => {}
            Err(error) => shared.notice(format!(
                "a crash would lose the last events, for want of shared memory: {error}"
            )),
        }
        if settings.triggers.contains(&Trigger::Panic) {
            process::watch_panics();
        }
        shared.notice_pauses_switched_off(&[]);
        process::add(shared.clone());
        let thread = super::spawn("vmrec", || flusher.run()).inspect_err(|_| {
            shared.close();
            shared.drop_rings();
        })?;
        shared.flusher.get_or_init(|| thread.thread().clone());
        // So that the file is valid from the start, and a destination that is full fails here.
        match shared.flush() {
            Ok(()) | Err(Error::Stalled) => Ok(with(shared)),
            Err(error) => Err(error),
        }
    }

    /// A handle that can be cloned and kept by any thread.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Writes out every thread's last events, and returns the first error of the whole recording.
    pub fn finish(mut self) -> Result<Finished, Error> {
        self.end()
    }

    fn end(&mut self) -> Result<Finished, Error> {
        self.is_finished = true;
        let outcome = self.handle.0.finish();
        local::forget_finished();
        outcome
    }
}

impl Deref for Recorder {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if !self.is_finished
            && let Err(error) = self.end()
            && !self.handle.0.control.lock().error_was_said
        {
            error::say(error);
        }
    }
}

/// A way to reach a [`Recorder`] from any thread. Once that has finished, calls do nothing.
#[derive(Clone)]
pub struct Handle(pub(super) Arc<Shared>);

impl Handle {
    /// This thread's writer. The first call on a thread sets up its ring, in about a millisecond.
    #[inline]
    pub fn writer(&self) -> Writer {
        local::writer_for(&self.0)
    }

    /// Records an event that happens now, through this thread's writer.
    #[inline]
    pub fn emit<E: Event>(&self, event: &E) {
        if E::TYPE.gate.load(Relaxed) != 0
            && let Some(writer) = local::try_writer_for(&self.0)
        {
            writer.emit(event);
        }
    }

    /// Makes this the recorder of [`record::emit`](super::emit) and [`record::writer`](super::writer).
    pub fn set_global(&self) {
        if self.is_recording() {
            local::set_global(&self.0);
        }
    }

    /// Declares an event type at run time. Declaring the same type again is harmless.
    pub fn declare(&self, def: &EventDef) -> Result<DynamicType, Error> {
        let declared = if self.is_recording() {
            self.0.types.declare(def)?
        } else {
            def.check().map(|()| Declared::off(def))?
        };
        Ok(DynamicType { declared, recorder: self.0.serial })
    }

    /// Changes the settings of the types that `selector` names, as [`Settings::event`] does.
    pub fn set(&self, selector: &str, settings: EventSettings) -> Result<(), Error> {
        self.change_rules(|rules| rules.set(selector, settings))
    }

    /// Like [`set`](Self::set), but gives way to whatever the user has set. It is for VM adapters.
    pub fn set_default(&self, selector: &str, settings: EventSettings) -> Result<(), Error> {
        self.change_rules(|rules| rules.set_default(selector, settings))
    }

    fn change_rules(&self, change: impl FnOnce(&mut super::settings::Rules)) -> Result<(), Error> {
        if self.is_recording() {
            let were_off = self.0.types.pauses_switched_off();
            self.0.types.change_rules(change)?;
            self.0.notice_pauses_switched_off(&were_off);
            process::set_gates();
        }
        Ok(())
    }

    /// Waits until every event that was emitted before is at the destination.
    pub fn flush(&self) -> Result<(), Error> {
        self.0.flush()
    }

    /// Asks for a dump of the recent past, and returns at once. Another thread writes it.
    pub fn dump(&self, reason: &str) -> PendingDump {
        self.0.dump(Cause::Request, reason)
    }

    /// False if the recorder is off, has finished or has failed, and in a forked child.
    pub fn is_recording(&self) -> bool {
        self.0.is_recording()
    }

    /// The file or repository, with `%p` and `%t` expanded, or the name taken if that was in use.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The id that every flush of the recording carries.
    pub fn id(&self) -> RecordingId {
        self.0.id
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("id", &self.id()).field("path", &self.path()).finish()
    }
}
