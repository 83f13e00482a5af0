//! Events, types and counts, as the JDK's `jfr` tool shows them.

mod java;
mod json;
mod page;
mod printer;
mod summary;
mod text;
mod types;

pub use json::{SafeJson, to_json};
pub use printer::{Format, PrintError, PrintOptions, Printer};
pub use summary::{Summary, ThreadRecords, TypeTotal};
pub use types::TypeList;
