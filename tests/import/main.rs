//! The importers, and the commands that are about what they bring in.
#![cfg(feature = "cli")]

mod corpus;
mod fresh_logs;
mod gc_command;
mod gc_logs;
mod imported;
mod openj9;
mod phoneme;
#[path = "../support/mod.rs"]
mod support;
