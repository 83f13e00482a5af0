//! Each thread's writers, and the shorthand for callbacks that have no context.

use super::lock::Inside;
use super::ring::NoRoom;
use super::shared::Shared;
use super::{Writer, process};
use crate::write::{Event, Thread};
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

thread_local! {
    static LOCAL: RefCell<Local> = const { RefCell::new(Local { thread: None, writers: Vec::new() }) };
}

struct Local {
    thread: Option<Thread>,
    /// One for each recorder that this thread has used.
    writers: Vec<Writer>,
}

/// The serial of the global recorder, or 0. A lock here could be held for good after a fork.
static GLOBAL_SERIAL: AtomicU64 = AtomicU64::new(0);

/// Records an event in the recorder that called [`set_global`](super::Handle::set_global), if there is one.
#[inline]
pub fn emit<E: Event>(event: &E) {
    if E::TYPE.gate.load(Relaxed) != 0
        && let Some(writer) = writer()
    {
        writer.emit(event);
    }
}

/// This thread's writer for the recorder that called [`set_global`](super::Handle::set_global), if there is one.
#[inline]
pub fn writer() -> Option<Writer> {
    match GLOBAL_SERIAL.load(Relaxed) {
        0 => None,
        serial => find(serial).or_else(|| attach_to_global(serial)),
    }
}

#[cold]
fn attach_to_global(serial: u64) -> Option<Writer> {
    try_writer_for(&process::recorder(serial)?)
}

pub(super) fn set_global(shared: &Shared) {
    GLOBAL_SERIAL.store(shared.serial, Relaxed);
}

pub(super) fn unset_global(shared: &Shared) {
    let _ = GLOBAL_SERIAL.compare_exchange(shared.serial, 0, Relaxed, Relaxed);
}

#[inline]
fn find(serial: u64) -> Option<Writer> {
    let find = |local: &Local| {
        local.writers.iter().find(|writer| writer.shared().serial == serial).cloned()
    };
    LOCAL.try_with(|local| find(&*local.try_borrow().ok()?)).ok()?
}

/// This thread's writer. It allocates nothing if there can be none, since its caller may be an allocator.
#[inline]
pub(super) fn try_writer_for(shared: &Arc<Shared>) -> Option<Writer> {
    find(shared.serial).or_else(|| {
        let Some(_inside) = Inside::first() else {
            shared.losses.count(0, NoRoom::Reentered, shared.clock.now(), 0);
            return None;
        };
        Some(attach(shared))
    })
}

#[inline]
pub(super) fn writer_for(shared: &Arc<Shared>) -> Writer {
    find(shared.serial).unwrap_or_else(|| match Inside::first() {
        Some(_inside) => attach(shared),
        None => Writer::new(shared.clone(), None, Thread::new("", 0)),
    })
}

#[cold]
fn attach(shared: &Arc<Shared>) -> Writer {
    let remembered = LOCAL.try_with(|local| {
        let mut local = local.borrow_mut();
        local.writers.retain(|writer| writer.shared().is_recording());
        let thread = local.thread.get_or_insert_with(this_thread).clone();
        let writer = Writer::new(shared.clone(), shared.take_lane(), thread);
        local.writers.push(writer.clone());
        writer
    });
    // A thread-local's destructor may emit after ours has run.
    remembered.unwrap_or_else(|_| Writer::new(shared.clone(), shared.take_lane(), this_thread()))
}

fn this_thread() -> Thread {
    #[cfg(target_os = "linux")]
    let os_id = rustix::thread::gettid().as_raw_nonzero().get() as u64;
    #[cfg(not(target_os = "linux"))]
    let os_id = 0;
    let thread = std::thread::current();
    match thread.name() {
        // A name must fit the smallest ring many times over.
        Some(name) => Thread::new(&name[..name.floor_char_boundary(256)], os_id),
        None => Thread::new(
            &format!("{:?}", thread.id()).replace("ThreadId(", "thread-").replace(')', ""),
            os_id,
        ),
    }
}

/// Frees this thread's rings of recorders that have finished.
pub(super) fn forget_finished() {
    let _inside = Inside::enter();
    let _ = LOCAL.try_with(|local| {
        local
            .try_borrow_mut()
            .map(|mut local| local.writers.retain(|writer| writer.shared().is_recording()))
    });
}

/// In a forked child, whose only thread this is.
#[cfg(unix)]
pub(super) fn cut_all() {
    GLOBAL_SERIAL.store(0, Relaxed);
    let _ = LOCAL.try_with(|local| {
        local.try_borrow().map(|local| local.writers.iter().for_each(Writer::cut))
    });
}
