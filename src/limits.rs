//! Every stated limit, by the part that keeps it. `docs/limits.md` says what happens past each.
//!
//! Each is well above what real programs bring. Below them, time and memory grow in step with the
//! input.

/// What may be declared and written.
pub mod write {
    /// How deep structs may nest.
    pub const MAX_NESTING: usize = 8;
    /// How many values an event may hold, counting those inside its structs.
    pub const MAX_VALUES: usize = 4096;
    /// The most bytes that one event may need. Its size must fit in a varint of four bytes.
    pub const MAX_EVENT_BYTES: usize = (1 << 28) - 1;
}

/// What a recorder accepts and keeps.
pub mod record {
    /// The smallest ring, in bytes.
    pub const MIN_RING_BYTES: usize = 4 << 10;
    /// The largest ring, in bytes. An event may take a quarter of its ring.
    pub const MAX_RING_BYTES: usize = 1 << 30;
    /// How many crashed recordings keep their rings in shared memory.
    pub const KEPT_CRASHES: usize = 8;
    /// How many reasons one dump lists.
    pub const MAX_REASONS: usize = 100;
}

/// What the reader refuses. Each limit is far above what real producers write.
pub mod read {
    /// The largest chunk, in bytes. The JDK's own chunks are about 12 MiB.
    pub const MAX_CHUNK_BYTES: usize = 2 << 30;
    /// The most memory that one metadata record may expand to. HotSpot's takes about 2 MiB.
    pub const MAX_METADATA_BYTES: usize = 64 << 20;
    /// How many times its own size a metadata record may expand to.
    pub const MAX_METADATA_RATIO: usize = 256;
    /// The most fields in one type.
    pub const MAX_FIELDS: usize = 4096;
    /// How deep structs may lie inside each other, not counting pool references.
    pub const MAX_NESTING: usize = 32;
    /// How deep a value is followed when it is printed, pool references included.
    /// HotSpot's longest chains, the paths from old objects to their roots, reach about 400.
    pub const MAX_REFERENCE_DEPTH: usize = 512;
    /// How deep a value is followed when it is deserialized.
    pub const MAX_DESERIALIZE_DEPTH: usize = 128;
    /// The most bytes that one event may expand to when it is printed or deserialized.
    pub const MAX_EXPANDED_BYTES: usize = 64 << 20;
    /// The bytes that are taken of a thread's, a method's or a class's name, and of any other text
    /// that an analysis keeps.
    pub const MAX_NAME_BYTES: usize = 2 << 10;
    /// The bytes that may have to be passed over to read a pool entry's fields, before it counts as
    /// slow. A UTF-8 string, and an array that comes last as a stack's frames do, cost nothing.
    pub const SLOW_ENTRY_BYTES: usize = 4 << 10;
    /// How many times its own size a chunk may have passed over in slow entries.
    pub const MAX_SLOW_RATIO: usize = 512;
    /// How many findings a report lists. Later ones are only counted.
    pub const MAX_FINDINGS: usize = 10_000;
}

/// What is refused when inputs are opened.
pub mod input {
    /// How many wrappers may lie inside each other, as a gzip file in a zip file does.
    pub const MAX_WRAPPERS: usize = 3;
    /// How many times its own size an input may unpack to. Recordings reach about 10, logs about 50.
    pub const MAX_UNPACK_RATIO: u64 = 1000;
    /// How many bytes any input may unpack to on top of that.
    /// An LZ4 stream counts as one block more, for its buffer, and each further frame as a 64th of one.
    pub const UNPACK_ALLOWANCE: u64 = 16 << 20;
    /// The most files in the zip archives of one input.
    pub const MAX_ZIP_ENTRIES: usize = 10_000;
    /// How many levels of directories are searched: a JVM's repository has one for each process.
    pub const MAX_DIRECTORY_DEPTH: usize = 2;
}

/// What the importers accept. Each limit is far above what a VM writes.
pub mod import {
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
}

/// What a timeline can hold. Within its times no difference overflows.
pub mod timeline {
    /// The earliest time of a run, in nanoseconds from its start: 36 years before it.
    pub const EARLIEST: i64 = -(1 << 60);
    /// The latest time of a run: 255 years after its start.
    pub const LATEST: i64 = i64::MAX + EARLIEST;
    /// How many times its own size the names of a chunk's functions, threads and spans may take.
    pub const MAX_NAMES_RATIO: usize = 32;
    /// The bytes that are kept of each name past that.
    pub const SHORT_NAME_BYTES: usize = 32;
}

/// How much work an analysis will do before it refuses.
pub mod analysis {
    /// The most spans and samples that one analysis looks at a second time. Each world pause is looked
    /// at once for every thread that has pauses of its own, and each span once for every frame or hitch
    /// that it overlaps.
    pub const MAX_REVISITS: u64 = 200_000_000;
    /// The bytes of names that each late frame or hitch may be explained with, on average.
    pub const MAX_BLAME_BYTES: usize = 4 << 10;
    /// How many bytes all of them together may take on top of that.
    pub const BLAME_ALLOWANCE: usize = 128 << 20;
    /// The most windows that `--format phoneme` lists. That many are a day of nothing but pauses.
    pub const MAX_WINDOWS: u64 = 100_000_000;
}

/// What an edit holds in memory, beside the chunks at hand.
pub mod edit {
    /// How many bytes of earlier chunks are kept, to supply the pool entries that a damaged or
    /// recovered chunk lacks. The two newest are kept whatever their size.
    pub const MAX_EARLIER_BYTES: usize = 16 << 20;
    /// The most chunks that are kept for that.
    pub const MAX_EARLIER_CHUNKS: usize = 256;
    /// How many pool keys are watched for reuse. Past that, the pools move to other type ids.
    pub const MAX_WATCHED_KEYS: usize = 1 << 18;
}

/// How far a whole input may expand when it is printed or made into tables. Each event may name a
/// large pool entry in a few bytes, so a limit on one event is not enough.
pub mod output {
    /// How many bytes may be written for each that is read. Real recordings reach about 500.
    /// For `print` it grows in step with a stack depth over the default.
    pub const MAX_EXPANSION: usize = 5000;
    /// How many bytes may be written on top of that.
    pub const EXPANSION_ALLOWANCE: usize = 512 << 20;
}

/// What a table export refuses. Each limit is far above what real recordings bring.
pub mod export {
    /// The tables of one recording. HotSpot has about 200 event types.
    pub const MAX_TABLES: usize = 4096;
    /// The columns of one table, once its structs are spread out.
    pub const MAX_COLUMNS: usize = 4096;
    /// The bytes of a cell that is put together from parts: a stack, or an array or struct as JSON.
    pub const MAX_CELL_BYTES: usize = 16 << 20;
    /// The labels of one recording, which every row repeats, in bytes.
    pub const MAX_LABEL_BYTES: usize = 64 << 10;
}

/// How much a page holds. Past these it is thinned and says so; its figures still cover everything.
pub mod html {
    /// Frames, pauses and other spans on the timeline, over all tracks and runs.
    pub const MAX_MARKS: usize = 90_000;
    /// Points of the heap's curve, and of the duty cycle's, over all runs.
    pub const MAX_POINTS: usize = 20_000;
    /// Separate pauses, over all runs, up to which the page can slide a window of any size.
    pub const MAX_PIECES: usize = 100_000;
    /// Past [`MAX_PIECES`], the slices of time whose fullest window is stored, over all runs.
    pub const MAX_SLICES: usize = 8192;
    /// Runs on the timeline. Those with the latest frames and the longest pauses are chosen.
    pub const MAX_RUNS: usize = 20;
    /// Tracks of pauses in a run, and of concurrent work. The rest share one.
    pub const MAX_LANES: usize = 8;
    /// Late frames or hitches that are listed, the worst first.
    pub const MAX_LATE: usize = 200;
    /// Rows of any other table.
    pub const MAX_ROWS: usize = 50;
    /// Nodes of one flame graph. The heaviest are kept.
    pub const MAX_NODES: usize = 8000;
    /// Characters of one name.
    pub const MAX_NAME: usize = 240;
    /// Bytes of the names on the timeline, and again of those in the flame graphs.
    pub const MAX_NAME_BYTES: usize = 800_000;
}

/// The limits on what adapters take from a guest.
pub mod vm {
    /// The innermost frames of a stack that are kept. A deeper stack is marked as truncated.
    pub const MAX_STACK_DEPTH: usize = 128;
    /// The bytes that are kept of the name of a function or a chunk.
    pub const MAX_NAME_BYTES: usize = 200;
    /// The functions that an adapter remembers. Past that, it forgets them all and starts again.
    pub const MAX_FUNCTIONS: usize = 1 << 16;
    /// The bytes that are kept of a field of a `tracing` span.
    pub const MAX_FIELD_BYTES: usize = 1024;
}
