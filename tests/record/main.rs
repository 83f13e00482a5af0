//! The recorder, through its public API.
#![cfg(feature = "cli")]

mod allocations;
mod basics;
mod common;
mod destinations;
mod dumps;
mod faults;
#[cfg(target_os = "linux")]
mod process;
mod settings;
#[path = "../support/mod.rs"]
mod support;
mod thresholds;
