//! Whatever `repair` writes verifies, holds what it says it does, and can be copied without loss.

use super::{assert_intact, reader};
use vmrec::edit::{self, Edited};

pub fn check(data: &[u8]) {
    let mut once = Vec::new();
    match edit::repair(&mut reader(data), &mut once) {
        Ok(edited) => check_output(&once, &edited),
        Err(error) => {
            assert!(reader(data).verify().is_err(), "a readable file was refused: {error}")
        }
    }
}

pub fn check_output(repaired: &[u8], edited: &Edited) {
    let events = assert_intact(repaired);
    assert!(events >= edited.events + edited.gaps, "{events} events after {edited:?}");
    let again = edit::merge(&mut reader(repaired), std::io::sink()).unwrap();
    assert_eq!((again.events, again.repeated), (events, 0));
}
