//! A recording as lists of records, which can be changed at will and sealed again.

use vmrec::wire::{CHECKPOINT_RECORD, ChunkHeader, METADATA_RECORD, Seal, varint};

/// One chunk, taken apart.
#[derive(Clone)]
pub struct Parts {
    /// Its size and offsets are worked out when it is put together.
    pub header: ChunkHeader,
    /// Metadata, checkpoints, events and seals, in order.
    pub records: Vec<Record>,
}

/// One record.
#[derive(Clone)]
pub struct Record {
    /// Its type.
    pub type_id: u64,
    /// What follows the type.
    pub body: Vec<u8>,
    /// A size to state in place of the true one.
    pub false_size: Option<u64>,
}

impl Record {
    /// The seal that it holds.
    pub fn seal(&self) -> Option<Seal> {
        Seal::at_end_of(&self.body).filter(|_| self.type_id == CHECKPOINT_RECORD)
    }

    /// Puts another seal in place of the one that it holds.
    pub fn set_seal(&mut self, seal: Seal) {
        self.body.truncate(self.body.len() - Seal::PAYLOAD_LEN);
        seal.push_payload(&mut self.body);
        self.body.extend([0; Seal::CRC_LEN]);
    }

    /// Replaces the varint that starts at `offset` in the body.
    pub fn set_number(&mut self, offset: usize, number: u64) {
        let mut rest = &self.body[offset..];
        varint::take(&mut rest);
        let (end, mut encoded) = (self.body.len() - rest.len(), Vec::new());
        varint::push(&mut encoded, number);
        self.body.splice(offset..end, encoded);
    }

    /// Where the body goes on after its first `count` varints.
    pub fn after_numbers(&self, count: usize) -> usize {
        let mut rest = &self.body[..];
        (0..count).for_each(|_| _ = varint::take(&mut rest));
        self.body.len() - rest.len()
    }

    fn push(&self, out: &mut Vec<u8>) {
        let size = varint::record_size(varint::len(self.type_id) + self.body.len());
        varint::push(out, self.false_size.unwrap_or(size as u64));
        varint::push(out, self.type_id);
        out.extend(&self.body);
    }
}

/// The chunks that `bytes` start with, as far as their records can be told apart.
pub fn take_apart(mut bytes: &[u8]) -> Vec<Parts> {
    let mut chunks = Vec::new();
    while let Some(header) = bytes.first_chunk().and_then(ChunkHeader::from_bytes) {
        let size = (header.size as usize).clamp(ChunkHeader::LEN, bytes.len());
        let mut rest = &bytes[ChunkHeader::LEN..size];
        let records = std::iter::from_fn(|| {
            let (_, mut body) = varint::take_record(&mut rest)?;
            let type_id = varint::take(&mut body)?;
            Some(Record { type_id, body: body.to_vec(), false_size: None })
        });
        chunks.push(Parts { header, records: records.collect() });
        bytes = &bytes[size..];
    }
    chunks
}

/// A file in which every size, offset and checksum is right, whatever the records hold.
pub fn put_together(chunks: &[Parts]) -> Vec<u8> {
    let mut bytes: Vec<u8> = chunks.iter().flat_map(chunk_bytes).collect();
    fix_checksums(&mut bytes);
    bytes
}

fn chunk_bytes(Parts { header, records }: &Parts) -> Vec<u8> {
    let mut header = ChunkHeader { checkpoint_offset: 0, metadata_offset: 0, ..*header };
    let (mut out, mut start_offset) = (vec![0; ChunkHeader::LEN], ChunkHeader::LEN as u64);
    for (index, record) in records.iter().enumerate() {
        let (offset, mut record) = (out.len(), record.clone());
        if record.type_id == METADATA_RECORD {
            header.metadata_offset = offset as u64;
        } else if record.type_id == CHECKPOINT_RECORD {
            let previous = std::mem::replace(&mut header.checkpoint_offset, offset as u64);
            let delta = if previous == 0 { 0 } else { previous.wrapping_sub(offset as u64) };
            record.set_number(record.after_numbers(2), delta);
        }
        record.push(&mut out);
        header.size = out.len() as u64;
        if let Some(seal) = record.seal() {
            let ChunkHeader { duration_ns, flags, .. } =
                if index + 1 == records.len() { header } else { seal.header };
            let header = ChunkHeader { duration_ns, flags, ..header };
            record.set_seal(Seal { header, start_offset, ..seal });
            out.truncate(offset);
            record.push(&mut out);
            start_offset = header.size;
        }
    }
    out[..ChunkHeader::LEN].copy_from_slice(&header.to_bytes());
    out
}

/// Makes each seal's checksum match the bytes that the seal claims, and changes nothing else.
pub fn fix_checksums(bytes: &mut [u8]) {
    for end in Seal::PAYLOAD_LEN..=bytes.len() {
        let crc = end - Seal::CRC_LEN;
        if bytes[crc - Seal::MAGIC.len()] == Seal::MAGIC[0]
            && let Some(seal) = Seal::at_end_of(&bytes[..end])
            && let Some(len) = seal.header.size.checked_sub(seal.start_offset)
            && let Some(start) = end.checked_sub(len as usize).filter(|start| *start < crc)
        {
            let sum = crc32fast::hash(&bytes[start..crc]);
            bytes[crc..end].copy_from_slice(&sum.to_be_bytes());
        }
    }
}
