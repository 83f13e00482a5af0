//! Opens one file for a recording, and never at the cost of another recording.

use super::Out;
use super::names::{Numbered, instead_of, is_recording, private};
use crate::record::error::{at, say};
use crate::write::{FileSink, StreamSink};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(super) fn open(wanted: &Path, keep: usize) -> io::Result<Out> {
    if wanted.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        return Ok(Out::Stream(StreamSink::new(Box::new(Device {
            path: wanted.to_owned(),
            file: None,
        }))));
    }
    // It is what a link points to that must be moved aside, not the link.
    let wanted = &if wanted.is_symlink() {
        wanted.canonicalize().map_err(at(wanted))?
    } else {
        wanted.to_owned()
    };
    for path in instead_of(wanted) {
        if let Some(file) = take(&path, keep).map_err(at(&path))? {
            if path != *wanted {
                say(format_args!(
                    "{} is still being written, so this recording is {}",
                    wanted.display(),
                    path.display()
                ));
            }
            return Ok(Out::File {
                sink: FileSink::new(file.try_clone()?),
                path,
                file,
                chunk_start: 0,
            });
        }
    }
    Err(at(wanted)(io::ErrorKind::ResourceBusy.into()))
}

/// An empty file at `path` that is ours alone, or `None` if another recorder has it.
fn take(path: &Path, keep: usize) -> io::Result<Option<File>> {
    loop {
        let Some(file) = open_alone(path)? else { return Ok(None) };
        if file.metadata()?.len() == 0 {
            #[cfg(unix)]
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            return Ok(Some(file));
        }
        if !is_recording(path) {
            return Err(io::Error::new(
                io::ErrorKind::AlreadyExists,
                "it exists and is not a recording; choose another name",
            ));
        }
        let earlier = Numbered::new(path, "prev");
        #[cfg(windows)]
        drop(file);
        fs::rename(path, earlier.next())?;
        earlier.keep_newest(keep);
    }
}

#[cfg(unix)]
fn open_alone(path: &Path) -> io::Result<Option<File>> {
    use std::os::unix::fs::MetadataExt;
    loop {
        let file = private().create(true).open(path)?;
        // Where a file system has no locks, the recording goes on without.
        if matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Ok(None);
        }
        // Another recorder may have moved it aside before the lock was ours.
        let opened = file.metadata()?;
        if path.metadata().is_ok_and(|named| named.ino() == opened.ino()) {
            return Ok(Some(file));
        }
    }
}

/// A lock here would keep readers out too, so the file is shared with readers only.
#[cfg(windows)]
fn open_alone(path: &Path) -> io::Result<Option<File>> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_READ: u32 = 1;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    match private().create(true).share_mode(FILE_SHARE_READ).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
        opened => opened.map(Some),
    }
}

/// Writes to a deleted file succeed, and are lost.
pub(super) fn check_not_deleted(_file: &File) -> io::Result<()> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&_file.metadata()?) == 0 {
        return Err(io::Error::new(io::ErrorKind::NotFound, "it was deleted during the recording"));
    }
    Ok(())
}

/// A pipe or a device. Opening one can block, so that is left to the flusher's first write.
struct Device {
    path: PathBuf,
    file: Option<File>,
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
