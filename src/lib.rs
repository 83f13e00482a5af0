//! A flight recorder for virtual machines, which writes and reads Java Flight Recorder files.
//!
//! | To | Start at | Feature |
//! |---|---|---|
//! | record a running VM | `record::Recorder`, [`events`], `vm` | `record` |
//! | declare events of your own | [`schema`] | `codegen` |
//! | write JFR from times that you already have | [`write::ChunkWriter`] | |
//! | read any recording or GC log | `input::open` | `read` |
//! | find pauses and their causes | `timeline::Timeline`, `analysis` | `read` |
//!
//! The manual is in the `docs` folder.

// Generated events name this crate as a user's code would.
extern crate self as vmrec;

#[cfg(feature = "read")]
pub mod analysis;
#[cfg(feature = "read")]
pub mod edit;
pub mod events;
#[cfg(feature = "read")]
pub mod export;
#[cfg(feature = "read")]
pub mod import;
#[cfg(feature = "read")]
pub mod input;
pub mod limits;
#[cfg(feature = "read")]
pub mod read;
#[cfg(feature = "record")]
pub mod record;
#[cfg(feature = "read")]
pub mod report;
pub mod schema;
pub mod text;
#[cfg(feature = "read")]
pub mod timeline;
#[cfg(feature = "record")]
pub mod vm;
pub mod window;
pub mod wire;
pub mod write;

/// Compiles and runs the Rust in the manual.
#[cfg(all(doctest, feature = "cli", feature = "piccolo", feature = "luau", feature = "tracing"))]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!(concat!("../", $path))]
            mod $name {}
        )*};
    }

    pages! {
        readme: "README.md",
        adapters: "docs/adapters.md",
        architecture: "docs/architecture.md",
        budgets: "docs/budgets.md",
        development: "docs/development.md",
        editing: "docs/editing.md",
        export: "docs/export.md",
        format: "docs/format.md",
        fuzzing: "docs/fuzzing.md",
        gc: "docs/gc.md",
        instrumenting: "docs/instrumenting.md",
        limits: "docs/limits.md",
        logs: "docs/logs.md",
        pauses: "docs/pauses.md",
        performance: "docs/performance.md",
        production: "docs/production.md",
        reading: "docs/reading.md",
        report: "docs/report.md",
        schema: "docs/schema.md",
        why: "docs/why.md",
    }
}
