//! The importers, and the commands that are about what they bring in.
#![cfg(feature = "cli")]

mod corpus;
mod gc_logs;
mod imported;
mod openj9;
#[path = "../support/mod.rs"]
mod support;
