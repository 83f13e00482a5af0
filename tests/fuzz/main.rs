//! Hostile input: what the fuzzers found, the largest lengths, changing files and the stated limits.
#![cfg(feature = "cli")]

mod changing;
#[path = "../../fuzz/src/lib.rs"]
mod harness;
#[cfg(target_os = "linux")]
mod largest;
mod limits;
mod replay;
#[path = "../support/mod.rs"]
mod support;
