//! A recording's destination, and the recent chunks that a dump is made of.

mod claim;
mod file;
mod names;
mod repository;

pub(super) use names::{Numbered, expand};

use super::Settings;
use super::error::at;
use super::settings::Destination;
use crate::wire::ChunkHeader;
use crate::write::encode::nanos;
use crate::write::{Flush, Sink, StreamSink};
use file::{Device, SingleFile};
use repository::Repository;
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A stream gets only whole chunks, so they are short.
const STREAM_CHUNK_NS: u64 = 1_000_000_000;
/// Limits drop whole chunks, so a limit is split into this many.
const CHUNKS_PER_LIMIT: u64 = 4;

pub(super) struct Store {
    out: Out,
    /// The open chunk, if chunks are kept in memory.
    in_memory: Option<Vec<u8>>,
    /// The closed chunks that are within the limits, oldest first.
    kept: VecDeque<Kept>,
    written: u64,
    max_size: u64,
    max_age: u64,
    chunk_size: u64,
    chunk_age: u64,
    /// Whether the open chunk has more than the flush that begins a recording.
    has_events: bool,
    has_begun: bool,
}

enum Out {
    Nowhere,
    File(SingleFile),
    Repository(Repository),
    Stream(StreamSink<Box<dyn Write + Send>>),
}

struct Kept {
    header: ChunkHeader,
    place: Place,
}

enum Place {
    Memory(Arc<Vec<u8>>),
    File(PathBuf, u64),
}

/// A chunk, ready to be copied.
pub(super) enum Piece {
    Memory(Arc<Vec<u8>>),
    File(io::Take<File>),
}

impl Store {
    /// Takes the destination out of the settings.
    pub fn open(settings: &mut Settings) -> io::Result<Self> {
        let (max_size, max_age) =
            (settings.kept_size(), settings.kept_age().map_or(u64::MAX, nanos));
        let may_dump = settings.may_dump();
        let out = match &mut settings.destination {
            Destination::Memory => Out::Nowhere,
            Destination::File(path) => {
                let path = expand(path)?;
                match Device::at(&path) {
                    Some(device) => Out::Stream(StreamSink::new(Box::new(device))),
                    None => Out::File(SingleFile::open(&path, settings.keep)?),
                }
            }
            Destination::Repository(path) => {
                Out::Repository(Repository::open(&expand(path)?, settings.keep)?)
            }
            Destination::Stream(out) => {
                Out::Stream(StreamSink::new(std::mem::replace(out, Box::new(io::sink()))))
            }
        };
        let (in_memory, chunk_age) = match out {
            Out::Stream(_) => (may_dump, STREAM_CHUNK_NS.min(max_age / CHUNKS_PER_LIMIT)),
            // A file needs no short chunks unless parts of it are to be dumped.
            Out::File(_) if !may_dump => (false, u64::MAX),
            _ => (matches!(out, Out::Nowhere), max_age / CHUNKS_PER_LIMIT),
        };
        Ok(Self {
            out,
            in_memory: in_memory.then(Vec::new),
            kept: VecDeque::new(),
            written: 0,
            max_size,
            max_age,
            chunk_size: settings.chunk_size.min(max_size / CHUNKS_PER_LIMIT),
            chunk_age,
            has_events: false,
            has_begun: false,
        })
    }

    /// The file or directory, if the recording is on disk.
    pub fn path(&self) -> Option<&Path> {
        match &self.out {
            Out::File(file) => Some(file.path()),
            Out::Repository(repository) => Some(repository.path()),
            Out::Nowhere | Out::Stream(_) => None,
        }
    }

    /// How many bytes of records it has been given.
    pub fn written(&self) -> u64 {
        self.written
    }

    /// How many bytes of chunks it keeps.
    pub fn max_size(&self) -> u64 {
        self.max_size
    }

    /// Whether the destination sees nothing of a chunk until it ends.
    pub fn takes_whole_chunks(&self) -> bool {
        matches!(self.out, Out::Stream(_))
    }

    /// Whether a chunk of this size and age should end. An idle recorder makes no new ones.
    pub fn should_rotate(&self, size: u64, age: u64) -> bool {
        (self.has_events && age >= self.chunk_age) || (size > 0 && size >= self.chunk_size)
    }

    /// The chunks that are kept, oldest first. One that was deleted leaves a gap that readers report.
    pub fn recent(&self) -> io::Result<Vec<Piece>> {
        let piece = |kept: &Kept| match &kept.place {
            Place::Memory(bytes) => Some(Piece::Memory(bytes.clone())),
            Place::File(path, offset) => {
                let mut file = File::open(path).ok()?;
                let mut header = [0; ChunkHeader::LEN];
                file.seek(SeekFrom::Start(*offset))
                    .and_then(|_| file.read_exact(&mut header))
                    .ok()?;
                file.seek(SeekFrom::Start(*offset)).ok()?;
                (header == kept.header.to_bytes()).then(|| Piece::File(file.take(kept.header.size)))
            }
        };
        if self.in_memory.is_none() && matches!(self.out, Out::Stream(_)) {
            return Err(io::Error::other(
                "a stream keeps nothing to dump, unless a trigger or a dump path is set",
            ));
        }
        Ok(self.kept.iter().filter_map(piece).collect())
    }

    /// Returns where the chunk is on disk.
    fn write_out(&mut self, flush: &Flush) -> io::Result<Option<Place>> {
        match &mut self.out {
            Out::Nowhere => Ok(None),
            Out::Stream(sink) => sink.write(flush).map(|()| None),
            Out::Repository(repository) => {
                Ok(Some(Place::File(repository.write(flush)?.to_owned(), 0)))
            }
            Out::File(file) => {
                let chunk_start = file.write(flush).map_err(at(file.path()))?;
                Ok(Some(Place::File(file.path().to_owned(), chunk_start)))
            }
        }
    }

    /// Drops the oldest chunks until the rest are within the limits. The newest always stays.
    fn trim(&mut self, now: i64) {
        let mut size: u64 = self.kept.iter().map(|kept| kept.header.size).sum();
        while self.kept.len() > 1
            && let Some(oldest) = self.kept.pop_front_if(|oldest| {
                size > self.max_size || now.abs_diff(oldest.header.end_unix_ns()) > self.max_age
            })
        {
            size -= oldest.header.size;
            if let (Out::Repository(_), Place::File(path, _)) = (&self.out, oldest.place) {
                // It may have been deleted already.
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl Sink for Store {
    fn write(&mut self, flush: &Flush) -> io::Result<()> {
        let on_disk = self.write_out(flush)?;
        self.written += flush.parts.iter().map(|part| part.len() as u64).sum::<u64>();
        self.has_events = std::mem::replace(&mut self.has_begun, true) && !flush.closes_chunk;
        if let Some(chunk) = &mut self.in_memory {
            flush.extend(chunk);
        }
        if flush.closes_chunk {
            let in_memory = self.in_memory.as_mut().map(|chunk| {
                chunk.shrink_to_fit();
                Place::Memory(Arc::new(std::mem::take(chunk)))
            });
            self.kept
                .extend(in_memory.or(on_disk).map(|place| Kept { header: flush.header, place }));
            self.trim(flush.header.end_unix_ns());
        }
        Ok(())
    }

    fn marks_open_chunks(&self) -> bool {
        matches!(self.out, Out::Repository(_))
    }
}
