//! Recordings in, a recording out: repair, cut and merge.
#![forbid(unsafe_code)]

mod output;

pub use output::Output;
