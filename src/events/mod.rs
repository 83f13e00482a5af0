//! The built-in events.
