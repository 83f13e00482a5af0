//! A flight recorder for virtual machines, which writes and reads Java Flight Recorder files.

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
