//! Opens one file for a recording, and never at the cost of another recording.

use super::claim::{Part, open_alone, private};
use super::names::{Numbered, instead_of, is_recording};
use crate::record::error::{at, say};
use crate::write::{FileSink, Flush, Sink};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(super) struct SingleFile {
    path: PathBuf,
    /// Until the first flush, before which the file would not read.
    part: Option<Part>,
    file: File,
    sink: FileSink,
    chunk_start: u64,
}

impl SingleFile {
    /// Moves an earlier recording aside. If that is still being written, this one takes another name.
    pub fn open(wanted: &Path, keep: usize) -> io::Result<Self> {
        // It is what a link points to that must be moved aside, not the link.
        let wanted = &if wanted.is_symlink() {
            wanted.canonicalize().map_err(at(wanted))?
        } else {
            wanted.to_owned()
        };
        for path in instead_of(wanted) {
            if let Some((file, part)) = take(&path, keep).map_err(at(&path))? {
                if path != *wanted {
                    say(format_args!(
                        "{} is still being written, so this recording is {}",
                        wanted.display(),
                        path.display()
                    ));
                }
                let sink = FileSink::new(file.try_clone()?);
                return Ok(Self { path, part, file, sink, chunk_start: 0 });
            }
        }
        Err(at(wanted)(io::ErrorKind::ResourceBusy.into()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns where the flush's chunk starts.
    pub fn write(&mut self, flush: &Flush) -> io::Result<u64> {
        let chunk_start = self.chunk_start;
        self.sink.write(flush)?;
        self.part.take().map(Part::publish).transpose()?;
        if flush.closes_chunk {
            check_not_deleted(&self.file)?;
            self.chunk_start += flush.header.size;
        }
        Ok(chunk_start)
    }
}

/// A forked child shares the lock, so closing the file is not enough.
impl Drop for SingleFile {
    fn drop(&mut self) {
        self.part = None;
        let _ = self.file.unlock();
    }
}

/// An empty file for `path` that is ours alone, or `None` if another recorder has the name.
fn take(path: &Path, keep: usize) -> io::Result<Option<(File, Option<Part>)>> {
    match open_alone(path, &mut private()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error),
        Ok(None) => return Ok(None),
        // Whoever made it may hold it open, or be the only one who can write to its directory.
        Ok(Some(file)) if file.metadata()?.len() == 0 => {
            #[cfg(unix)]
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            return Ok(Some((file, None)));
        }
        Ok(Some(_locked)) if is_recording(path) => {
            let earlier = Numbered::new(path, "prev");
            fs::rename(path, earlier.next())?;
            earlier.keep_newest(keep);
        }
        Ok(Some(_)) => {
            let message = "it exists and is not a recording; choose another name";
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
        }
    }
    Part::claim(path)?.map(|part| Ok((part.file().try_clone()?, Some(part)))).transpose()
}

/// Writes to a deleted file succeed, and are lost.
fn check_not_deleted(_file: &File) -> io::Result<()> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&_file.metadata()?) == 0 {
        return Err(io::Error::new(io::ErrorKind::NotFound, "it was deleted during the recording"));
    }
    Ok(())
}

/// A pipe or a device. Opening one can block, so that is left to the flusher's first write.
pub(super) struct Device {
    path: PathBuf,
    file: Option<File>,
}

impl Device {
    /// `None` if the path is a plain file, a directory or nothing.
    pub fn at(path: &Path) -> Option<Self> {
        let is_device = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        is_device.then(|| Self { path: path.to_owned(), file: None })
    }
}

impl Write for Device {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened
                .insert(File::options().write(true).open(&self.path).map_err(at(&self.path))?),
        };
        file.write(bytes).map_err(at(&self.path))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
