//! Opens whatever a user names: files, directories and `-`, in any wrapper and any known format.
//!
//! Formats are told by content. Everything comes out as JFR, through one [`Reader`].
#![forbid(unsafe_code)]

pub(crate) mod crash;
mod files;
mod follow;
mod logs;
mod unwrap;

pub use crash::recoverable;
pub use follow::follow;

use crate::import;
use crate::read::{Error, ErrorKind, FindingKind, Reader, Stream};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use unwrap::{Plain, decompress, unwrap};

/// Opens a file, a directory, or `-` for standard input.
///
/// ```no_run
/// let mut reader = vmrec::input::open("run.jfr")?;
/// for chunk in &mut reader {
///     for event in chunk?.events_of(|ty| ty.name == "jdk.GCPhasePause") {
///         println!("{:?} took {} ns", event.get("name"), event.duration_ns());
///     }
/// }
/// println!("the file is {}", reader.report().verdict);
/// # Ok::<(), vmrec::read::Error>(())
/// ```
pub fn open(path: impl AsRef<Path>) -> Result<Reader, Error> {
    Options::default().open([path])
}

/// How inputs are opened.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// How to read the formats that are imported.
    pub logs: import::Options,
    /// Counts the bytes that are read. Keep a clone to watch it from another thread.
    pub progress: Arc<Progress>,
}

/// How far reading has come, in bytes as they are on disk.
#[derive(Debug, Default)]
pub struct Progress {
    read: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// The bytes read so far.
    pub fn read(&self) -> u64 {
        self.read.load(Ordering::Relaxed)
    }

    /// The size of the inputs. A pipe counts as nothing.
    pub fn total(&self) -> u64 {
        self.total.load(Ordering::Relaxed)
    }
}

impl Options {
    /// Opens several inputs as one. Recordings come in the order named, then what was imported.
    pub fn open(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Reader, Error> {
        let mut plan = Plan::default();
        for path in paths {
            let path = path.as_ref();
            if path == Path::new("-") {
                let name = "standard input";
                plan.add(name, Found::all(Stream::new(name, self.counted(io::stdin())))?, false)?;
            } else if path.is_dir() {
                plan.add(&path.display().to_string(), self.look_in_directory(path)?, true)?;
            } else {
                plan.add(&path.display().to_string(), self.look_in_file(path)?, false)?;
            }
        }
        self.start(plan)
    }

    /// Opens bytes that come from anywhere, as if they were a file.
    pub fn open_stream(&self, stream: Stream) -> Result<Reader, Error> {
        let (mut plan, name) = (Plan::default(), stream.name.clone());
        plan.add(&name, Found::all(stream)?, false)?;
        self.start(plan)
    }

    fn look_in_directory(&self, directory: &Path) -> Result<Vec<Found>, Error> {
        let mut found = Vec::new();
        for path in files::list(directory)? {
            match self.look_in_file(&path) {
                // A repository drops its oldest files while it is read.
                Err(error) if error.kind == ErrorKind::Io(io::ErrorKind::NotFound) => {}
                result => found.extend(result?),
            }
        }
        Ok(found)
    }

    fn look_in_file(&self, path: &Path) -> Result<Vec<Found>, Error> {
        let name = path.display().to_string();
        let failed = |error| Error::io(&name, &error);
        let mut file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        self.progress.total.fetch_add(metadata.len(), Ordering::Relaxed);
        if metadata.is_file() {
            if decompress(Stream::new(&name, file.try_clone().map_err(failed)?))?.is_recording() {
                return Ok(vec![Found::Recording(Source::File(path.to_owned()))]);
            }
            file.rewind().map_err(failed)?;
        }
        Found::all(Stream::new(name, self.counted(file)))
    }

    fn reopen(&self, path: &Path) -> Result<Stream, Error> {
        let file = File::open(path).map_err(|error| Error::io(path.display(), &error))?;
        Ok(decompress(Stream::new(path.display().to_string(), self.counted(file)))?.stream)
    }

    fn counted<R>(&self, bytes: R) -> Counted<R> {
        Counted { bytes, progress: self.progress.clone() }
    }

    fn start(&self, plan: Plan) -> Result<Reader, Error> {
        let Plan { mut recordings, logs, optional, mut skipped } = plan;
        let logs::Imported { recording, unrecognised } = logs::import(logs, &self.logs)?;
        let has_logs = recording.is_some();
        recordings.extend(recording.map(Source::Open));
        for name in unrecognised {
            let message = "this is not a JFR recording, nor a log or trace that vmrec knows";
            if recordings.is_empty() || !optional.contains(&name) {
                return Err(Error::new(name, ErrorKind::NotRecognised, message));
            }
            skipped.push((name, "the file is in no known format and was skipped"));
        }
        let options = self.clone();
        let reader = Reader::new(recordings.into_iter().map(move |source| match source {
            Source::Open(stream) => Ok(stream),
            Source::File(path) => options.reopen(&path),
        }));
        if has_logs {
            reader.mark_imported();
        }
        for (name, why) in skipped {
            reader.note(FindingKind::Notice, &name, why);
        }
        Ok(reader)
    }
}

enum Source {
    /// Opened when its turn comes: a repository may have more files than a process may open.
    File(PathBuf),
    Open(Stream),
}

enum Found {
    Recording(Source),
    Other(Stream),
    Empty(String),
}

impl Found {
    fn all(stream: Stream) -> Result<Vec<Self>, Error> {
        let sort = |plain: Plain| match plain {
            _ if plain.is_empty() => Self::Empty(plain.stream.name),
            _ if plain.is_recording() => Self::Recording(Source::Open(plain.stream)),
            _ => Self::Other(plain.stream),
        };
        Ok(unwrap(stream)?.into_iter().map(sort).collect())
    }
}

#[derive(Default)]
struct Plan {
    recordings: Vec<Source>,
    logs: Vec<Stream>,
    /// The logs that were not named one by one, and so may turn out to be something else.
    optional: Vec<String>,
    skipped: Vec<(String, &'static str)>,
}

impl Plan {
    /// Adds what was found under one name. In a directory or an archive that holds recordings,
    /// the other files are left alone: a GC log beside its recording would count each pause twice.
    fn add(&mut self, name: &str, found: Vec<Found>, is_directory: bool) -> Result<(), Error> {
        let is_collection = is_directory || found.len() > 1;
        if found.iter().all(|it| matches!(it, Found::Empty(_))) {
            let message =
                if is_collection { "it holds no recordings" } else { "the file is empty" };
            return Err(Error::new(name, ErrorKind::Empty, message));
        }
        let has_recordings = found.iter().any(|it| matches!(it, Found::Recording(_)));
        for it in found {
            match it {
                Found::Recording(source) => self.recordings.push(source),
                Found::Other(Stream { name, .. }) | Found::Empty(name)
                    if name.ends_with(".jfr") && is_collection =>
                {
                    self.skipped.push((name, "the file holds no recording and was skipped"));
                }
                Found::Other(stream) if !has_recordings => {
                    self.optional.extend(is_collection.then(|| stream.name.clone()));
                    self.logs.push(stream);
                }
                Found::Other(_) | Found::Empty(_) => {}
            }
        }
        Ok(())
    }
}

struct Counted<R> {
    bytes: R,
    progress: Arc<Progress>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.bytes.read(out)?;
        self.progress.read.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}
