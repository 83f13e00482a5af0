//! Events, types and counts, as the JDK's `jfr` tool shows them.

mod java;
mod json;
mod page;
mod printer;
mod safe_json;
mod summary;
mod text;
mod types;

pub use printer::{Format, PrintError, PrintOptions, Printer};
pub use safe_json::SafeJson;
pub use summary::{Summary, ThreadRecords, TypeTotal};
pub use types::TypeList;
