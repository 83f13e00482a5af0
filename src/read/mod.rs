//! Reads any JFR file.
