//! How much work an analysis will do before it refuses.

/// The most spans and samples that one analysis looks at a second time. Each world pause is looked
/// at once for every thread that has pauses of its own, and each span once for every frame or hitch
/// that it overlaps.
pub const MAX_REVISITS: u64 = 200_000_000;
