//! A window on a stream of bytes, from which chunks are taken without a copy.
//!
//! Files are read, never mapped: one that shrinks under a mapping raises a bus error. Buffers
//! come back when their chunk is dropped, because fresh pages cost more than the read itself.

use bytes::Bytes;
use std::io::{self, Read};
use std::mem;
use std::sync::{Arc, Mutex, Weak};

const MAX_SPARES: usize = 4;
/// A header may claim any size, so room is made only a step ahead of the bytes that arrive.
const STEP: usize = 16 << 20;
/// A chunk below this size is copied out, so that it does not hold on to a large buffer.
const SMALL: usize = 64 << 10;

#[derive(Clone, Default)]
pub(super) struct Spares(Arc<Mutex<Vec<Vec<u8>>>>);

struct Lent(Vec<u8>, Weak<Mutex<Vec<Vec<u8>>>>);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some(spares) = self.1.upgrade()
            && let Ok(mut spares) = spares.lock()
            && spares.len() < MAX_SPARES
        {
            self.0.clear();
            spares.push(mem::take(&mut self.0));
        }
    }
}

pub(super) struct Buffer {
    source: Box<dyn Read + Send>,
    bytes: Vec<u8>,
    /// How many of `bytes` have been taken.
    start: usize,
    /// How many bytes of the stream have been taken.
    pub offset: u64,
    ended: bool,
    /// Why the stream ended, if it did not simply end.
    pub error: Option<io::Error>,
    spares: Spares,
}

impl Buffer {
    pub fn new(source: Box<dyn Read + Send>, spares: Spares) -> Self {
        Self { source, bytes: Vec::new(), start: 0, offset: 0, ended: false, error: None, spares }
    }

    /// What has been read and not taken: at least `wanted` bytes, unless the stream ends first.
    pub fn fill(&mut self, wanted: usize) -> &[u8] {
        while !self.ended && self.bytes.len() - self.start < wanted {
            if let Err(error) = self.read(wanted - (self.bytes.len() - self.start)) {
                (self.ended, self.error) = (true, Some(error));
            }
        }
        &self.bytes[self.start..]
    }

    fn read(&mut self, missing: usize) -> io::Result<()> {
        if self.start > self.bytes.len() / 2 {
            self.bytes.drain(..mem::take(&mut self.start));
        }
        if missing >= SMALL
            && self.bytes.capacity() < SMALL
            && let Some(mut spare) = self.spares.0.lock().ok().and_then(|mut all| all.pop())
        {
            spare.extend_from_slice(&self.bytes);
            self.bytes = spare;
        }
        let step = missing.min(STEP);
        self.bytes.try_reserve(step).map_err(|_| io::ErrorKind::OutOfMemory)?;
        self.ended = self.source.by_ref().take(step as u64).read_to_end(&mut self.bytes)? < step;
        Ok(())
    }

    /// Takes `len` of the bytes that [`Self::fill`] returned.
    pub fn take(&mut self, len: usize) -> Bytes {
        let range = self.start..self.start + len;
        self.offset += len as u64;
        if len < SMALL || len < self.bytes.len() - len {
            self.start = range.end;
            return Bytes::copy_from_slice(&self.bytes[range]);
        }
        let rest = self.bytes[range.end..].to_vec();
        self.start = 0;
        let lent = Lent(mem::replace(&mut self.bytes, rest), Arc::downgrade(&self.spares.0));
        Bytes::from_owner(lent).slice(range)
    }
}
