//! File names: patterns, numbered series, and stand-ins for a name that is in use.

use super::claim::Part;
use crate::record::error::at;
use crate::wire::ChunkHeader;
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Expands `%p` to the process id, `%t` to the time and `%%` to `%`. The result is absolute, so a
/// later change of directory does not matter.
pub fn expand(pattern: &Path) -> io::Result<PathBuf> {
    let expanded = pattern.to_str().map_or(pattern.to_owned(), |text| {
        let time = humantime::format_rfc3339_seconds(SystemTime::now())
            .to_string()
            .replace(['-', ':'], "");
        let pid = std::process::id().to_string();
        let parts: Vec<_> =
            text.split("%%").map(|part| part.replace("%p", &pid).replace("%t", &time)).collect();
        parts.join("%").into()
    });
    std::path::absolute(expanded).map_err(at(pattern))
}

pub(super) fn create_private(directory: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}

pub(super) fn is_recording(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == ChunkHeader::MAGIC
}

/// `run.jfr`, then `run.pid-77.jfr`, `run.pid-77-2.jfr` and so on.
pub(super) fn instead_of(path: &Path) -> impl Iterator<Item = PathBuf> {
    let pid = std::process::id();
    let tags = (1..1000)
        .map(move |nth| if nth == 1 { format!("pid-{pid}") } else { format!("pid-{pid}-{nth}") });
    std::iter::once(path.to_owned()).chain(tags.map(|tag| tagged(path, &tag)))
}

fn tagged(path: &Path, tag: &str) -> PathBuf {
    let mut extension = OsString::from(tag);
    if let Some(own) = path.extension() {
        extension.extend([".".as_ref(), own]);
    }
    path.with_extension(extension)
}

/// A series such as `run.prev-1.jfr`, `run.prev-2.jfr`, in which the highest number is the newest.
#[derive(Clone)]
pub struct Numbered {
    path: PathBuf,
    word: &'static str,
    makes_directory: bool,
}

impl Numbered {
    pub fn new(path: &Path, word: &'static str) -> Self {
        Self { path: path.to_owned(), word, makes_directory: false }
    }

    /// Makes the series' directory whenever it is missing.
    pub fn in_own_directory(self) -> Self {
        Self { makes_directory: true, ..self }
    }

    fn nth(&self, number: u64) -> PathBuf {
        tagged(&self.path, &format!("{}-{number}", self.word))
    }

    /// The numbers that exist, lowest first.
    fn numbers(&self) -> Vec<u64> {
        let entries = self
            .path
            .parent()
            .and_then(|parent| parent.read_dir().ok())
            .into_iter()
            .flatten()
            .flatten();
        let number = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let digits = name
                .to_string_lossy()
                .rsplit_once(&format!(".{}-", self.word))?
                .1
                .split('.')
                .next()?
                .parse()
                .ok();
            digits.filter(|&number| self.nth(number) == entry.path())
        };
        let mut numbers: Vec<_> = entries.filter_map(number).collect();
        numbers.sort_unstable();
        numbers
    }

    fn next_number(&self) -> u64 {
        self.numbers().last().map_or(1, |last| last.saturating_add(1))
    }

    pub fn next(&self) -> PathBuf {
        self.nth(self.next_number())
    }

    /// Claims the next name against other processes.
    pub fn claim_next(&self) -> io::Result<Part> {
        if let Some(directory) = self.path.parent().filter(|_| self.makes_directory) {
            create_private(directory).map_err(at(directory))?;
        }
        for path in (self.next_number()..u64::MAX).map(|number| self.nth(number)) {
            if let Some(part) = Part::claim(&path).map_err(at(&path))? {
                return Ok(part);
            }
        }
        Err(at(&self.path)(io::ErrorKind::AlreadyExists.into()))
    }

    /// The members before the newest `count`.
    pub fn older_than_newest(&self, count: usize) -> impl Iterator<Item = PathBuf> {
        self.numbers().into_iter().rev().skip(count).map(|number| self.nth(number))
    }

    /// Deletes the recordings before the newest `count`, as far as it can.
    pub fn keep_newest(&self, count: usize) {
        self.older_than_newest(count)
            .filter(|path| is_recording(path))
            .for_each(|path| drop(fs::remove_file(path)));
    }
}
