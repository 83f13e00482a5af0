//! The 68 bytes that open a chunk.

/// A chunk's header, field for field. Offsets count from the start of the chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkHeader {
    /// The format's major version.
    pub major: u16,
    /// The format's minor version.
    pub minor: u16,
    /// The chunk's size in bytes, header included.
    pub size: u64,
    /// Where the newest checkpoint starts, or 0 if there is none.
    pub checkpoint_offset: u64,
    /// Where the newest metadata record starts, or 0 before the first flush.
    pub metadata_offset: u64,
    /// When the chunk starts, in nanoseconds since the Unix epoch.
    pub start_unix_ns: i64,
    /// How long the chunk lasts.
    pub duration_ns: i64,
    /// The tick counter at the start time.
    pub start_ticks: i64,
    /// The rate of the tick counter.
    pub ticks_per_second: i64,
    /// [`Self::FINISHED`], [`Self::UPDATING`], or a number that changes at each flush.
    pub state: u8,
    /// [`Self::VARINTS`] and [`Self::LAST_CHUNK`].
    pub flags: u8,
}

impl ChunkHeader {
    /// The length of a header.
    pub const LEN: usize = 68;
    /// The first bytes of every chunk.
    pub const MAGIC: [u8; 4] = *b"FLR\0";
    /// Where the state byte is.
    pub const STATE_OFFSET: usize = 64;
    /// The state of a chunk that any reader may take as it is.
    pub const FINISHED: u8 = 0;
    /// The state while the header is being rewritten.
    pub const UPDATING: u8 = 255;
    /// The flag that says integers are varints.
    pub const VARINTS: u8 = 1;
    /// The flag that says the producer wrote no chunk after this one.
    pub const LAST_CHUNK: u8 = 2;

    /// Reads the fields, or returns `None` without the magic. Their values are not checked.
    pub fn from_bytes(bytes: &[u8; Self::LEN]) -> Option<Self> {
        let words = bytes[8..].as_chunks::<8>().0;
        bytes.starts_with(&Self::MAGIC).then(|| Self {
            major: u16::from_be_bytes([bytes[4], bytes[5]]),
            minor: u16::from_be_bytes([bytes[6], bytes[7]]),
            size: u64::from_be_bytes(words[0]),
            checkpoint_offset: u64::from_be_bytes(words[1]),
            metadata_offset: u64::from_be_bytes(words[2]),
            start_unix_ns: i64::from_be_bytes(words[3]),
            duration_ns: i64::from_be_bytes(words[4]),
            start_ticks: i64::from_be_bytes(words[5]),
            ticks_per_second: i64::from_be_bytes(words[6]),
            state: bytes[Self::STATE_OFFSET],
            flags: bytes[Self::LEN - 1],
        })
    }

    /// When the chunk ends, in nanoseconds since the Unix epoch.
    pub fn end_unix_ns(&self) -> i64 {
        self.start_unix_ns.saturating_add(self.duration_ns.max(0))
    }

    /// Whether the producer wrote no chunk after this one.
    pub fn is_last(&self) -> bool {
        self.flags & Self::LAST_CHUNK != 0
    }

    /// The header as it stands in a file.
    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[..4].copy_from_slice(&Self::MAGIC);
        bytes[4..6].copy_from_slice(&self.major.to_be_bytes());
        bytes[6..8].copy_from_slice(&self.minor.to_be_bytes());
        bytes[8..].as_chunks_mut::<8>().0.copy_from_slice(&[
            self.size.to_be_bytes(),
            self.checkpoint_offset.to_be_bytes(),
            self.metadata_offset.to_be_bytes(),
            self.start_unix_ns.to_be_bytes(),
            self.duration_ns.to_be_bytes(),
            self.start_ticks.to_be_bytes(),
            self.ticks_per_second.to_be_bytes(),
        ]);
        bytes[Self::STATE_OFFSET] = self.state;
        bytes[Self::LEN - 1] = self.flags;
        bytes
    }
}
