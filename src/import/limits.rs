//! What the importers accept. Each limit is far above what a VM writes.

/// The longest line of a text log, in bytes. A longer one is skipped, and reported.
pub const LINE_BYTES: usize = 1 << 20;

/// How deep the brackets of a GC log's record, or the pauses of an `event.log`, may nest.
/// What is left open beyond that is reported as unreadable.
pub const NESTING: usize = 64;

/// The longest name, in bytes, that is taken from a log. The rest of a longer one is cut off.
pub const NAME_BYTES: usize = 256;

/// The latest time and the longest duration in a log, in nanoseconds: 100 years.
pub const TIME_NS: i64 = 100 * 365 * 86_400 * 1_000_000_000;

/// The largest header, and the largest record, of an OpenJ9 trace. The default record has 8 KiB.
pub const TRACE_BLOCK_BYTES: usize = 64 << 20;

/// The largest OpenJ9 message catalogue. A JVM's two come to less than 3 MiB.
pub const CATALOG_BYTES: u64 = 64 << 20;

/// How much other output may precede the first line of a log. With more, it is not recognised.
pub const PREAMBLE_BYTES: u64 = 16 << 20;

/// How many threads of a trace may be waiting to stop the world at once. Beyond that, the oldest
/// request is reported as unclosed.
pub const OPEN_STOPS: usize = 1024;
