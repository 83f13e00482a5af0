//! The events that a dead process had committed but not flushed.

use super::digest::{Digest, Output};
use super::error::at;
use super::ring::Image;
use super::segment::Segment;
use crate::events::DataLoss;
use crate::read::Reader;
use crate::schema::metadata::{Metadata, Type};
use crate::wire::{RecordingId, Seal, varint};
use crate::write::StreamSink;
use crate::write::raw::{Ends, RawWriter, Start};
use std::path::PathBuf;
use std::{fs, io};

/// The rings that a crashed recorder left in shared memory.
#[derive(Debug)]
pub(crate) struct Leftover {
    directory: PathBuf,
}

impl Leftover {
    /// The rings of a recording, if they are this user's and their process has died.
    pub fn find(recording: RecordingId) -> io::Result<Option<Self>> {
        Ok(Segment::left_by(recording)?.map(|directory| Self { directory }))
    }

    /// A chunk with every committed event that is in no flush up to `last`, if there are any.
    ///
    /// No checksum covered those events, and they may refer to pool entries that are only in the
    /// recording's earlier chunks. `edit::repair` sees to both.
    pub fn chunk_after(&self, last: &Seal) -> io::Result<Option<Vec<u8>>> {
        let path = self.directory.join("metadata");
        let bytes = fs::read(&path).map_err(at(&path))?;
        let types = Reader::from_bytes(bytes).next().and_then(Result::ok);
        let types = types.ok_or_else(|| at(&path)(io::Error::other("it is damaged")))?;
        let metadata = types.metadata();
        let header = last.header;
        let flushed_until = header.start_ticks.saturating_add(header.duration_ns);
        let unix_ns = header.end_unix_ns();
        let start = Start { ticks: flushed_until, ..Start::nanos_since(unix_ns) };
        let mut raw = RawWriter::new(StreamSink::new(Vec::new()), last.recording, start, metadata);

        let mut out = Output::new(&mut raw, metadata, 1);
        let (mut next_flush, mut last_loss) = (last.flush.wrapping_add(1), 0);
        for entry in self.directory.read_dir().map_err(at(&self.directory))? {
            let path = entry?.path();
            let is_ring =
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ring-"));
            if is_ring && let Some(ring) = Image::new(fs::read(&path).map_err(at(&path))?) {
                Digest::default().take(&ring.after(last.flush), &mut out);
                (next_flush, last_loss) =
                    (next_flush.max(ring.next_flush()), last_loss.max(ring.last_loss()));
            }
        }
        out.add_tallies();
        if last_loss > flushed_until as u64 {
            let loss = DataLoss {
                reason: "the thread's ring was full before the crash",
                ..DataLoss::default()
            };
            out.event(flushed_until as u64, last_loss, &loss);
        }
        if raw.events().is_empty() {
            return Ok(None);
        }
        let until = latest_end(raw.events(), metadata);
        raw.set_next_flush(next_flush);
        raw.flush(&[], until, Ends::Recording)?;
        Ok(Some(raw.into_sink().into_inner()))
    }
}

fn latest_end(mut events: &[u8], metadata: &Metadata) -> i64 {
    let is_timed = |ty: &&Type| ty.fields.get(1).is_some_and(|field| field.name == "duration");
    let timed: foldhash::HashSet<_> =
        metadata.types.iter().filter(is_timed).map(|ty| ty.id).collect();
    let end = |(_, mut contents): (&[u8], &[u8])| {
        let (id, start) = (varint::take(&mut contents)?, varint::take(&mut contents)?);
        let duration = if timed.contains(&id) { varint::take(&mut contents)? } else { 0 };
        i64::try_from(start.checked_add(duration)?).ok()
    };
    std::iter::from_fn(|| varint::take_record(&mut events)).filter_map(end).max().unwrap_or(0)
}
