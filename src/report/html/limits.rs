//! How much a page holds. Past these it is thinned and says so; its figures still cover everything.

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
