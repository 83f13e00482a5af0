//! Schemas, generated code and the chunk writer.
#![cfg(feature = "cli")]

mod consumer;
mod jdk;
mod round_trip;
mod schema;
#[path = "../support/mod.rs"]
mod support;
