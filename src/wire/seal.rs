//! The seal that ends each flush: a checkpoint whose one pool entry holds a CRC32.
//!
//! The payload has a fixed length and ends the record, so a seal is found without metadata.
//! `docs/format.md` gives the bytes.

use super::ChunkHeader;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

/// Names one run of one process. Chunks with different ids are analysed apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecordingId(pub [u8; 16]);

impl RecordingId {
    /// An id that no other recording has.
    pub fn random() -> Self {
        // A forked child inherits the hasher's keys, hence the process id and the time.
        let half =
            || u128::from(RandomState::new().hash_one((std::process::id(), SystemTime::now())));
        Self((half() << 64 | half()).to_be_bytes())
    }
}

impl fmt::Display for RecordingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// What a seal says about the flush that it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seal {
    /// The chunk's header as this flush leaves it. Its `size` is where the seal ends.
    pub header: ChunkHeader,
    /// The recording that the flush belongs to.
    pub recording: RecordingId,
    /// Counts the recording's flushes from 0, across chunks. A skipped number is a missing flush.
    pub flush: u64,
    /// Where the flush starts in its chunk: 68, or the end of the seal before.
    pub start_offset: u64,
}

impl Seal {
    /// The pool type whose entry is the payload. A chunk that declares it must be sealed.
    #[doc(hidden)]
    pub const TYPE_NAME: &str = "vmrec.types.Seal";
    /// The eight bytes before the CRC.
    #[doc(hidden)]
    pub const MAGIC: [u8; 8] = *b"vmrec\xf5\x1e\x01";
    /// The length of the payload, CRC included.
    #[doc(hidden)]
    pub const PAYLOAD_LEN: usize =
        ChunkHeader::LEN + 16 + 8 + 8 + Self::MAGIC.len() + Self::CRC_LEN;
    /// The length of the CRC, which is the last thing in a flush and covers all the rest of it.
    #[doc(hidden)]
    pub const CRC_LEN: usize = 4;

    /// Appends the payload up to the CRC.
    #[doc(hidden)]
    pub fn push_payload(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.header.to_bytes());
        out.extend_from_slice(&self.recording.0);
        out.extend_from_slice(&self.flush.to_be_bytes());
        out.extend_from_slice(&self.start_offset.to_be_bytes());
        out.extend_from_slice(&Self::MAGIC);
    }

    /// Reads the seal that `bytes` end with, if they end with one. The CRC is not checked.
    #[doc(hidden)]
    pub fn at_end_of(bytes: &[u8]) -> Option<Self> {
        let payload = bytes.last_chunk::<{ Self::PAYLOAD_LEN }>()?;
        let (header, rest) = payload.split_first_chunk()?;
        let (recording, rest) = rest.split_first_chunk()?;
        let (flush, rest) = rest.split_first_chunk()?;
        let (start_offset, rest) = rest.split_first_chunk()?;
        rest.starts_with(&Self::MAGIC).then_some(Self {
            header: ChunkHeader::from_bytes(header)?,
            recording: RecordingId(*recording),
            flush: u64::from_be_bytes(*flush),
            start_offset: u64::from_be_bytes(*start_offset),
        })
    }

    /// Whether the CRC that ends `flush` matches the bytes before it.
    #[doc(hidden)]
    pub fn crc_matches(flush: &[u8]) -> bool {
        flush
            .split_last_chunk()
            .is_some_and(|(body, crc)| crc32fast::hash(body) == u32::from_be_bytes(*crc))
    }
}
