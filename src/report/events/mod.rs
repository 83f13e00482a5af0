//! Events, types and counts, as the JDK's `jfr` tool shows them.

mod summary;

pub use summary::{Summary, TypeTotal};
