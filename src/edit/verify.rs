//! The state of a recording, for people and for programs.

use crate::read::{Error, ErrorKind, Finding, FindingKind, Reader, Report, Verdict};
use crate::text::Printable;
use serde::{Serialize, Serializer};
use serde_json::json;
use std::fmt;

/// What a reading of every byte found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// What the input is called.
    pub name: String,
    /// The events that can be read.
    pub events: u64,
    /// The verdict and the findings.
    pub report: Report,
}

impl Verification {
    /// Checks every seal and decodes every event and pool entry. An input of which nothing is left
    /// is damaged, and only one that cannot be opened or is no recording is an error.
    pub fn of(name: impl Into<String>, reader: &mut Reader) -> Result<Self, Error> {
        let mut events = 0;
        let count = |chunk: crate::read::Chunk| {
            chunk.check();
            chunk.events().count() as u64
        };
        let result = reader.map_chunks(count, |count| {
            events += count;
            Ok::<(), Error>(())
        });
        match result {
            Err(error) if error.kind != ErrorKind::Damaged => Err(error),
            Err(error) if reader.report().findings.is_empty() => Err(error),
            _ => Ok(Self { name: name.into(), events, report: reader.report() }),
        }
    }

    fn explanation(&self) -> String {
        let Report { verdict, chunks, unsealed_chunks, verified_flushes, .. } = self.report;
        let (events, chunks) = (counted(self.events, "event"), counted(chunks, "chunk"));
        let checksums = counted(verified_flushes, "checksum");
        match verdict {
            Verdict::Intact => format!("{events} in {chunks}, all under {checksums}"),
            Verdict::Unverified if self.report.imported => {
                format!("it imports as {events}, but a log has no checksums")
            }
            Verdict::Unverified => {
                let unsealed = counted(unsealed_chunks, "chunk");
                format!("all {events} decode, but no checksum covers {unsealed}")
            }
            Verdict::Unfinished => format!("{events} in {chunks} so far; `vmrec repair` closes it"),
            Verdict::Damaged if self.report.chunks == 0 => "nothing can be read".into(),
            Verdict::Damaged => format!("{events} can be read; `vmrec repair` saves them"),
        }
    }
}

pub(super) fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {}: {}", Printable(&self.name), self.report.verdict, self.explanation())?;
        for finding in &self.report.findings {
            let text = finding.to_string();
            let text = text.strip_prefix(&format!("{}: ", self.name)).unwrap_or(&text);
            writeln!(f, "  {}", Printable(text))?;
        }
        match self.report.unlisted {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more"),
        }
    }
}

impl Serialize for Verification {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let finding = |finding: &Finding| {
            json!({
                "kind": match finding.kind {
                    FindingKind::Notice => "notice",
                    FindingKind::Unfinished => "unfinished",
                    FindingKind::Damage => "damage",
                },
                "file": *finding.file,
                "offset": finding.bytes.start,
                "bytes": finding.bytes.end.saturating_sub(finding.bytes.start),
                "message": finding.message,
                "lost_from_unix_ns": finding.lost.as_ref().map(|lost| lost.start),
                "lost_to_unix_ns": finding.lost.as_ref().map(|lost| lost.end),
            })
        };
        json!({
            "file": self.name,
            "verdict": self.report.verdict.to_string(),
            "events": self.events,
            "chunks": self.report.chunks,
            "unsealed_chunks": self.report.unsealed_chunks,
            "verified_flushes": self.report.verified_flushes,
            "findings": self.report.findings.iter().map(finding).collect::<Vec<_>>(),
            "unlisted_findings": self.report.unlisted,
        })
        .serialize(serializer)
    }
}
