//! What belongs to the whole process: the list of recorders, the gates, and the hooks for exit,
//! panic and fork.
#![allow(unsafe_code)]

use super::lock::{Inside, Lock};
use super::shared::Shared;
use crate::write::EventType;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};

struct Registry {
    recorders: Vec<Arc<Shared>>,
    /// The types whose gates have been set.
    types: Vec<&'static EventType>,
}

static REGISTRY: Lock<Registry> = Lock::new(Registry { recorders: Vec::new(), types: Vec::new() });
static FORKS: AtomicU64 = AtomicU64::new(0);

/// Differs between a process and its forked child.
pub(super) fn generation() -> u64 {
    FORKS.load(Relaxed)
}

impl Registry {
    fn set_gate(&self, ty: &EventType) {
        let slot = ty.slot();
        let wants = |recorder: &Arc<Shared>| {
            recorder.types.by_slot(slot).is_none_or(|known| known.switch().is_on())
        };
        ty.gate.store(if self.recorders.iter().any(wants) { slot } else { 0 }, Relaxed);
    }

    fn set_gates(&self) {
        self.types.iter().for_each(|ty| self.set_gate(ty));
    }
}

pub(super) fn add(recorder: Arc<Shared>) {
    #[cfg(unix)]
    unix::install_hooks();
    let mut registry = REGISTRY.lock();
    registry.recorders.push(recorder);
    registry.set_gates();
}

pub(super) fn remove(recorder: &Shared) {
    let mut registry = REGISTRY.lock();
    registry.recorders.retain(|other| other.serial != recorder.serial);
    registry.set_gates();
}

/// Call it when a recorder has switched any type on or off.
pub(super) fn set_gates() {
    REGISTRY.lock().set_gates();
}

/// Call it when a recorder has met a type.
pub(super) fn set_gate(ty: &'static EventType) {
    #[cfg(unix)]
    unix::install_hooks();
    let mut registry = REGISTRY.lock();
    if ty.gate.load(Relaxed) == EventType::UNMET {
        registry.types.push(ty);
    }
    registry.set_gate(ty);
}

/// The recorders, unless this thread may hold one of their locks.
fn recorders() -> Vec<Arc<Shared>> {
    Inside::first().map(|_inside| REGISTRY.lock().recorders.clone()).unwrap_or_default()
}

/// The recorder with this serial, on the same terms.
pub(super) fn recorder(serial: u64) -> Option<Arc<Shared>> {
    let _inside = Inside::first()?;
    REGISTRY.lock().recorders.iter().find(|recorder| recorder.serial == serial).cloned()
}

/// Has each panic tell the recorders, after the hook that was there before.
pub(super) fn watch_panics() {
    static INSTALL: Once = Once::new();
    // Changing the hook during a panic would abort.
    if std::thread::panicking() {
        return;
    }
    INSTALL.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            earlier(panic);
            // The message is left out, since it may hold secrets.
            let reason =
                panic.location().map_or("panic".to_owned(), |place| format!("panic at {place}"));
            recorders().iter().for_each(|recorder| recorder.dump_for_panic(&reason));
        }));
    });
}

#[cfg(unix)]
mod unix {
    use super::super::lock::Guard;
    use super::super::{error, local};
    use super::{FORKS, Once, REGISTRY, Registry, Relaxed, recorders};
    use std::cell::Cell;
    use std::mem::ManuallyDrop;

    thread_local! {
        /// Held across a fork, so that the child gets the registry whole and unlocked.
        static HELD: Cell<Option<ManuallyDrop<Guard<'static, Registry>>>> = const { Cell::new(None) };
    }

    pub fn install_hooks() {
        static INSTALL: Once = Once::new();
        // SAFETY: the functions take nothing, never unwind and live as long as this code is loaded.
        INSTALL.call_once(|| unsafe {
            libc::atexit(at_exit);
            libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
        });
    }

    extern "C" fn at_exit() {
        recorders().iter().filter_map(|recorder| recorder.finish().err()).for_each(error::say);
    }

    extern "C" fn before_fork() {
        HELD.set(Some(ManuallyDrop::new(REGISTRY.lock())));
    }

    extern "C" fn in_parent() {
        HELD.take().map(ManuallyDrop::into_inner);
    }

    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        local::cut_all();
        if let Some(mut registry) = HELD.take().map(ManuallyDrop::into_inner) {
            // They are the parent's to finish.
            std::mem::forget(std::mem::take(&mut registry.recorders));
            registry.set_gates();
        }
    }
}
