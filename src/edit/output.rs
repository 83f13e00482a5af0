//! Where a command's result goes: never over an input, and whole or not at all.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

const BUFFER_BYTES: usize = 64 << 10;

/// A file that takes its name only on [`commit`](Self::commit). Dropped before, it leaves nothing.
///
/// `-` is standard output. That, a pipe and a device get the bytes as they come. Writes are
/// buffered, and errors name the path.
///
/// ```
/// use std::io::Write;
///
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("pauses.csv");
/// let mut output = vmrec::edit::Output::create(&path, ["run.jfr"])?;
/// output.write_all(b"start,duration\n")?;
/// assert!(!path.exists());
/// output.commit()?;
/// assert!(path.exists());
/// # std::io::Result::Ok(())
/// ```
pub struct Output {
    name: PathBuf,
    out: BufWriter<Box<dyn Write + Send>>,
    pending: Option<Hidden>,
}

impl Output {
    /// An output with the usual permissions. It is refused if it would replace one of `inputs`,
    /// or a file in a directory among them.
    pub fn create(
        path: impl AsRef<Path>,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
    ) -> io::Result<Self> {
        Self::open(path.as_ref(), inputs, 0o666).map_err(at(path.as_ref()))
    }

    /// The same for a recording, which only its owner may read and which no terminal is sent.
    pub fn recording(
        path: impl AsRef<Path>,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
    ) -> io::Result<Self> {
        if is_standard(path.as_ref()) && io::stdout().is_terminal() {
            return Err(refusal("a recording is binary; name a file, or send it down a pipe"));
        }
        Self::open(path.as_ref(), inputs, 0o600).map_err(at(path.as_ref()))
    }

    /// Gives the file its name, in place of any that had it.
    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        let Self { name, out, pending } = self;
        drop(out);
        pending.map_or(Ok(()), Hidden::reveal).map_err(at(&name))
    }

    /// Deletes every output of this process that is not whole yet, and calls `exit`. Until that
    /// returns, any thread that starts or ends an output waits. It is for a handler of Ctrl-C.
    pub fn discard_all(exit: impl FnOnce()) {
        let hidden = all_hidden();
        hidden.iter().for_each(|path| remove(path));
        exit();
    }

    fn open(
        path: &Path,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
        mode: u32,
    ) -> io::Result<Self> {
        let output = |out, pending| Self {
            name: path.to_owned(),
            out: BufWriter::with_capacity(BUFFER_BYTES, out),
            pending,
        };
        if is_standard(path) {
            return Ok(output(Box::new(io::stdout()), None));
        }
        // A link stays, and the file that it names is replaced.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        match fs::metadata(path) {
            Ok(old) if old.is_dir() => return Err(refusal("this is a directory; name a file")),
            Ok(old) if !old.is_file() => {
                return Ok(output(Box::new(File::options().write(true).open(path)?), None));
            }
            Ok(old) if inputs.into_iter().any(|input| is_read(&target, &old, input.as_ref())) => {
                return Err(refusal(
                    "this is an input, and is never overwritten; name another file",
                ));
            }
            _ => {}
        }
        let create = |path: &Path| options(mode).write(true).create_new(true).open(path);
        let (file, hidden) = Hidden::create(target, create)?;
        Ok(output(Box::new(file), Some(hidden)))
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).map_err(at(&self.name))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(at(&self.name))
    }
}

/// A file or a directory that is being written, under a name that readers pass over. It is deleted
/// when it is dropped.
pub(super) struct Hidden {
    pub path: PathBuf,
    target: PathBuf,
}

impl Hidden {
    /// Has `create` make it beside `target`. That must fail if its path is taken.
    pub fn create<T>(
        target: PathBuf,
        create: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let directory = target.parent().filter(|parent| *parent != Path::new(""));
        let (mut all, mut names) = (all_hidden(), tempfile::Builder::new());
        names.prefix(".vmrec-").suffix(".part").disable_cleanup(true);
        let (made, path) = names.make_in(directory.unwrap_or(Path::new(".")), create)?.into_parts();
        all.insert(path.to_path_buf());
        Ok((made, Self { path: path.to_path_buf(), target }))
    }

    /// Gives it the name of its target.
    pub fn reveal(self) -> io::Result<()> {
        let mut all = all_hidden();
        fs::rename(&self.path, &self.target).map(|()| _ = all.remove(&self.path))
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        let mut all = all_hidden();
        if all.remove(&self.path) {
            remove(&self.path);
        }
    }
}

fn all_hidden() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static ALL: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    // Something has gone wrong already, and that is what the user needs to hear.
    _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

pub(super) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| {
        let name = if is_standard(path) { Path::new("standard output") } else { path };
        io::Error::new(error.kind(), format!("{}: {error}", name.display()))
    }
}

pub(super) fn refusal(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

/// Whether reading `input` reads the file at the canonical path `target`.
fn is_read(target: &Path, file: &Metadata, input: &Path) -> bool {
    if is_standard(input) {
        return is_standard_input(file);
    }
    input.canonicalize().is_ok_and(|input| target.starts_with(input))
}

#[cfg(unix)]
fn is_standard_input(file: &Metadata) -> bool {
    use std::os::{fd::AsFd, unix::fs::MetadataExt};
    let input = io::stdin().as_fd().try_clone_to_owned().and_then(|fd| File::from(fd).metadata());
    input.is_ok_and(|input| (input.dev(), input.ino()) == (file.dev(), file.ino()))
}

/// Windows itself refuses to replace a file that a shell holds open.
#[cfg(not(unix))]
fn is_standard_input(_: &Metadata) -> bool {
    false
}

#[cfg_attr(not(unix), allow(unused))]
fn options(mode: u32) -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    options
}
