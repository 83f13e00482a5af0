//! What each fuzz target checks, and what it starts from.
//!
//! The main crate's `tests/fuzz` includes this file as a module, so that plain `cargo test` replays
//! every seed and past finding. It may therefore use only the crates that those tests can.

mod dice;
pub mod mutate;
mod properties;
pub mod records;
pub mod seeds;

use properties::{
    decoder, import, metadata, repair, rings, round_trip, schema, settings, wrappers,
};
use vmrec::import::Format;

/// One thing to fuzz.
pub struct Target {
    /// Its name, as a binary and as a folder of the corpus and of the findings.
    pub name: &'static str,
    /// Panics if the product mishandles an input.
    pub check: fn(&[u8]),
    /// Makes valid inputs.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

const fn target(name: &'static str, check: fn(&[u8]), seeds: fn() -> Vec<Vec<u8>>) -> Target {
    Target { name, check, seeds }
}

/// Every target.
pub const TARGETS: [Target; 11] = [
    target("decoder", decoder::check, seeds::recordings),
    target("metadata", metadata::check, metadata::seeds),
    target("round_trip", round_trip::check, round_trip::seeds),
    target("repair", repair::check, seeds::recordings),
    target("rings", rings::check, rings::seeds),
    target("schema", schema::check, schema::seeds),
    target("settings", settings::check, settings::seeds),
    target("gc_log", |data| import::check_text(data, Format::GcLog), seeds::gc_logs),
    target("event_log", |data| import::check_text(data, Format::EventLog), seeds::event_logs),
    target("trace", import::check_trace, seeds::traces),
    target("wrappers", wrappers::check, wrappers::seeds),
];

#[cfg(not(test))]
mod driver;
#[cfg(not(test))]
pub use driver::{check, start};
