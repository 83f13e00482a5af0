//! Reads JFR from any producer: chunks, events, values and pools, and what is wrong with them.
//!
//! A [`Reader`] yields [`Chunk`]s, each of which stands alone. An [`Event`] is a view of a chunk's
//! bytes, and a field is decoded when it is asked for. Access never fails: what cannot be decoded
//! reads as null and is entered in the reader's [`Report`], so look at that when you are done.
//! Times are integer nanoseconds. [`crate::input`] opens files, directories and wrappers.
#![forbid(unsafe_code)]

mod buffer;
mod chunk;
mod cursor;
mod deserialize;
mod event;
mod filter;
mod framer;
mod layout;
mod object;
mod offsets;
pub(crate) mod parallel;
mod pool;
mod reader;
mod report;
mod runs;
mod scan;
mod sealed;
mod stack;
mod text;
mod value;

pub use chunk::Chunk;
pub use event::{Event, Events};
pub use filter::{Filter, TimeBound, TimeRange};
pub(crate) use framer::plausible_header;
pub use object::{Array, FieldHandle, Fields, Object};
pub use pool::{Entry, Pool, Reference};
pub(crate) use reader::Growth;
pub use reader::{Reader, Stream};
pub use report::{Error, ErrorKind, Finding, FindingKind, Report, Verdict};
pub use scan::Scan;
pub use stack::{Class, Frame, Method, Stack, Thread};
pub use text::Text;
pub use value::Value;
