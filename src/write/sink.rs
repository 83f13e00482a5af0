//! Where flushes go.

use crate::wire::ChunkHeader;
use std::fs::File;
use std::io::{self, IoSlice, Seek, SeekFrom, Write};

/// A run of records that ends in a seal, and the header that its chunk has with it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Flush<'a> {
    /// The chunk's header, counting this flush.
    pub header: ChunkHeader,
    /// Whether this is its chunk's first flush.
    pub opens_chunk: bool,
    /// Whether this is its chunk's last flush.
    pub closes_chunk: bool,
    /// The records, in pieces.
    pub parts: &'a [&'a [u8]],
}

impl Flush<'_> {
    /// Writes the records, after the header if they open the chunk, in one call where it can.
    pub(crate) fn append_to(&self, out: &mut impl Write) -> io::Result<()> {
        let header = self.header.to_bytes();
        let parts =
            self.opens_chunk.then_some(&header[..]).into_iter().chain(self.parts.iter().copied());
        let mut slices: Vec<_> = parts.filter(|part| !part.is_empty()).map(IoSlice::new).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match out.write_vectored(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Adds the flush to a chunk in memory, which is then a valid file.
    pub(crate) fn extend(&self, chunk: &mut Vec<u8>) {
        chunk.resize(chunk.len().max(ChunkHeader::LEN), 0);
        chunk[..ChunkHeader::LEN].copy_from_slice(&self.header.to_bytes());
        self.parts.iter().for_each(|part| chunk.extend_from_slice(part));
    }
}

/// Takes a recording, one flush at a time.
#[doc(hidden)]
pub trait Sink {
    /// Stores a flush. After an error there are no more.
    fn write(&mut self, flush: &Flush) -> io::Result<()>;

    /// Whether the header of an open chunk says that it is open. The JDK needs that to follow a
    /// chunk, and refuses to print a chunk that says so.
    fn marks_open_chunks(&self) -> bool {
        false
    }
}

/// Writes to any [`Write`]. A header states its chunk's size, so a chunk is held until it closes.
#[derive(Debug)]
pub struct StreamSink<W> {
    out: W,
    chunk: Vec<u8>,
}

impl<W: Write> StreamSink<W> {
    /// A sink that appends to `out`.
    pub fn new(out: W) -> Self {
        Self { out, chunk: Vec::new() }
    }

    /// The writer, which has every closed chunk.
    pub fn into_inner(self) -> W {
        self.out
    }
}

impl<W: Write> Sink for StreamSink<W> {
    fn write(&mut self, flush: &Flush) -> io::Result<()> {
        if flush.opens_chunk && flush.closes_chunk {
            flush.append_to(&mut self.out)?;
            return self.out.flush();
        }
        flush.extend(&mut self.chunk);
        if flush.closes_chunk {
            self.out.write_all(&self.chunk)?;
            self.chunk.clear();
            self.out.flush()?;
        }
        Ok(())
    }
}

/// Writes to a file that is a valid recording between any two flushes, and after one that fails.
#[derive(Debug)]
#[doc(hidden)]
pub struct FileSink {
    file: File,
    chunk_start: u64,
    len: u64,
    is_followed: bool,
}

impl FileSink {
    /// A sink that fills `file`, which is empty and not in append mode.
    pub fn new(file: File) -> Self {
        Self { file, chunk_start: 0, len: 0, is_followed: false }
    }

    /// Changes headers in the steps that let the JDK read one while it changes.
    #[cfg(feature = "record")]
    pub(crate) fn followed(self) -> Self {
        Self { is_followed: true, ..self }
    }

    fn append(&mut self, flush: &Flush) -> io::Result<()> {
        let updating = ChunkHeader { state: ChunkHeader::UPDATING, ..flush.header };
        if flush.opens_chunk {
            // The state tells a reader that a chunk was cut short by a kill, and not afterwards.
            self.chunk_start = self.len;
            Flush { header: updating, ..*flush }.append_to(&mut self.file)?;
            return self.set_state(flush.header.state);
        }
        flush.append_to(&mut self.file)?;
        if self.is_followed {
            self.set_state(ChunkHeader::UPDATING)?;
            self.overwrite(self.chunk_start, &updating.to_bytes())?;
            return self.set_state(flush.header.state);
        }
        self.overwrite(self.chunk_start, &flush.header.to_bytes())
    }

    fn set_state(&mut self, state: u8) -> io::Result<()> {
        self.overwrite(self.chunk_start + ChunkHeader::STATE_OFFSET as u64, &[state])
    }

    /// Writes at an offset, and goes back to the end.
    fn overwrite(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)?;
        self.file.seek(SeekFrom::End(0)).map(drop)
    }
}

impl Sink for FileSink {
    fn write(&mut self, flush: &Flush) -> io::Result<()> {
        match self.append(flush) {
            Ok(()) => {
                self.len = self.chunk_start + flush.header.size;
                Ok(())
            }
            Err(error) => {
                // The JDK refuses a file with half a flush at its end. If this fails too, the
                // first error is the one to report.
                let _ = self.file.set_len(self.len);
                Err(error)
            }
        }
    }

    fn marks_open_chunks(&self) -> bool {
        self.is_followed
    }
}
