//! A directory with one file for each chunk, written so that the JDK can follow it.

use super::claim::{Part, private, published_name};
use super::names::{Numbered, create_private};
use crate::record::error::{at, say};
use crate::write::{FileSink, Flush, Sink};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const PREFIX: &str = "vmrec-";
const LOCK: &str = ".vmrec.lock";

pub(super) struct Repository {
    directory: PathBuf,
    lock_file: File,
    chunk: Option<(PathBuf, FileSink)>,
}

impl Repository {
    /// Moves an earlier run's chunks into a numbered subdirectory. If that run is still going,
    /// this one goes into a subdirectory instead.
    pub fn open(wanted: &Path, keep: usize) -> io::Result<Self> {
        let mut directory = wanted.to_owned();
        let lock = loop {
            match lock(&directory).map_err(at(&directory))? {
                Some(lock) => break lock,
                None => directory.push(format!("pid-{}", std::process::id())),
            }
        };
        if directory != wanted {
            say(format_args!(
                "{} is still being written, so this recording is in {}",
                wanted.display(),
                directory.display()
            ));
        }
        set_aside(&directory, keep).map_err(at(&directory))?;
        Ok(Self { directory, lock_file: lock, chunk: None })
    }

    pub fn path(&self) -> &Path {
        &self.directory
    }

    /// Returns the chunk's file.
    pub fn write(&mut self, flush: &Flush) -> io::Result<&Path> {
        let chunk = match self.chunk.take().filter(|_| !flush.opens_chunk) {
            Some((path, mut sink)) => {
                sink.write(flush).map_err(at(&path))?;
                (path, sink)
            }
            None => self.begin(flush).map_err(at(&self.directory))?,
        };
        Ok(&self.chunk.insert(chunk).0)
    }

    /// The file gets its name once it has metadata, since the JDK spins on a chunk with none.
    fn begin(&mut self, flush: &Flush) -> io::Result<(PathBuf, FileSink)> {
        if !self.directory.exists() {
            self.lock_file = lock(&self.directory)?.ok_or(io::ErrorKind::ResourceBusy)?;
        }
        let path = self.directory.join(format!("{PREFIX}{:020}.jfr", flush.header.start_unix_ns));
        let part = Part::claim(&path)?.ok_or(io::ErrorKind::AlreadyExists)?;
        let mut sink = FileSink::new(part.file().try_clone()?).followed();
        sink.write(flush)?;
        part.publish()?;
        Ok((path, sink))
    }
}

/// A forked child shares the lock, so closing the file is not enough.
impl Drop for Repository {
    fn drop(&mut self) {
        let _ = self.lock_file.unlock();
    }
}

/// `None` if another recorder has the directory.
fn lock(directory: &Path) -> io::Result<Option<File>> {
    create_private(directory)?;
    let file = private().create(true).open(directory.join(LOCK))?;
    Ok((!matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock))).then_some(file))
}

/// The files that a recorder wrote. Others are never touched.
fn chunks(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let is_ours = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let time = name
            .to_str()
            .and_then(|it| published_name(it).strip_prefix(PREFIX)?.strip_suffix(".jfr"));
        time.is_some_and(|time| time.len() == 20 && time.parse::<u64>().is_ok())
    };
    Ok(directory.read_dir()?.flatten().filter(is_ours).map(|entry| entry.path()).collect())
}

fn set_aside(directory: &Path, keep: usize) -> io::Result<()> {
    let (earlier, runs) = (chunks(directory)?, Numbered::new(&directory.join("run"), "prev"));
    if !earlier.is_empty() {
        let aside = runs.next();
        create_private(&aside)?;
        earlier.iter().try_for_each(|chunk| {
            fs::rename(chunk, aside.join(chunk.file_name().unwrap_or_default()))
        })?;
    }
    for run in runs.older_than_newest(keep) {
        // What cannot be deleted stays, and is no reason not to record.
        chunks(&run).into_iter().flatten().for_each(|chunk| drop(fs::remove_file(chunk)));
        let _ = fs::remove_dir(run);
    }
    Ok(())
}
