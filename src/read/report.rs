//! What went wrong: errors that stop a read, and findings that it goes on after.

use crate::limits::read::MAX_FINDINGS;
use crate::wire::RecordingId;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

/// Why an input could not be read at all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// The name of the input.
    pub file: String,
    /// The byte where it went wrong, counted after unpacking.
    pub offset: Option<u64>,
    /// What kind of failure it is.
    pub kind: ErrorKind,
    /// The cause and the remedy.
    pub message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system could not open or read it.
    Io(io::ErrorKind),
    /// It holds nothing.
    Empty,
    /// It is in no format that vmrec knows.
    NotRecognised,
    /// It is in a version of a format that vmrec does not read.
    Unsupported,
    /// Nothing could be saved from it.
    Damaged,
    /// It is past a stated limit.
    Limit,
    /// An event does not fit the Rust type that was asked for.
    Mismatch,
}

impl Error {
    /// An error about `file` as a whole.
    pub fn new(file: impl fmt::Display, kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { file: file.to_string(), offset: None, kind, message: message.to_string() }
    }

    /// The system's error, with the file that it is about.
    pub fn io(file: impl fmt::Display, error: &io::Error) -> Self {
        Self::new(file, ErrorKind::Io(error.kind()), error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            Some(offset) => write!(f, "{}: byte {offset}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for Error {}

/// Something about the input that whoever reads the results should know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How bad it is.
    pub kind: FindingKind,
    /// The name of the input.
    pub file: Arc<str>,
    /// The bytes that it is about, counted after unpacking. Empty for a place between bytes.
    pub bytes: Range<u64>,
    /// The cause, and what the reader did about it.
    pub message: String,
    /// The run that it belongs to, where that is known.
    pub run: Option<RecordingId>,
    /// The time whose events are missing or incomplete, in Unix nanoseconds, where that is known.
    pub lost: Option<Range<i64>>,
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    /// Nothing is wrong with the bytes.
    Notice,
    /// The writer is still running, or was stopped before it finished.
    Unfinished,
    /// Bytes are wrong or missing.
    Damage,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: byte {}: {}", self.file, self.bytes.start, self.message)?;
        let Some(lost) = &self.lost else { return Ok(()) };
        let time = |ns: i64| jiff::Timestamp::from_nanosecond(ns.into()).unwrap_or_default();
        write!(f, " (events from {:.3} to {:.3} are incomplete)", time(lost.start), time(lost.end))
    }
}

/// The state of an input in one word, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Every byte is covered by a checksum that matches.
    #[default]
    Intact,
    /// Nothing is wrong as far as can be told, but some chunks have no checksums.
    Unverified,
    /// What was written is sound, but its writer has not finished.
    Unfinished,
    /// Bytes are wrong or missing.
    Damaged,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Intact => "intact",
            Self::Unverified => "unverified",
            Self::Unfinished => "unfinished",
            Self::Damaged => "damaged",
        })
    }
}

/// What has been found so far. Values are decoded on demand, so damage inside those of an
/// unsealed chunk shows only once they have been read, or after [`Chunk::check`](super::Chunk::check).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The worst that was found.
    pub verdict: Verdict,
    /// The findings, by file and offset.
    pub findings: Vec<Finding>,
    /// How many more findings there were past [`MAX_FINDINGS`].
    pub unlisted: u64,
    /// The number of chunks read.
    pub chunks: u64,
    /// How many of them have no seals.
    pub unsealed_chunks: u64,
    /// The number of flushes whose checksum matched.
    pub verified_flushes: u64,
    /// Whether some chunks were made from a log or a trace, so that their seals say nothing of it.
    pub imported: bool,
}

/// The report that a reader and its chunks share.
#[derive(Clone, Default)]
pub(super) struct Journal(Arc<Mutex<Report>>);

impl Journal {
    pub fn lock(&self) -> MutexGuard<'_, Report> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, finding: Finding) {
        let mut report = self.lock();
        report.verdict = report.verdict.max(match finding.kind {
            FindingKind::Notice => Verdict::Intact,
            FindingKind::Unfinished => Verdict::Unfinished,
            FindingKind::Damage => Verdict::Damaged,
        });
        if report.findings.len() < MAX_FINDINGS {
            report.findings.push(finding);
        } else {
            report.unlisted += 1;
        }
    }

    /// Threads add findings in any order, so they are sorted here.
    pub fn report(&self) -> Report {
        let mut report = self.lock().clone();
        report.findings.sort_by(|a, b| (&a.file, a.bytes.start).cmp(&(&b.file, b.bytes.start)));
        report
    }
}

/// A place in an input, from which the offsets inside a chunk count.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub file: Arc<str>,
    pub offset: u64,
}

impl Place {
    pub fn finding(
        &self,
        kind: FindingKind,
        bytes: Range<usize>,
        message: impl fmt::Display,
    ) -> Finding {
        Finding {
            kind,
            file: self.file.clone(),
            bytes: self.offset + bytes.start as u64..self.offset + bytes.end as u64,
            message: message.to_string(),
            run: None,
            lost: None,
        }
    }
}
