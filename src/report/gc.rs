//! The collections of a run, for a terminal.
