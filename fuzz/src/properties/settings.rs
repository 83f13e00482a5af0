//! Any text as `VMREC`: it is refused in words, or a recorder runs with it to the end.
//!
//! Only recorders in memory and without triggers are started, so no input names a file to write or
//! a signal to handle.

use super::super::seeds::paragraphs;
use std::time::Duration;
use vmrec::events::{Frame, GcPause};
use vmrec::record::{Error, Settings};

pub fn check(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let parsed = Settings::off().apply(&text);
    let as_saved = format!("\u{feff}{}\r\n", text.replace(',', " \r\n"));
    assert_eq!(Settings::off().apply(&as_saved).is_ok(), parsed.is_ok());
    let settings = match parsed {
        Ok(settings) => settings,
        Err(error) => return assert!(error.to_string().contains("`: "), "{error}"),
    };
    if text.to_lowercase().contains("dump") {
        return;
    }
    assert!(format!("{settings:?}").contains("triggers: []"));
    let recorder = match settings.memory().ring_size(16 << 10).start() {
        Err(Error::Settings(_)) => return,
        started => started.unwrap(),
    };
    let writer = recorder.writer();
    let frame = writer.span(Frame { number: 1, budget: Duration::ZERO, cpu_time: None });
    drop(writer.span(GcPause { gc_id: 1, name: "mark", stack: None }));
    drop(frame);
    match recorder.finish() {
        // The text may set a timeout of nothing. A name that matches no type is told at the end.
        Err(Error::Stalled | Error::Settings(_)) => {}
        finished => assert_eq!(finished.unwrap().lost_events, 0),
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    paragraphs(include_str!("../../seeds/settings.txt"))
}
