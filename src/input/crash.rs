//! Finds the events that a crashed recorder had committed but not flushed.
//!
//! They are looked for by recording id, among this user's own segments of shared memory. No path
//! is taken from a file. Without the `record` feature nothing is ever found.

#![cfg_attr(not(feature = "record"), allow(unused_variables))]

use crate::read::{FindingKind, Report};
#[cfg(feature = "record")]
use crate::record::Leftover;
use crate::wire::{RecordingId, Seal};
use std::collections::BTreeMap;
use std::io;

/// A sentence for each recording in `report` whose last events [`crate::edit::repair`] can recover.
pub fn recoverable(report: &Report) -> Vec<String> {
    let sentence = |file| {
        format!(
            "{file}: its process died, and what it had not flushed is still in shared memory; \
            run `vmrec repair` before this machine restarts to recover it"
        )
    };
    crashed(report).into_values().map(sentence).collect()
}

/// The recordings in `report` whose process died and left its rings, each with its file.
pub(crate) fn crashed(report: &Report) -> BTreeMap<RecordingId, &str> {
    let ended_badly = report.findings.iter().filter(|finding| finding.kind != FindingKind::Notice);
    let mut files: BTreeMap<_, _> =
        ended_badly.filter_map(|it| Some((it.run?, &*it.file))).collect();
    files.retain(|run, _| has_rings(*run));
    files
}

fn has_rings(run: RecordingId) -> bool {
    #[cfg(feature = "record")]
    return matches!(Leftover::find(run), Ok(Some(_)));
    #[cfg(not(feature = "record"))]
    false
}

/// A sealed chunk of the events that follow the flush `last`, if any were left.
pub(crate) fn chunk_after(last: &Seal) -> io::Result<Option<Vec<u8>>> {
    #[cfg(feature = "record")]
    if let Some(rings) = Leftover::find(last.recording)? {
        return rings.chunk_after(last);
    }
    Ok(None)
}
