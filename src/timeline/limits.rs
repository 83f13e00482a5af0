//! The times that a timeline can hold. Within them no difference overflows.

/// The earliest time of a run, in nanoseconds from its start: 36 years before it.
pub const EARLIEST: i64 = -(1 << 60);

/// The latest time of a run: 255 years after its start.
pub const LATEST: i64 = i64::MAX + EARLIEST;
