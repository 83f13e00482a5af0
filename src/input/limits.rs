//! What is refused when inputs are opened.

/// How many wrappers may lie inside each other, as a gzip file in a zip file does.
pub const MAX_WRAPPERS: usize = 3;
/// How many times its own size an input may unpack to. Recordings reach about 10, logs about 50.
pub const MAX_UNPACK_RATIO: u64 = 1000;
/// How many bytes any input may unpack to on top of that.
pub const UNPACK_ALLOWANCE: u64 = 16 << 20;
/// The most files in the zip archives of one input.
pub const MAX_ZIP_ENTRIES: usize = 10_000;
/// How many levels of directories are searched: a JVM's repository has one for each process.
pub const MAX_DIRECTORY_DEPTH: usize = 2;
