//! Files that one recorder has to itself, and that get their names only once they can be read.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Ends a part's name. No other program's file ends so.
const PART_SUFFIX: &str = ".vmrec-part";

/// A new file under a hidden name, which readers pass over. It is deleted if this is dropped before it is published.
pub struct Part {
    file: File,
    path: PathBuf,
    is_published: bool,
}

impl Part {
    /// Claims `path`, unless it exists or another recorder is about to make it.
    pub fn claim(path: &Path) -> io::Result<Option<Self>> {
        let name = hidden(path);
        // A part that no one holds is what a kill left.
        if name.symlink_metadata().is_ok_and(|found| found.is_file())
            && let Ok(Some(_abandoned)) = open_alone(&name, &mut private())
        {
            fs::remove_file(&name)?;
        }
        let file = match open_alone(&name, private().create_new(true)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
            opened => opened?,
        };
        let part = file.map(|file| Self { file, path: path.to_owned(), is_published: false });
        Ok(part.filter(|_| !path.exists()))
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// The name that it is to have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the file its name.
    pub fn publish(mut self) -> io::Result<()> {
        fs::rename(hidden(&self.path), &self.path)?;
        self.is_published = true;
        Ok(())
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        if !self.is_published {
            let _ = fs::remove_file(hidden(&self.path));
        }
    }
}

/// `.run.jfr.vmrec-part`, for `run.jfr`.
fn hidden(path: &Path) -> PathBuf {
    let pieces = [".".as_ref(), path.file_name().unwrap_or_default(), PART_SUFFIX.as_ref()];
    path.with_file_name(OsString::from_iter(pieces))
}

/// The name that a part was to have. Any other name stays as it is.
pub(super) fn published_name(name: &str) -> &str {
    name.strip_prefix('.').and_then(|name| name.strip_suffix(PART_SUFFIX)).unwrap_or(name)
}

/// Options for writing a file that only its owner can read.
pub(super) fn private() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// The file, locked, or `None` if another recorder has it or has just moved it.
#[cfg(unix)]
pub(super) fn open_alone(path: &Path, options: &mut OpenOptions) -> io::Result<Option<File>> {
    use std::os::unix::fs::MetadataExt;
    let file = options.open(path)?;
    // Where a file system has no locks, the recording goes on without.
    if matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        return Ok(None);
    }
    let opened = file.metadata()?;
    Ok(path.metadata().is_ok_and(|named| named.ino() == opened.ino()).then_some(file))
}

/// A lock here would keep readers out too, so the file is shared with all but writers.
#[cfg(windows)]
pub(super) fn open_alone(path: &Path, options: &mut OpenOptions) -> io::Result<Option<File>> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_DELETE: u32 = 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    match options.share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
        opened => opened.map(Some),
    }
}
