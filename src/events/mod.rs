//! The built-in events. Where the JDK has an event for the thing, they use its name and fields.
//!
//! Each submodule is generated from the file of its name in `schema/`, with
//! `cargo run -- schema gen schema/gc.toml > gc.rs`.

#[rustfmt::skip]
mod gc;
#[cfg(feature = "read")]
#[rustfmt::skip]
pub(crate) mod import;
#[rustfmt::skip]
mod profiling;
#[rustfmt::skip]
mod recording;
#[rustfmt::skip]
mod runtime;

pub use gc::{
    Collection, GcConcurrentPhase, GcPause, GcPhase, GcPhaseLevel2, GcPhaseLevel3, GcPhaseLevel4,
    HeapSummary, HeapUsage, OldCollection, YoungCollection,
};
pub use profiling::{AllocationSample, ExecutionSample};
pub use recording::{BelowThreshold, DataLoss, DumpReason, Notice, Shutdown};
pub use runtime::{
    Compilation, Frame, HostCall, Pause, PauseBurst, SafepointBegin, SafepointCleanup,
    SafepointEnd, SafepointSynchronization, VmOperation,
};

use crate::write::EventType;

/// Every built-in event type.
pub fn all() -> impl Iterator<Item = &'static EventType> {
    [recording::EVENT_TYPES, gc::EVENT_TYPES, runtime::EVENT_TYPES, profiling::EVENT_TYPES]
        .into_iter()
        .flatten()
        .copied()
}

#[cfg(all(test, feature = "codegen"))]
mod tests {
    use crate::schema::Schema;
    use std::fs;
    use std::path::Path;

    #[test]
    fn generated_code_is_fresh() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let schemas: Vec<_> =
            root.join("schema").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        assert_eq!(schemas.len() + 1, root.join("src/events").read_dir().unwrap().count());
        for schema in schemas {
            let code =
                root.join("src/events").join(schema.file_name().unwrap()).with_extension("rs");
            let fresh = Schema::read(&schema).unwrap().to_rust();
            assert!(
                fs::read_to_string(&code).unwrap() == fresh,
                "generate {} again",
                code.display()
            );
        }
    }
}
