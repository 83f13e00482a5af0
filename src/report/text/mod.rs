//! Analyses, for a terminal.
