//! A flight recorder for virtual machines, which writes and reads Java Flight Recorder files.

pub mod schema;
pub mod wire;
