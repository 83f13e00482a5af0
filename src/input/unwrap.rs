//! Takes bytes out of gzip, LZ4 and zip wrappers, which are told by their first bytes.

use crate::limits::input::{MAX_UNPACK_RATIO, MAX_WRAPPERS, MAX_ZIP_ENTRIES, UNPACK_ALLOWANCE};
use crate::read::{Error, ErrorKind, Reader, Stream};
use flate2::read::MultiGzDecoder;
use lz4_flex::frame::FrameDecoder;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

const HEAD_LEN: u64 = 8;
const GZIP: &[u8] = b"\x1f\x8b";
const LZ4: &[u8] = b"\x04\x22\x4d\x18";
const ZIP: &[u8] = b"PK\x03\x04";

/// A stream that is not compressed, and a copy of its first bytes.
pub(super) struct Plain {
    pub stream: Stream,
    head: Vec<u8>,
}

impl Plain {
    pub fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    pub fn is_recording(&self) -> bool {
        !self.is_empty() && Reader::recognises(&self.head)
    }
}

/// The streams inside `stream`, which is one unless it is a zip archive.
pub(super) fn unwrap(stream: Stream) -> Result<Vec<Plain>, Error> {
    let (mut unpacker, stream) = Unpacker::new(stream);
    unpacker.open(stream, 0)?;
    Ok(unpacker.found)
}

/// Takes off the wrappers that hold a single stream. A zip archive stays as it is.
pub(super) fn decompress(stream: Stream) -> Result<Plain, Error> {
    let (unpacker, stream) = Unpacker::new(stream);
    unpacker.decompress(stream, &mut 0)
}

struct Unpacker {
    allowance: Allowance,
    found: Vec<Plain>,
    entries: usize,
}

impl Unpacker {
    /// An unpacker, and `stream` made to earn its allowance.
    fn new(Stream { name, bytes }: Stream) -> (Self, Stream) {
        let allowance = Allowance(Arc::new(UNPACK_ALLOWANCE.into()));
        let stream = Stream::new(name, Packed(bytes, allowance.clone()));
        (Self { allowance, found: Vec::new(), entries: 0 }, stream)
    }

    fn open(&mut self, stream: Stream, mut depth: usize) -> Result<(), Error> {
        let plain = self.decompress(stream, &mut depth)?;
        if plain.head.starts_with(ZIP) {
            return self.open_zip(&plain.stream.name, plain.stream.bytes, depth);
        }
        self.found.push(plain);
        Ok(())
    }

    /// `depth` counts the wrappers that have been taken off.
    fn decompress(&self, stream: Stream, depth: &mut usize) -> Result<Plain, Error> {
        let Stream { name, mut bytes } = stream;
        let mut head = Vec::new();
        bytes.by_ref().take(HEAD_LEN).read_to_end(&mut head).map_err(|error| match depth {
            0 => Error::io(&name, &error),
            _ => cannot_unpack(&name, error),
        })?;
        if *depth > MAX_WRAPPERS {
            let message =
                format!("it is packed more than {MAX_WRAPPERS} times over; unpack it first");
            return Err(Error::new(name, ErrorKind::Limit, message));
        }
        let (bytes, allowance) =
            (io::Cursor::new(head.clone()).chain(bytes), self.allowance.clone());
        let unpacked = if head.starts_with(GZIP) {
            Stream::new(name, Unpacked(MultiGzDecoder::new(bytes), allowance))
        } else if head.starts_with(LZ4) {
            Stream::new(name, Unpacked(Lz4Frames::new(bytes, allowance.clone()), allowance))
        } else {
            return Ok(Plain { stream: Stream::new(name, bytes), head });
        };
        *depth += 1;
        self.decompress(unpacked, depth)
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
                let mut entry = Unpacked(entry, self.allowance.clone());
                let len = io::copy(&mut entry, &mut spool).map_err(failed)?;
                parts.push((entry_name, offset, len));
                offset += len;
            }
        }
        parts.sort_by(|a, b| super::files::natural_order(&a.0, &b.0));
        let spool = Arc::new(Mutex::new(spool));
        for (name, offset, len) in parts {
            let part = Part { spool: spool.clone(), offset }.take(len);
            self.open(Stream::new(name, part), depth + 1)?;
        }
        Ok(())
    }
}

fn cannot_unpack(name: &str, error: io::Error) -> Error {
    let too_large = error.kind() == io::ErrorKind::FileTooLarge;
    let kind = if too_large { ErrorKind::Limit } else { ErrorKind::Damaged };
    Error::new(name, kind, format_args!("it cannot be unpacked: {error}"))
}

/// Stops a decompression bomb: packed bytes earn what unpacked bytes spend.
#[derive(Clone)]
struct Allowance(Arc<AtomicU64>);

impl Allowance {
    fn spend(&self, bytes: usize) -> io::Result<()> {
        let spend = |left: u64| left.checked_sub(bytes as u64);
        self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, spend).map(drop).map_err(|_| {
            let message = format!("it expands more than {MAX_UNPACK_RATIO} times; unpack it first");
            io::Error::new(io::ErrorKind::FileTooLarge, message)
        })
    }
}

struct Packed<R>(R, Allowance);

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Self(bytes, Allowance(left)) = self;
        let len = bytes.read(out)?;
        let earn = |left: u64| left.saturating_add(len as u64 * MAX_UNPACK_RATIO);
        left.update(Ordering::Relaxed, Ordering::Relaxed, earn);
        Ok(len)
    }
}

struct Unpacked<R>(R, Allowance);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(out)?;
        self.1.spend(len).map(|()| len)
    }
}

/// LZ4 frames end to end. The decoder alone reports the end of each as the end of the stream.
struct Lz4Frames<R: Read> {
    decoder: FrameDecoder<BufReader<R>>,
    allowance: Allowance,
    in_frame: bool,
    /// Whether the decoder has its buffer, which later frames only have to clear.
    has_buffer: bool,
}

impl<R: Read> Lz4Frames<R> {
    fn new(bytes: R, allowance: Allowance) -> Self {
        let decoder = FrameDecoder::new(BufReader::new(bytes));
        Self { decoder, allowance, in_frame: false, has_buffer: false }
    }
}

impl<R: Read> Read for Lz4Frames<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            if !self.in_frame {
                let head = self.decoder.get_mut().fill_buf()?;
                if head.is_empty() {
                    return Ok(0);
                }
                let share = if std::mem::replace(&mut self.has_buffer, true) { 64 } else { 1 };
                self.allowance.spend(lz4_block_bytes(head) / share)?;
            }
            let len = self.decoder.read(out)?;
            self.in_frame = len > 0 || out.is_empty();
            if self.in_frame {
                return Ok(len);
            }
        }
    }
}

/// The largest block of the frame that starts with `head`. The decoder fills a buffer of this size
/// however little the frame holds, so a few bytes can cost megabytes.
fn lz4_block_bytes(head: &[u8]) -> usize {
    match head.strip_prefix(LZ4) {
        Some([_flags, descriptor, ..]) => 256 << (2 * (descriptor >> 4 & 7)),
        // The legacy format, which has one size.
        _ if head.starts_with(b"\x02\x21\x4c\x18") => 8 << 20,
        _ => 0,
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
