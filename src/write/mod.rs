//! Writes JFR chunks.
