//! Writes JFR. Synchronous, with no clock and no thread: the caller says when each event happened.
//!
//! [`ChunkWriter`] takes typed events. It stands on `raw`, which takes bytes that are already
//! encoded and serves the recorder and the tools that rewrite recordings.

mod chunk_writer;
mod dynamic;
pub(crate) mod encode;
mod event;
mod pool;
#[doc(hidden)]
pub mod raw;
mod sink;

pub use chunk_writer::{At, ChunkWriter};
pub(crate) use dynamic::Checked;
pub use dynamic::Value;
pub use encode::{Fields, Latin1, Utf16, rows};
pub(crate) use event::Record;
pub use event::{Event, EventType, Naming, Struct, Text};
pub(crate) use pool::Entry;
#[cfg(all(test, feature = "record", feature = "read"))]
pub(crate) use pool::NEXT_KEY;
pub use pool::{Class, Method, Stack, StackFrame, Symbol, Thread, Tier};
pub use sink::{FileSink, Flush, Sink, StreamSink};
