//! JFR's bytes: varints, strings, the chunk header and the seal. Knows no event.
//!
//! What is hidden here is public only for tests and fuzzers that build files byte by byte.

mod header;
mod seal;
#[doc(hidden)]
pub mod varint;

pub use header::ChunkHeader;
pub use seal::{RecordingId, Seal};

/// The type id of a metadata record.
#[doc(hidden)]
pub const METADATA_RECORD: u64 = 0;
/// The type id of a checkpoint, the record that holds constant pools.
#[doc(hidden)]
pub const CHECKPOINT_RECORD: u64 = 1;
/// The bit in a checkpoint's kind that says it ends a flush.
pub(crate) const CHECKPOINT_ENDS_FLUSH: u8 = 1;

/// The first byte of a string, which says how the rest is encoded.
#[doc(hidden)]
pub mod string_tag {
    /// Null. Nothing follows.
    pub const NULL: u8 = 0;
    /// The empty string. Nothing follows.
    pub const EMPTY: u8 = 1;
    /// A key into the pool of `java.lang.String`.
    pub const POOLED: u8 = 2;
    /// A byte count, then UTF-8.
    pub const UTF8: u8 = 3;
    /// A count, then UTF-16 units, each a varint.
    pub const UTF16: u8 = 4;
    /// A byte count, then Latin-1.
    pub const LATIN1: u8 = 5;
}
