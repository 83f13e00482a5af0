//! Other recorders' logs, turned into JFR.
