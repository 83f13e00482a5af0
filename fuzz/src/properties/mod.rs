//! One module for each kind of input. Each `check` panics if a property does not hold.

mod analyses;
pub mod decoder;
pub mod import;
pub mod metadata;
pub mod repair;
pub mod rings;
pub mod round_trip;
pub mod schema;
pub mod settings;
pub mod wrappers;

use vmrec::edit::Verification;
use vmrec::read::{Reader, Verdict};

fn reader(bytes: &[u8]) -> Reader {
    Reader::from_bytes(bytes).with_threads(1)
}

/// The number of events in a recording that must have nothing wrong with it.
#[track_caller]
fn assert_intact(bytes: &[u8]) -> u64 {
    let verified = Verification::of("output", &mut reader(bytes)).unwrap();
    assert_eq!(verified.report.verdict, Verdict::Intact, "{verified}");
    verified.events
}

/// Nothing from an input may reach a terminal as a command.
#[track_caller]
fn assert_printable(text: &str) {
    let control = text.lines().find(|line| line.contains(|c: char| c.is_control() && c != '\t'));
    assert_eq!(control, None);
}

/// Runs slow checks. A fuzzer runs one of them for each input, which makes for many more inputs.
fn share_out(data: &[u8], checks: &[&dyn Fn()]) {
    match cfg!(fuzzing) {
        true => checks[crc32fast::hash(data) as usize % checks.len()](),
        false => checks.iter().for_each(|check| check()),
    }
}
