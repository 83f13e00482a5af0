//! Takes bytes out of gzip, LZ4 and zip wrappers, which are told by their first bytes.

use crate::limits::input::{MAX_UNPACK_RATIO, MAX_WRAPPERS, MAX_ZIP_ENTRIES, UNPACK_ALLOWANCE};
use crate::read::{Error, ErrorKind, Stream};
use std::io::{self, BufReader, Read, Seek};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

const HEAD_LEN: u64 = 8;

/// A stream that is in no wrapper, and a copy of its first bytes.
pub(super) struct Plain {
    pub stream: Stream,
    pub head: Vec<u8>,
}

/// The streams inside `stream`, which is one unless it is a zip archive.
pub(super) fn unwrap(stream: Stream) -> Result<Vec<Plain>, Error> {
    let Stream { name, bytes } = stream;
    let mut unpacker =
        Unpacker { allowance: Arc::new(UNPACK_ALLOWANCE.into()), found: Vec::new(), entries: 0 };
    let outermost = Box::new(Metered { bytes, allowance: unpacker.allowance.clone(), earns: true });
    unpacker.open(name, outermost, 0)?;
    Ok(unpacker.found)
}

struct Unpacker {
    allowance: Arc<AtomicU64>,
    found: Vec<Plain>,
    entries: usize,
}

impl Unpacker {
    fn open(
        &mut self,
        name: String,
        mut bytes: Box<dyn Read + Send>,
        depth: usize,
    ) -> Result<(), Error> {
        let mut head = Vec::new();
        bytes.by_ref().take(HEAD_LEN).read_to_end(&mut head).map_err(|error| match depth {
            0 => Error::io(&name, &error),
            _ => cannot_unpack(&name, error),
        })?;
        if depth > MAX_WRAPPERS {
            let message =
                format!("it is packed more than {MAX_WRAPPERS} times over; unpack it first");
            return Err(Error::new(name, ErrorKind::Limit, message));
        }
        let bytes = io::Cursor::new(head.clone()).chain(bytes);
        let unpacked = match *head {
            [0x1f, 0x8b, ..] => self.metered(flate2::read::MultiGzDecoder::new(bytes)),
            [0x04, 0x22, 0x4d, 0x18, ..] => self.metered(Lz4Frames::new(bytes)),
            [b'P', b'K', 3, 4, ..] => return self.open_zip(&name, bytes, depth),
            _ => {
                self.found.push(Plain { stream: Stream::new(name, bytes), head });
                return Ok(());
            }
        };
        self.open(name, Box::new(unpacked), depth + 1)
    }

    fn metered(&self, bytes: impl Read + Send + 'static) -> Metered<Box<dyn Read + Send>> {
        Metered { bytes: Box::new(bytes), allowance: self.allowance.clone(), earns: false }
    }

    /// A zip archive is read from its end, and lends out one entry at a time. So it is copied to
    /// a temporary file, and its entries are unpacked into another.
    fn open_zip(&mut self, name: &str, mut bytes: impl Read, depth: usize) -> Result<(), Error> {
        let failed = |error: io::Error| cannot_unpack(name, error);
        let mut copy = tempfile::tempfile().map_err(failed)?;
        io::copy(&mut bytes, &mut copy).map_err(failed)?;
        let mut archive =
            zip::ZipArchive::new(BufReader::new(copy)).map_err(|e| failed(e.into()))?;
        self.entries += archive.len();
        if self.entries > MAX_ZIP_ENTRIES {
            let message = format!("it holds more than {MAX_ZIP_ENTRIES} files; unpack it first");
            return Err(Error::new(name, ErrorKind::Limit, message));
        }
        let mut spool = tempfile::tempfile().map_err(failed)?;
        let (mut parts, mut offset) = (Vec::new(), 0);
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(|error| failed(error.into()))?;
            if entry.is_file() && !entry.name().starts_with("__MACOSX/") {
                let entry_name = format!("{name}:{}", entry.name());
                let mut entry =
                    Metered { bytes: entry, allowance: self.allowance.clone(), earns: false };
                let len = io::copy(&mut entry, &mut spool).map_err(failed)?;
                parts.push((entry_name, offset, len));
                offset += len;
            }
        }
        parts.sort_by(|a, b| super::files::natural_order(&a.0, &b.0));
        let spool = Arc::new(Mutex::new(spool));
        for (name, offset, len) in parts {
            self.open(name, Box::new(Part { spool: spool.clone(), offset }.take(len)), depth + 1)?;
        }
        Ok(())
    }
}

fn cannot_unpack(name: &str, error: io::Error) -> Error {
    let too_large = error.kind() == io::ErrorKind::FileTooLarge;
    let kind = if too_large { ErrorKind::Limit } else { ErrorKind::Damaged };
    Error::new(name, kind, format_args!("it cannot be unpacked: {error}"))
}

/// Stops a decompression bomb: packed bytes earn the allowance that unpacked bytes spend.
struct Metered<R> {
    bytes: R,
    allowance: Arc<AtomicU64>,
    earns: bool,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.bytes.read(out)?;
        let left = self.allowance.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
            if self.earns {
                Some(left.saturating_add(len as u64 * MAX_UNPACK_RATIO))
            } else {
                left.checked_sub(len as u64)
            }
        });
        left.map(|_| len).map_err(|_| {
            let message = format!("it expands more than {MAX_UNPACK_RATIO} times; unpack it first");
            io::Error::new(io::ErrorKind::FileTooLarge, message)
        })
    }
}

/// LZ4 frames end to end. The decoder alone reports the end of each as the end of the stream.
struct Lz4Frames<R: Read>(lz4_flex::frame::FrameDecoder<BufReader<R>>);

impl<R: Read> Lz4Frames<R> {
    fn new(bytes: R) -> Self {
        Self(lz4_flex::frame::FrameDecoder::new(BufReader::new(bytes)))
    }
}

impl<R: Read> Read for Lz4Frames<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.0.read(out)?;
            if len > 0 || out.is_empty() || io::BufRead::fill_buf(self.0.get_mut())?.is_empty() {
                return Ok(len);
            }
        }
    }
}

/// Reads a shared file from an offset of its own.
struct Part {
    spool: Arc<Mutex<std::fs::File>>,
    offset: u64,
}

impl Read for Part {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut spool = self.spool.lock().map_err(|_| io::ErrorKind::Other)?;
        spool.seek(io::SeekFrom::Start(self.offset))?;
        let len = spool.read(out)?;
        self.offset += len as u64;
        Ok(len)
    }
}
