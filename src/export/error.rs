//! Why an export could not run.

use crate::{analysis, read};
use std::{fmt, io};

/// Why an export could not run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The input could not be read, or is past one of the [limits](crate::limits::export).
    Read(read::Error),
    /// The output could not be written.
    Write(io::Error),
    /// The recording does not hold what a profile is made of.
    Analysis(analysis::Error),
    /// What was asked for cannot be done. The text says what can.
    Refused(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(error) => error.fmt(f),
            Self::Write(error) => error.fmt(f),
            Self::Analysis(error) => error.fmt(f),
            Self::Refused(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

impl From<read::Error> for Error {
    fn from(error: read::Error) -> Self {
        Self::Read(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}

impl From<analysis::Error> for Error {
    fn from(error: analysis::Error) -> Self {
        Self::Analysis(error)
    }
}
