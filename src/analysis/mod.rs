//! Pure functions from a timeline to answers.

pub mod gc;
