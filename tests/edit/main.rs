//! Cut, merge, verify and repair, and recovery after a kill.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

mod cut;
mod damage;
mod jdk;
#[cfg(target_os = "linux")]
mod kill;
mod made;
mod merge;
mod output;
