//! The signals that set off a dump, and threads that leave all others to the host.
#![allow(unsafe_code)]

use super::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{Builder, JoinHandle};

/// Starts a thread that takes no signals but its own faults. They are the host's to handle, and the
/// ones that a failed write raises, SIGXFSZ and SIGPIPE, would kill it.
pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    // A thread is born with its parent's mask, so there is no moment at which it has another.
    #[cfg(unix)]
    let _blocked = Blocked::new();
    Builder::new().name(name.to_owned()).spawn(work)
}

/// Blocks signals on this thread until dropped. It holds the mask to go back to.
#[cfg(unix)]
struct Blocked(libc::sigset_t);

#[cfg(unix)]
impl Blocked {
    fn new() -> Self {
        use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
        // SAFETY: a set is plain numbers, so zeros are one, and each pointer is to a set.
        unsafe {
            let (mut blocked, mut before) = std::mem::zeroed();
            libc::sigfillset(&mut blocked);
            // A fault that is blocked kills the process without running the host's handler.
            for fault in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
                libc::sigdelset(&mut blocked, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
            Self(before)
        }
    }
}

#[cfg(unix)]
impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the first pointer is to a set, and the second may be null.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

/// A signal whose handler only sets a flag. The handler outlives this, so a signal that comes too
/// late for a dump does not end the host.
pub(super) struct Signal {
    name: String,
    raised: Arc<AtomicBool>,
    #[cfg(unix)]
    id: signal_hook::SigId,
}

impl Signal {
    /// Its name, if it was raised since the last call.
    pub fn take(&self) -> Option<String> {
        self.raised.swap(false, Relaxed).then(|| self.name.clone())
    }

    /// Faults, SIGINT and SIGTERM are not on offer: they are the host's.
    #[cfg(unix)]
    pub fn watch(name: &str) -> Result<Self, Error> {
        use signal_hook::consts::{SIGHUP, SIGQUIT, SIGURG, SIGUSR1, SIGUSR2, SIGWINCH};
        const OFFERED: [(&str, i32); 6] = [
            ("SIGUSR1", SIGUSR1),
            ("SIGUSR2", SIGUSR2),
            ("SIGHUP", SIGHUP),
            ("SIGQUIT", SIGQUIT),
            ("SIGURG", SIGURG),
            ("SIGWINCH", SIGWINCH),
        ];
        let (name, number) = OFFERED
            .into_iter()
            .find(|(offered, _)| offered.eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                let offered = OFFERED.map(|(name, _)| name).join(", ");
                Error::Settings(format!("`{name}` cannot set off a dump; use one of {offered}"))
            })?;
        let raised = Arc::new(AtomicBool::new(false));
        Ok(Self {
            name: name.to_owned(),
            id: signal_hook::flag::register(number, raised.clone())?,
            raised,
        })
    }

    #[cfg(not(unix))]
    pub fn watch(name: &str) -> Result<Self, Error> {
        Err(Error::Settings(format!("`{name}` cannot set off a dump: this system has no signals")))
    }
}

#[cfg(unix)]
impl Drop for Signal {
    fn drop(&mut self) {
        signal_hook::low_level::unregister(self.id);
    }
}
