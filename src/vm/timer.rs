//! The thread that says when a sample is due. It only counts: it never looks at a VM or stops one.

use crate::record::{self, Handle};
use crate::wire::RecordingId;
use crate::write::encode::nanos;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// After this many ticks that no one took, the timer rests until someone does.
const IDLE_TICKS: u32 = 50;
/// The longest that it goes without a tick, and so without seeing that it should end.
const LONGEST_REST: Duration = Duration::from_secs(1);
const SHORTEST_PERIOD: Duration = Duration::from_micros(50);

/// One count serves every timer, so that a hook with no context can read it. Samples are weighed by
/// time, so another recorder's ticks only make them finer.
static TICKS: AtomicU64 = AtomicU64::new(0);
static LAST_TICK_NS: AtomicU64 = AtomicU64::new(0);
static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// How often any timer has ticked.
#[inline(always)]
pub(super) fn ticks() -> u64 {
    TICKS.load(Relaxed)
}

pub(super) fn since_last_tick() -> Duration {
    ORIGIN.elapsed().saturating_sub(Duration::from_nanos(LAST_TICK_NS.load(Relaxed)))
}

/// The timer of one recorder. It ends with that recorder, or when no one holds it.
#[derive(Debug)]
pub(super) struct Timer {
    demand: Arc<Demand>,
    thread: Thread,
}

#[derive(Debug)]
struct Demand {
    period_ns: AtomicU64,
    is_wanted: AtomicBool,
}

impl Timer {
    pub fn of(recorder: Handle, period: Duration) -> io::Result<Arc<Self>> {
        static RUNNING: Mutex<Vec<(RecordingId, Weak<Timer>)>> = Mutex::new(Vec::new());
        // After a fork the lock may be held for good, so this waits only briefly for it.
        let try_lock = |_| RUNNING.try_lock().inspect_err(|_| thread::sleep(SHORTEST_PERIOD)).ok();
        let Some(mut running) = (0..100).find_map(try_lock) else {
            return Self::start(recorder, period);
        };
        running.retain(|(_, timer)| timer.strong_count() > 0);
        let id = recorder.id();
        if let Some(timer) = running.iter().filter(|it| it.0 == id).find_map(|it| it.1.upgrade()) {
            return Ok(timer);
        }
        Self::start(recorder, period).inspect(|timer| running.push((id, Arc::downgrade(timer))))
    }

    fn start(recorder: Handle, period: Duration) -> io::Result<Arc<Self>> {
        let demand = Arc::new(Demand { period_ns: nanos(period).into(), is_wanted: true.into() });
        let watched = Arc::downgrade(&demand);
        let thread =
            record::spawn("vmrec-timer", move || run(&watched, &recorder))?.thread().clone();
        Ok(Arc::new(Self { demand, thread }))
    }

    /// Asks for more ticks. It makes a system call only if the timer was resting.
    pub fn keep_going(&self, period: Duration) {
        self.demand.period_ns.store(nanos(period), Relaxed);
        self.demand.is_wanted.store(true, Relaxed);
        self.thread.unpark();
    }
}

fn run(demand: &Weak<Demand>, recorder: &Handle) {
    let (mut due, mut idle) = (Instant::now(), 0);
    while let Some(demand) = demand.upgrade().filter(|_| recorder.is_recording()) {
        idle = if demand.is_wanted.swap(false, Relaxed) { 0 } else { IDLE_TICKS.min(idle + 1) };
        if idle == IDLE_TICKS {
            thread::park_timeout(LONGEST_REST);
        }
        let period = Duration::from_nanos(demand.period_ns.load(Relaxed)).max(SHORTEST_PERIOD);
        // A steady beat would fall on the same part of every frame.
        let jitter = scramble(ticks()) % nanos(period);
        let now = Instant::now();
        due = if now > due + period / 2 { now } else { due };
        due += period / 2 + Duration::from_nanos(jitter);
        while recorder.is_recording()
            && let Some(left) = due.checked_duration_since(Instant::now())
        {
            thread::sleep(left.min(LONGEST_REST));
        }
        LAST_TICK_NS.store(nanos(ORIGIN.elapsed()), Relaxed);
        TICKS.fetch_add(1, Relaxed);
    }
}

/// A number that looks unrelated to `seed`.
pub(super) fn scramble(seed: u64) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), seed)
}
