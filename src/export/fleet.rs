//! Many recordings into one directory, in parallel.

use super::destination::file_name;
use super::{Destination, Exported};
use crate::analysis::Fleet;
use crate::text::{Printable, Size};
use foldhash::HashMap;
use serde::Serialize;
use std::fmt::{self, Display};
use std::path::Path;

/// How much was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Written {
    /// Rows, stacks, events, or slices and counter values, as the format has it.
    pub records: u64,
    /// The number of files.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
}

/// Calls `export` on each file, with a place of its own in `directory`. One that fails does not
/// stop the rest.
///
/// ```no_run
/// use vmrec::export::{Format, Options};
///
/// let (files, options) = (["a.jfr", "b.jfr"], Options::new(Format::Csv));
/// let fleet = vmrec::export::fleet(&files, "tables".as_ref(), |file, destination| {
///     destination.export(&mut vmrec::input::open(file)?, &options, &files)
/// });
/// print!("{fleet}");
/// ```
pub fn fleet<E: Display>(
    files: &[impl AsRef<Path> + Sync],
    directory: &Path,
    export: impl Fn(&Path, &Destination) -> Result<Exported, E> + Sync,
) -> Fleet<Exported, Written> {
    let mut names = HashMap::default();
    let mut files: Vec<&Path> = files.iter().map(AsRef::as_ref).collect();
    // A file that is named twice would be in each table twice.
    files.retain(|&file| names.insert(file, String::new()).is_none());
    names.extend(files.iter().copied().zip(distinct_names(&files)));
    let export = |file: &Path| {
        export(file, &Destination::Directory { path: directory.into(), name: names[file].clone() })
    };
    Fleet::new(&files, export, |members| {
        let all = || members.iter().filter_map(|member| Some(member.result.as_ref()?.written));
        Written {
            records: all().map(|it| it.records).sum(),
            files: all().map(|it| it.files).sum(),
            bytes: all().map(|it| it.bytes).sum(),
        }
    })
}

/// Each file's own name, or its whole path where that is needed to tell it from another's.
/// Some file systems ignore case, so this does.
fn distinct_names(files: &[&Path]) -> Vec<String> {
    let name = |path: &Path| {
        let path = path.to_string_lossy();
        file_name(path.strip_suffix(".jfr").unwrap_or(&path))
    };
    let short = |file: &Path| name(file.file_name().unwrap_or_default().as_ref());
    let mut uses: HashMap<String, usize> = HashMap::default();
    files.iter().for_each(|file| *uses.entry(short(file).to_lowercase()).or_default() += 1);
    let mut taken: HashMap<String, usize> = HashMap::default();
    let distinct = |file: &&Path| {
        let name = if uses[&short(file).to_lowercase()] == 1 { short(file) } else { name(file) };
        match taken.entry(name.to_lowercase()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name,
            count => format!("{name}~{count}"),
        }
    };
    files.iter().map(distinct).collect()
}

/// A row for each recording, and their total if there are several.
impl Display for Fleet<Exported, Written> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:>12}  {:>6}  {:>9}  recording", "records", "files", "size")?;
        let mut row = |written: Option<Written>, name: &str| match written {
            Some(Written { records, files, bytes }) => {
                writeln!(f, "{records:>12}  {files:>6}  {:>9}  {}", Size(bytes), Printable(name))
            }
            None => writeln!(f, "{:>31}  {}", "failed", Printable(name)),
        };
        for member in &self.recordings {
            row(member.result.as_ref().map(|it| it.written), &member.file)?;
        }
        match self.recordings.len() {
            ..=1 => Ok(()),
            all => row(Some(self.total), &format!("total of {}", all - self.failed)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_recordings_share_a_name() {
        let files = ["a/run.jfr", "b/run.jfr", "a_Run.jfr", "logs/gc.log.1", "-"].map(Path::new);
        assert_eq!(distinct_names(&files), ["a_run", "b_run", "a_Run~2", "gc.log.1", "unnamed"]);
    }
}
