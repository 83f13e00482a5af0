//! Events, replayed into spans, frames, samples and gaps.

pub mod gc;
