//! Why an analysis could not run.

use crate::limits::analysis::MAX_BLAME_BYTES;
use std::fmt;

/// Why an analysis could not run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// No thread has the name or id that was asked for.
    UnknownThread {
        /// What was asked for.
        wanted: String,
        /// The most similar name.
        nearest: Option<String>,
    },
    /// The recording does not hold what the analysis needs. The text says what is missing.
    NoData(String),
    /// The work would pass [`MAX_REVISITS`](crate::limits::analysis::MAX_REVISITS).
    TooEntangled,
    /// The result would pass [`MAX_BLAME_BYTES`].
    NamesTooLong,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownThread { wanted, nearest } => {
                write!(f, "no thread is called `{wanted}`")?;
                nearest.iter().try_for_each(|name| write!(f, "; did you mean `{name}`?"))
            }
            Self::NoData(missing) => f.write_str(missing),
            Self::NamesTooLong => write!(
                f,
                "the names that explain each late frame or hitch take over {MAX_BLAME_BYTES} bytes, \
                 which is the limit; pick a shorter time with `vmrec cut`"
            ),
            Self::TooEntangled => write!(
                f,
                "threads, frames and pauses overlap more than {} million times, which is the limit; \
                 pick one thread with --thread, or a shorter time with `vmrec cut`",
                crate::limits::analysis::MAX_REVISITS / 1_000_000
            ),
        }
    }
}

impl std::error::Error for Error {}
