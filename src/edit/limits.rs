//! What an edit holds in memory, beside the chunks at hand.

/// How many bytes of earlier chunks are kept, to supply the pool entries that a damaged or
/// recovered chunk lacks. The two newest are kept whatever their size.
pub const MAX_EARLIER_BYTES: usize = 16 << 20;
/// The most chunks that are kept for that.
pub const MAX_EARLIER_CHUNKS: usize = 256;
/// How many pool keys are watched for reuse. Past that, the pools move to other type ids.
pub const MAX_WATCHED_KEYS: usize = 1 << 18;
