//! Pure functions from a timeline to answers.
