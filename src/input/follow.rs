//! Follows a recording or a repository while it is written, by vmrec or by a JVM.
//!
//! Both write a flush first and then the header that counts it, so the header's size is the
//! extent of what is safe to read.

use super::files;
use crate::limits::read::MAX_CHUNK_BYTES;
use crate::read::{Error, ErrorKind, Growth, Reader, plausible_header};
use crate::wire::{ChunkHeader, Seal};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(50);
/// How long an open chunk may stand still, once a later file exists, before its writer counts as dead.
const ABANDONED_AFTER: Duration = Duration::from_secs(3);

/// Reads a growing file or a directory of `*.jfr` files from its start, and waits for more.
///
/// Each chunk that the reader yields has only the events that are new. It ends when the producer
/// finishes the recording or removes the directory; if the producer is killed it goes on waiting.
///
/// ```no_run
/// for chunk in vmrec::input::follow("run.jfr")? {
///     println!("{} new events", chunk?.events().count());
/// }
/// # Ok::<(), vmrec::read::Error>(())
/// ```
pub fn follow(path: impl AsRef<Path>) -> Result<Reader, Error> {
    let path = path.as_ref();
    let failed = |error| Error::io(path.display(), &error);
    let metadata = path.metadata().map_err(failed)?;
    let mut follower = if metadata.is_dir() {
        Follower { directory: Some(path.to_owned()), tail: None }
    } else if metadata.is_file() {
        Follower { directory: None, tail: Some(Tail::open(path.to_owned()).map_err(failed)?) }
    } else {
        let message = "only a file or a directory can be followed";
        return Err(Error::new(path.display(), ErrorKind::Unsupported, message));
    };
    let mut failed = false;
    Ok(Reader::following(std::iter::from_fn(move || {
        let step = if failed { None } else { follower.wait().transpose() };
        failed = matches!(step, Some(Err(_)));
        step
    })))
}

struct Follower {
    directory: Option<PathBuf>,
    tail: Option<Tail>,
}

impl Follower {
    fn wait(&mut self) -> Result<Option<Growth>, Error> {
        loop {
            // The directory is listed first, so that a chunk is read once more after its successor appears.
            let (successor, gone) = match self.successor() {
                Err(error) if error.kind == ErrorKind::Io(io::ErrorKind::NotFound) => {
                    (None, !self.directory.as_deref().is_some_and(Path::exists))
                }
                listed => (listed?, false),
            };
            let state = self.tail.as_mut().map_or(Ok(State::Closed), Tail::poll)?;
            match (state, successor) {
                (State::Grew(growth), _) => return Ok(Some(growth)),
                (State::Closed | State::Last | State::Abandoned, Some(path)) => {
                    match Tail::open(path.clone()) {
                        Err(error) if error.kind() == io::ErrorKind::NotFound => {
                            thread::sleep(POLL)
                        }
                        opened => {
                            self.tail = Some(opened.map_err(|e| Error::io(path.display(), &e))?)
                        }
                    }
                }
                (State::Last, None) => return Ok(None),
                _ if gone => return Ok(None),
                _ => thread::sleep(POLL),
            }
        }
    }

    fn successor(&self) -> Result<Option<PathBuf>, Error> {
        let Some(directory) = &self.directory else { return Ok(None) };
        let current = self.tail.as_ref().map(|tail| tail.path.to_string_lossy());
        Ok(files::list(directory)?.into_iter().find(|path| {
            let is_later =
                |current: &str| files::natural_order(&path.to_string_lossy(), current).is_gt();
            path.extension() == Some("jfr".as_ref()) && current.as_deref().is_none_or(is_later)
        }))
    }
}

enum State {
    Grew(Growth),
    /// More of this chunk is to come.
    Open,
    /// The same, but nothing has come for long.
    Abandoned,
    /// The chunk does not say that it is open. In a single file it may still grow.
    Closed,
    /// The recording is over.
    Last,
}

/// The chunk that is being followed.
struct Tail {
    path: PathBuf,
    file: File,
    offset: u64,
    bytes: Vec<u8>,
    changed: Instant,
}

impl Tail {
    fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self {
            file: File::open(&path)?,
            path,
            offset: 0,
            bytes: Vec::new(),
            changed: Instant::now(),
        })
    }

    fn poll(&mut self) -> Result<State, Error> {
        loop {
            let Some(header) = self.steady_header()? else { return Ok(self.waiting()) };
            let seen = self.bytes.len();
            let same_chunk = plausible_header(&self.bytes)
                .is_none_or(|it| it.start_unix_ns == header.start_unix_ns);
            if header.size < seen as u64 || !same_chunk {
                return Err(
                    self.error(ErrorKind::Damaged, "the file was replaced while it was followed")
                );
            }
            if header.size > seen as u64 {
                return self.grow(header);
            }
            let next = self.read(self.offset + header.size, ChunkHeader::LEN)?;
            if plausible_header(&next).is_none() {
                return Ok(match header.state {
                    ChunkHeader::FINISHED if header.is_last() => State::Last,
                    ChunkHeader::FINISHED => State::Closed,
                    _ => self.waiting(),
                });
            }
            self.offset += header.size;
            self.bytes.clear();
        }
    }

    fn waiting(&self) -> State {
        if self.changed.elapsed() < ABANDONED_AFTER { State::Open } else { State::Abandoned }
    }

    /// The header, unless it is yet to be written or is being rewritten.
    fn steady_header(&mut self) -> Result<Option<ChunkHeader>, Error> {
        let bytes = self.read(self.offset, ChunkHeader::LEN)?;
        if bytes.len() < ChunkHeader::LEN {
            let cut = self.offset > 0 || !self.bytes.is_empty();
            let error = self.error(ErrorKind::Damaged, "the file was cut while it was followed");
            return if cut { Err(error) } else { Ok(None) };
        }
        if self.read(self.offset, ChunkHeader::LEN)? != bytes {
            return Ok(None);
        }
        let message =
            "no JFR chunk starts here; only a recording that is not packed can be followed";
        let header = plausible_header(&bytes)
            .ok_or_else(|| self.error(ErrorKind::NotRecognised, message))?;
        Ok((header.state != ChunkHeader::UPDATING && header.metadata_offset != 0).then_some(header))
    }

    fn grow(&mut self, mut header: ChunkHeader) -> Result<State, Error> {
        if header.size > MAX_CHUNK_BYTES as u64 {
            return Err(self.error(ErrorKind::Limit, "the chunk is past the limit on size"));
        }
        let (seen, size) = (self.bytes.len(), header.size as usize);
        let more = self.read(self.offset + seen as u64, size - seen)?;
        if more.len() < size - seen {
            return Ok(self.waiting());
        }
        self.bytes.extend(more);
        if Seal::at_end_of(&self.bytes).is_none() {
            // That the chunk is open is no news here.
            header.state = ChunkHeader::FINISHED;
        }
        self.bytes[..ChunkHeader::LEN].copy_from_slice(&header.to_bytes());
        self.changed = Instant::now();
        let file = self.path.display().to_string();
        Ok(State::Grew(Growth { file, offset: self.offset, bytes: self.bytes.clone(), seen }))
    }

    /// Up to `len` bytes from `offset`.
    fn read(&mut self, offset: u64, len: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        (self.file.seek(SeekFrom::Start(offset)))
            .and_then(|_| self.file.by_ref().take(len as u64).read_to_end(&mut bytes))
            .map_err(|error| Error::io(self.path.display(), &error))?;
        Ok(bytes)
    }

    fn error(&self, kind: ErrorKind, message: &str) -> Error {
        Error { offset: Some(self.offset), ..Error::new(self.path.display(), kind, message) }
    }
}
