//! Where an export goes: one file, or a directory that many recordings share.

use super::{Error, Exported, Format, Options, table};
use crate::edit::Output;
use crate::read::Reader;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf, is_separator};

/// The endings that make a path that does not exist yet the name of a file.
const FILE_ENDINGS: &[&str] =
    &["csv", "folded", "gz", "jfr", "parquet", "pb", "perfetto-trace", "pftrace", "pprof", "txt"];

/// Where one recording's export goes. Each file appears whole or not at all.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// One file, or `-` for standard output.
    File(PathBuf),
    /// `NAME.EXTENSION` in a directory, or for each table in a directory below it.
    Directory {
        /// It is made if it is missing.
        path: PathBuf,
        /// What tells this recording's files from those of others.
        name: String,
    },
}

impl Destination {
    /// Whether a user who names `output` for so many inputs means a directory.
    pub fn is_directory(output: &Path, format: Format, inputs: usize) -> bool {
        if output == Path::new("-") {
            return false;
        }
        if output.exists() {
            return output.is_dir();
        }
        let ending = output.extension().unwrap_or_default();
        let names_a_file = FILE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known));
        output.to_string_lossy().ends_with(is_separator)
            || (!names_a_file && (format.has_tables() || inputs > 1))
    }

    /// Exports all that a reader has left. None of `inputs` is overwritten.
    pub fn export(
        &self,
        reader: &mut Reader,
        options: &Options,
        inputs: &[impl AsRef<Path>],
    ) -> Result<Exported, Error> {
        options.check()?;
        let path = match self {
            Self::File(path) => path.clone(),
            Self::Directory { path, name } if options.format.has_tables() => {
                let create = |file: &Path| {
                    let file = path.join(file);
                    make_directory(file.parent().unwrap_or(path))?;
                    Output::create(file, inputs)
                };
                return table::write_all(reader, options, name, create);
            }
            Self::Directory { path, name } => {
                make_directory(path)?;
                path.join(format!("{name}.{}", options.format.extension()))
            }
        };
        let is_text = matches!(options.format, Format::Csv | Format::Folded);
        if !is_text && path == Path::new("-") && io::stdout().is_terminal() {
            let message = "this format is binary; name a file, or send it down a pipe";
            return Err(Error::Refused(message.into()));
        }
        let mut output = match options.format {
            Format::Jfr => Output::recording(path, inputs)?,
            _ => Output::create(path, inputs)?,
        };
        let exported = super::write(reader, options, &mut output)?;
        output.commit()?;
        Ok(exported)
    }
}

fn make_directory(path: &Path) -> io::Result<()> {
    let named =
        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    fs::create_dir_all(path).map_err(named)
}

/// A name from a recording or a path as one plain component of a path, which no engine takes for
/// hidden, a pattern or a partition.
pub(super) fn file_name(name: &str) -> String {
    // At four bytes each, these and what is appended fit in the 255 that file systems allow.
    const MAX_CHARACTERS: usize = 56;
    let plain = |c: char| if c.is_alphanumeric() || matches!(c, '.' | '-') { c } else { '_' };
    let room = if name.is_ascii() { 4 * MAX_CHARACTERS } else { MAX_CHARACTERS };
    let excess = name.chars().count().saturating_sub(room);
    let name: String = name.chars().skip(excess).map(plain).collect();
    match name.trim_matches(['.', '_', '-']) {
        "" => "unnamed".into(),
        name => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_plain_component() {
        let names = ["../../etc/x", "..", "a=b*", "_x.Y$Z", "größe"].map(file_name);
        assert_eq!(names, ["etc_x", "unnamed", "a_b", "x.Y_Z", "größe"]);
        assert!(file_name(&"𐐀".repeat(999)).len() <= 224);
    }

    #[test]
    fn tables_and_fleets_go_into_directories_unless_a_file_is_named() {
        for (output, format, inputs, expected) in [
            ("new", Format::Csv, 1, true),
            ("new.CSV", Format::Csv, 2, false),
            ("-", Format::Csv, 2, false),
            ("new", Format::Pprof, 1, false),
            ("new/", Format::Pprof, 1, true),
            ("new", Format::Pprof, 2, true),
            (".", Format::Pprof, 1, true),
        ] {
            assert_eq!(
                Destination::is_directory(output.as_ref(), format, inputs),
                expected,
                "{output}"
            );
        }
    }
}
