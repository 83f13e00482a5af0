//! Luau.
