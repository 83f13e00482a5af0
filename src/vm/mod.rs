//! What any VM needs in order to say why a frame was late, and adapters for real ones.
//!
//! A [`Probe`] times frames, host calls and compiles, and weighs samples. A [`Collector`] times one
//! heap's collections. `docs/instrumenting.md` shows where each goes in a VM of your own, and
//! `docs/adapters.md` covers the modules behind the features `luau`, `piccolo` and `tracing`.
//!
//! ```
//! use std::time::Duration;
//! use vmrec::record::Recorder;
//! use vmrec::vm::Probe;
//!
//! let recorder = Recorder::from_env()?;
//! let probe = Probe::new(&recorder);
//! for number in 1..=3 {
//!     let _frame = probe.frame(number, Duration::from_millis(16));
//!     let _call = probe.host_call("draw", None);
//! }
//! # Ok::<(), vmrec::record::Error>(())
//! ```

mod allocation;
mod collector;
mod cpu;
mod guards;
#[cfg(feature = "luau")]
pub mod luau;
#[cfg(any(feature = "luau", feature = "piccolo"))]
mod names;
#[cfg(feature = "piccolo")]
pub mod piccolo;
mod probe;
mod sampler;
mod timer;
#[cfg(feature = "tracing")]
pub mod tracing;

pub use collector::{Collector, Step};
pub use guards::{CompileGuard, FrameGuard, GuestGuard, HostCallGuard, PauseGuard};
pub use probe::Probe;
