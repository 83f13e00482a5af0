//! Events, replayed into spans, frames, samples and gaps.
