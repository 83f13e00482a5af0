//! Locks that an emit can never deadlock on.
//!
//! A VM may emit from its allocator, and the recorder allocates under its locks. So a thread knows
//! when it is inside the recorder, and an emit from there is counted as lost where it would lock.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Marks this thread as inside the recorder, until dropped.
pub(super) struct Inside(());

impl Inside {
    pub fn enter() -> Self {
        DEPTH.set(DEPTH.get() + 1);
        Self(())
    }

    /// Enters, unless this thread is inside already.
    pub fn first() -> Option<Self> {
        (DEPTH.get() == 0).then(Self::enter)
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

/// A mutex that ignores poison: a panic elsewhere is no reason to fail the host.
#[derive(Default)]
pub(super) struct Lock<T>(Mutex<T>);

pub(super) struct Guard<'a, T>(MutexGuard<'a, T>, Inside);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        let inside = Inside::enter();
        Guard(self.0.lock().unwrap_or_else(PoisonError::into_inner), inside)
    }
}

impl<T> Guard<'_, T> {
    /// Waits until `done` holds or the time is up.
    pub fn wait_until(
        self,
        changed: &Condvar,
        limit: Duration,
        mut done: impl FnMut(&T) -> bool,
    ) -> Self {
        let waited = changed.wait_timeout_while(self.0, limit, |value| !done(value));
        Self(waited.unwrap_or_else(PoisonError::into_inner).0, self.1)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
