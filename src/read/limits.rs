//! What the reader refuses. Each limit is far above what real producers write.

/// The largest chunk, in bytes. The JDK's own chunks are about 12 MiB.
pub const MAX_CHUNK_BYTES: usize = 2 << 30;
/// The most memory that one metadata record may expand to. HotSpot's takes about 2 MiB.
pub const MAX_METADATA_BYTES: usize = 64 << 20;
/// The most fields in one type.
pub const MAX_FIELDS: usize = 4096;
/// How deep structs may lie inside each other, not counting pool references.
pub const MAX_NESTING: usize = 32;
/// How deep a value is followed when it is printed or deserialized, pool references included.
/// HotSpot's longest chains, the paths from old objects to their roots, reach about 400.
pub const MAX_REFERENCE_DEPTH: usize = 512;
/// The most bytes that one event may expand to when it is printed or deserialized.
pub const MAX_EXPANDED_BYTES: usize = 64 << 20;

/// How many findings a report lists. Later ones are only counted.
pub const MAX_FINDINGS: usize = 10_000;
