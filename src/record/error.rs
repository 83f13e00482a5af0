//! What can go wrong for a recorder. None of it stops the host.

use crate::schema::DefError;
use std::path::Path;
use std::{fmt, io};

/// Why a recording could not start, or is not whole.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A setting is misspelt, or does not go with the others.
    Settings(String),
    /// An event type, or a value for one, was refused.
    Type(DefError),
    /// The destination or a dump could not be written.
    Io {
        /// The kind of the failure.
        kind: io::ErrorKind,
        /// The file, and what happened to it.
        message: String,
    },
    /// The destination took nothing for as long as the settings allow.
    Stalled,
    /// The recorder is off or has finished, or this is a forked child.
    NotRecording,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Settings(message) | Self::Io { message, .. } => f.write_str(message),
            Self::Type(error) => error.fmt(f),
            Self::Stalled => {
                f.write_str("the destination has stalled, so the last events may not reach it")
            }
            Self::NotRecording => f.write_str("the recorder is not recording"),
        }
    }
}

/// The same sentence, since this is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<DefError> for Error {
    fn from(error: DefError) -> Self {
        Self::Type(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io { kind: error.kind(), message: error.to_string() }
    }
}

/// Puts the path before an error's message.
pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Says something on stderr, where there is no caller to return it to.
pub(super) fn say(message: impl fmt::Display) {
    use io::Write;
    // A closed stderr must not fail the host.
    let _ = writeln!(io::stderr(), "vmrec: {}", crate::text::Printable(&message.to_string()));
}
