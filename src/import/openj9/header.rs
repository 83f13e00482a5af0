//! The header of a trace file, and the header of each record in it.

use crate::limits::import::TRACE_BLOCK_BYTES;

/// How the writer laid out numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub(super) big_endian: bool,
    pub(super) pointer_bytes: usize,
}

impl Layout {
    /// The unsigned number that `bytes`, at most eight, hold.
    #[inline]
    pub(super) fn number(self, bytes: &[u8]) -> u64 {
        let push = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
    }

    fn at(self, bytes: &[u8], offset: usize, length: usize) -> Option<u64> {
        Some(self.number(bytes.get(offset..offset.checked_add(length)?)?))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::import) struct Header {
    pub(super) layout: Layout,
    pub(super) record_bytes: usize,
    pub(in crate::import) start_ticks: u64,
    pub(in crate::import) start_unix_ms: u64,
    /// Full buffers were appended to the file. Otherwise each thread has one, used as a ring.
    pub(in crate::import) is_external: bool,
}

impl Header {
    /// Enough of a file to tell what it is and how long its header is.
    const LEAD_BYTES: usize = 44;

    /// Whether `head` opens a trace. On z/OS the tag is in EBCDIC.
    pub(in crate::import) fn opens(head: &[u8]) -> bool {
        (head.starts_with(b"UTTH") || head.starts_with(b"\xe4\xe3\xe3\xc8"))
            && matches!(head.get(20..24), Some(b"\x12\x34\x56\x78" | b"\x78\x56\x34\x12"))
    }

    fn byte_order(lead: &[u8]) -> Layout {
        Layout { big_endian: lead.get(20) == Some(&0x12), pointer_bytes: 8 }
    }

    /// The length of the whole header, from its lead.
    pub(in crate::import) fn length(lead: &[u8]) -> Result<usize, String> {
        if !Self::opens(lead) {
            return Err("it does not open as an OpenJ9 trace does".into());
        }
        if !lead.starts_with(b"UTTH") {
            return Err("its text is in EBCDIC, which is not supported".into());
        }
        match Self::byte_order(lead).at(lead, 4, 4).unwrap_or(0) as usize {
            length @ Self::LEAD_BYTES..=TRACE_BLOCK_BYTES => Ok(length),
            length => Err(format!("byte 4: its header claims {length} bytes; the limit is 64 MiB")),
        }
    }

    pub(in crate::import) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let order = Self::byte_order(bytes);
        let field = |offset: usize, length| {
            let cut =
                || format!("byte {offset}: this field lies outside the header, which is damaged");
            order.at(bytes, offset, length).ok_or_else(cut)
        };
        let section = |offset, tag: &[u8]| {
            let start = field(offset, 4).ok()? as usize;
            bytes.get(start..)?.starts_with(tag).then_some(start)
        };
        let version = field(8, 4)?;
        if version != 5 {
            return Err(format!("byte 8: its format has version {version}; only 5 is supported"));
        }
        let record_bytes = field(16, 4)? as usize;
        if !(RecordHeader::BYTES + 1..=TRACE_BLOCK_BYTES).contains(&record_bytes) {
            return Err(format!(
                "byte 16: its records claim {record_bytes} bytes; they have from 65 bytes to 64 MiB"
            ));
        }
        if let Some(processor) = section(40, b"UTPR")
            && let kind @ (0 | 1 | 3 | 6 | 8..) = field(processor + 68, 4)?
        {
            return Err(format!(
                "its clock is of kind {kind}; only kinds 2, 4, 5 and 7 are supported"
            ));
        }
        let trace = section(24, b"UTTS").ok_or("byte 24: its header has no trace section")?;
        let pointer_bytes = field(trace + 40, 4)? as usize;
        if !matches!(pointer_bytes, 4 | 8) {
            return Err(format!(
                "byte {}: its pointers claim {pointer_bytes} bytes, not 4 or 8",
                trace + 40
            ));
        }
        Ok(Self {
            layout: Layout { pointer_bytes, ..order },
            record_bytes,
            start_ticks: field(trace + 16, 8)?,
            start_unix_ms: field(trace + 24, 8)?,
            is_external: field(trace + 32, 4)? == 1,
        })
    }
}

/// What a record, which is one buffer of one thread, says about itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct RecordHeader {
    /// The ticks of the newest entry.
    pub(super) last: u64,
    /// The ticks at which the buffer was started, or last wrapped.
    pub(super) begun: u64,
    pub(super) written_ticks: u64,
    pub(super) written_unix_ms: u64,
    pub(super) thread: u64,
    /// Where the body starts.
    pub(super) first: usize,
    /// Where the newest whole entry ends, unless one entry covers the whole body.
    pub(super) end: Option<usize>,
}

impl RecordHeader {
    /// The thread's name follows.
    pub(super) const BYTES: usize = 64;

    /// Reads the header of a whole record, unless its offsets are impossible.
    pub(super) fn parse(record: &[u8], layout: Layout) -> Option<Self> {
        let first = layout.at(record, 56, 4)? as usize;
        let next = Some(layout.at(record, 60, 4)?).filter(|next| *next != u64::from(u32::MAX));
        let next = next.map(|next| next as usize);
        let is_sound = (Self::BYTES..record.len()).contains(&first)
            && next.is_none_or(|next| (first..=record.len()).contains(&next));
        is_sound.then_some(Self {
            last: layout.at(record, 0, 8)?,
            begun: layout.at(record, 8, 8)?,
            written_ticks: layout.at(record, 16, 8)?,
            written_unix_ms: layout.at(record, 24, 8)?,
            thread: layout.at(record, 32, 8)?,
            first,
            end: next.map(|next| record.len().min(next + 1)),
        })
    }

    pub(super) fn thread_name(self, record: &[u8]) -> &[u8] {
        record[Self::BYTES..self.first].split(|byte| *byte == 0).next().unwrap_or_default()
    }
}
