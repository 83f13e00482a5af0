//! The recorder: always on, and never in the VM's way.
//!
//! ```
//! use vmrec::events::{GcPause, HeapUsage};
//! use vmrec::record::Recorder;
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("run.jfr");
//! let recorder = Recorder::to_file(path)?;
//! let writer = recorder.writer();
//! {
//!     let _pause = writer.span(GcPause { gc_id: 1, name: "mark", stack: None });
//!     // Collect here.
//! }
//! writer.emit(&HeapUsage { heap_used: 64 << 20 });
//! recorder.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each thread encodes its events into a ring of its own. One more thread, the flusher, seals what
//! the rings hold into chunks, and does all the I/O.

mod clock;
mod digest;
mod dump;
mod error;
mod flusher;
mod lane;
mod local;
mod lock;
mod loss;
mod process;
mod recorder;
#[cfg(feature = "read")]
mod recover;
mod ring;
mod segment;
mod settings;
mod shared;
mod signals;
mod stacks;
mod store;
mod types;
mod watch;
mod writer;

pub use clock::Timestamp;
pub use dump::PendingDump;
pub use error::Error;
pub use local::{emit, writer};
pub use recorder::{Finished, Handle, Recorder};
#[cfg(feature = "read")]
pub(crate) use recover::Leftover;
pub use settings::{EventSettings, Settings, Trigger};
pub(crate) use signals::spawn;
pub use stacks::StackCache;
pub use types::DynamicType;
pub use writer::{Span, Writer};
