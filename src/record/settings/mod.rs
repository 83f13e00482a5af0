//! Everything that can be set, by a builder or by text.

mod parse;
mod rules;

pub use rules::EventSettings;
pub(super) use rules::{Rules, selects};

use super::clock::ClockFn;
use super::{Error, Recorder};
use crate::limits::record::{MAX_RING_BYTES, MIN_RING_BYTES};
use crate::text::Size;
use crate::write::EventType;
use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const RING_SIZES: std::ops::RangeInclusive<usize> = MIN_RING_BYTES..=MAX_RING_BYTES;

pub(super) enum Destination {
    Memory,
    File(PathBuf),
    Repository(PathBuf),
    Stream(Box<dyn Write + Send>),
}

/// What sets off a dump. It parses from the words of `dump-on`, such as `frame>16ms`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trigger {
    /// An event takes too long.
    Longer {
        /// A selector, as for [`Settings::event`].
        event: String,
        /// The longest that is allowed.
        than: Duration,
    },
    /// A thread is paused for too much of a sliding window.
    Paused {
        /// The most paused time that is allowed.
        over: Duration,
        /// The window's length.
        window: Duration,
    },
    /// Any thread panics.
    Panic,
    /// The process gets this signal, such as `SIGUSR1`.
    Signal(String),
    /// The recording finishes.
    Exit,
}

/// How to record. `docs/production.md` lists each setting with its word in `VMREC`.
///
/// ```
/// use std::time::Duration;
/// use vmrec::record::Settings;
///
/// let recorder = Settings::new()
///     .max_age(Duration::from_secs(30))
///     .dump_on("frame>16ms".parse()?)
///     .label("build", "1.4.2")
///     .env()?
///     .start()?;
/// # Ok::<(), vmrec::record::Error>(())
/// ```
#[must_use]
pub struct Settings {
    pub(super) on: bool,
    pub(super) destination: Destination,
    pub(super) keep: usize,
    max_age: Option<Duration>,
    max_size: Option<u64>,
    pub(super) chunk_size: u64,
    pub(super) ring_size: Option<usize>,
    pub(super) flush_interval: Duration,
    pub(super) wait_when_full: bool,
    pub(super) shared_memory: bool,
    pub(super) timeout: Duration,
    pub(super) clock: Option<ClockFn>,
    pub(super) triggers: Vec<Trigger>,
    pub(super) dump_path: Option<PathBuf>,
    pub(super) dump_after: Duration,
    pub(super) dump_interval: Option<Duration>,
    pub(super) max_dumps: usize,
    pub(super) labels: Vec<(String, String)>,
    pub(super) types: Vec<&'static EventType>,
    rules: Rules,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            on: true,
            destination: Destination::Memory,
            keep: 5,
            max_age: None,
            max_size: None,
            chunk_size: 8 << 20,
            ring_size: None,
            flush_interval: Duration::from_millis(100),
            wait_when_full: false,
            shared_memory: true,
            timeout: Duration::from_secs(5),
            clock: None,
            triggers: Vec::new(),
            dump_path: None,
            dump_after: Duration::from_millis(500),
            dump_interval: None,
            max_dumps: 10,
            labels: Vec::new(),
            types: Vec::new(),
            rules: Rules::default(),
        }
    }
}

impl Settings {
    pub(super) const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);

    /// Flight mode: the last 30 seconds are kept in memory, for a dump.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records nothing, unless [`env`](Self::env) or [`apply`](Self::apply) sets something.
    pub fn off() -> Self {
        Self { on: false, ..Self::default() }
    }

    /// Starts recording.
    pub fn start(self) -> Result<Recorder, Error> {
        Recorder::start(self)
    }

    /// Records into one file. `%p` in the path is the process id, and `%t` the time.
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        Self { destination: Destination::File(path.into()), ..self }
    }

    /// Records into a directory, one file for each chunk, and deletes those past the limits.
    pub fn repository(self, path: impl Into<PathBuf>) -> Self {
        Self { destination: Destination::Repository(path.into()), ..self }
    }

    /// Records into memory only.
    pub fn memory(self) -> Self {
        Self { destination: Destination::Memory, ..self }
    }

    /// Records into any writer, which gets a whole chunk about once a second.
    pub fn stream(self, out: impl Write + Send + 'static) -> Self {
        Self { destination: Destination::Stream(Box::new(out)), ..self }
    }

    /// How many earlier recordings of the same name are kept. The default is 5.
    pub fn keep(self, recordings: usize) -> Self {
        Self { keep: recordings, ..self }
    }

    /// How far back memory, a repository and a dump reach.
    pub fn max_age(self, age: Duration) -> Self {
        Self { max_age: Some(age), ..self }
    }

    /// How many bytes of closed chunks memory or a repository holds.
    pub fn max_size(self, bytes: u64) -> Self {
        Self { max_size: Some(bytes), ..self }
    }

    /// The size past which a chunk ends. The default is 8 MiB.
    pub fn chunk_size(self, bytes: u64) -> Self {
        Self { chunk_size: bytes, ..self }
    }

    /// The size of each thread's ring, rounded up to a power of two. An event can take a quarter of
    /// it. The default is 4 MiB for 16 threads, and 256 KiB for any more that run at once.
    pub fn ring_size(self, bytes: usize) -> Self {
        Self { ring_size: Some(bytes), ..self }
    }

    /// The longest that an event waits for a flush. The default is 100 ms.
    pub fn flush_interval(self, interval: Duration) -> Self {
        Self { flush_interval: interval, ..self }
    }

    /// Makes a thread whose ring is full wait. By default its event is dropped and counted.
    pub fn wait_when_full(self, wait: bool) -> Self {
        Self { wait_when_full: wait, ..self }
    }

    /// Whether the rings of a recording on disk outlive a crash, on Linux. By default they do.
    pub fn shared_memory(self, shared: bool) -> Self {
        Self { shared_memory: shared, ..self }
    }

    /// The longest that finishing, flushing or a dump waits for the destination. The default is 5 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Takes all times from this function, and none from the cycle counter.
    pub fn clock(self, now: impl Fn() -> Duration + Send + Sync + 'static) -> Self {
        Self { clock: Some(Arc::new(now)), ..self }
    }

    /// Adds something that sets off a dump.
    pub fn dump_on(mut self, trigger: Trigger) -> Self {
        self.triggers.push(trigger);
        self
    }

    /// Names the dumps: `hitch.jfr` gives `hitch.dump-1.jfr` and so on. By default they take the
    /// destination's name, or else `vmrec.jfr`.
    pub fn dump_to(self, path: impl Into<PathBuf>) -> Self {
        Self { dump_path: Some(path.into()), ..self }
    }

    /// How much a dump holds of what came after a rule was broken. The default is 500 ms.
    pub fn dump_after(self, time: Duration) -> Self {
        Self { dump_after: time, ..self }
    }

    /// The least time between two dumps for rules. The later one is put off, not
    /// dropped. The default is 10 s, or half the age limit if that is less.
    pub fn dump_interval(self, interval: Duration) -> Self {
        Self { dump_interval: Some(interval), ..self }
    }

    /// How many dumps rules, signals and panics may each set off. The default is 10.
    pub fn max_dumps(self, count: usize) -> Self {
        Self { max_dumps: count, ..self }
    }

    /// Attaches a label, such as the host or the build, to the recording.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push((name.into(), value.into()));
        self
    }

    /// Declares a schema's `EVENT_TYPES` at the start, so that settings can use their short names.
    pub fn declare(mut self, types: &[&'static EventType]) -> Self {
        self.types.extend(types);
        self
    }

    /// Changes the settings of the event types that `selector` names: a full name
    /// (`jdk.GCPhasePause`), its last word, a role (`frame`), a kind of pause (`gc`) or `*`.
    pub fn event(mut self, selector: &str, settings: EventSettings) -> Self {
        self.rules.set(selector, settings);
        self
    }

    pub(super) fn may_dump(&self) -> bool {
        !self.triggers.is_empty() || self.dump_path.is_some()
    }

    pub(super) fn kept_age(&self) -> Option<Duration> {
        let unlimited =
            self.max_size.is_some() || matches!(self.destination, Destination::Repository(_));
        self.max_age.or((!unlimited).then_some(Duration::from_secs(30)))
    }

    pub(super) fn kept_size(&self) -> u64 {
        self.max_size.unwrap_or(if matches!(self.destination, Destination::Repository(_)) {
            256 << 20
        } else {
            64 << 20
        })
    }

    /// The rules for event types, which also check the names in triggers.
    pub(super) fn rules(&self) -> Rules {
        let mut rules = self.rules.clone();
        for trigger in &self.triggers {
            if let Trigger::Longer { event, .. } = trigger {
                rules.expect_timed(event);
            }
        }
        rules
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let only_grows = matches!(self.destination, Destination::File(_) | Destination::Stream(_));
        let never_fires = |trigger: &Trigger| matches!(trigger, Trigger::Paused { over, window } if over >= window);
        let fault = if only_grows
            && (self.max_size.is_some() || (self.max_age.is_some() && !self.may_dump()))
        {
            "a file or stream only grows; to limit its age or size, record into a repository or into memory".to_owned()
        } else if self.ring_size.is_some_and(|size| !RING_SIZES.contains(&size)) {
            format!(
                "a ring's size must be from {} to {}",
                Size(*RING_SIZES.start() as u64),
                Size(*RING_SIZES.end() as u64)
            )
        } else if self.flush_interval < Self::SHORTEST_INTERVAL {
            "the flush interval must be at least 1ms".to_owned()
        } else if self.max_age == Some(Duration::ZERO) || self.max_size == Some(0) {
            "a limit of zero would keep nothing; leave it out for the default".to_owned()
        } else if self.triggers.iter().any(never_fires) {
            "paused time can never exceed its window; write the trigger as `paused>10ms/30ms`"
                .to_owned()
        } else {
            return Ok(());
        };
        Err(Error::Settings(fault))
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("on", &self.on)
            .field("triggers", &self.triggers)
            .finish_non_exhaustive()
    }
}
