//! The seam between inputs and importers: whatever is not JFR comes here.

use crate::read::{Error, Stream};

/// How to read the formats that are imported.
#[derive(Clone, Debug, Default)]
pub struct LogOptions {}

/// What the importers made of some streams.
pub(super) struct Imported {
    /// JFR, which is read in this order. Each may produce its bytes as they are asked for.
    pub recordings: Vec<Stream>,
    /// The names of the streams that are in no known format.
    pub unrecognised: Vec<String>,
}

/// Imports all the streams of one command that are not JFR, so a rotated set arrives together.
/// They are out of their wrappers, not empty, and in the order named.
pub(super) fn import(streams: Vec<Stream>, _options: &LogOptions) -> Result<Imported, Error> {
    let unrecognised = streams.into_iter().map(|stream| stream.name).collect();
    Ok(Imported { recordings: Vec::new(), unrecognised })
}
