//! The files of a directory, in the order in which a person would number them.

use crate::limits::input::MAX_DIRECTORY_DEPTH;
use crate::read::Error;
use std::cmp::Ordering;
use std::path::{Path, PathBuf};

/// The regular files in `directory` and just below it, without the hidden ones.
pub(super) fn list(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    collect(directory, 1, &mut files)?;
    files.sort_by(|a, b| natural_order(&a.to_string_lossy(), &b.to_string_lossy()));
    Ok(files)
}

fn collect(directory: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    let failed = |error| Error::io(directory.display(), &error);
    // Below one of our repositories lie other runs, which are read only when they are named.
    let descend = depth < MAX_DIRECTORY_DEPTH && !directory.join(".vmrec.lock").exists();
    for entry in directory.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if path.is_file() {
            files.push(path);
        } else if descend && path.is_dir() {
            collect(&path, depth + 1, files)?;
        }
    }
    Ok(())
}

/// Puts `run_9` before `run_10`.
pub(super) fn natural_order(a: &str, b: &str) -> Ordering {
    fn pieces(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run))
    }
    pieces(a).cmp(pieces(b))
}
