//! Writes the packets of one sequence, with each text sent once.

use super::event::{self, Detail};
use super::proto::*;
use foldhash::HashMap;
use prost::Message;
use std::io::{self, Write};

/// The tables of texts. Each numbers its own.
#[derive(Clone, Copy)]
pub enum Texts {
    Categories,
    Names,
    DetailNames,
    DetailValues,
}

pub struct Packets<W> {
    out: W,
    /// Encoded and not yet written.
    bytes: Vec<u8>,
    texts: [HashMap<String, u32>; 4],
    tracks: u64,
}

impl<W: Write> Packets<W> {
    pub fn new(out: W) -> Self {
        let (bytes, texts, tracks) = Default::default();
        let mut packets = Self { out, bytes, texts, tracks };
        packets.push(TracePacket {
            sequence_flags: SEQ_INCREMENTAL_STATE_CLEARED,
            ..Default::default()
        });
        packets
    }

    /// The id of a text, which is never zero.
    pub fn text(&mut self, table: Texts, text: &str) -> u32 {
        let known = &mut self.texts[table as usize];
        if let Some(&iid) = known.get(text) {
            return iid;
        }
        let iid = known.len() as u32 + 1;
        known.insert(text.into(), iid);
        let mut data = InternedData::default();
        let list = match table {
            Texts::Categories => &mut data.event_categories,
            Texts::Names => &mut data.event_names,
            Texts::DetailNames => &mut data.debug_annotation_names,
            Texts::DetailValues => &mut data.debug_annotation_string_values,
        };
        list.push(Interned { iid: iid.into(), name: text.into() });
        let sequence_flags = SEQ_NEEDS_INCREMENTAL_STATE;
        self.push(TracePacket { interned_data: Some(data), sequence_flags, ..Default::default() });
        iid
    }

    /// Declares a track, and returns the id that it is given.
    pub fn track(&mut self, track: TrackDescriptor) -> u64 {
        self.tracks += 1;
        let track_descriptor = Some(TrackDescriptor { uuid: self.tracks, ..track });
        self.push(TracePacket { track_descriptor, ..Default::default() });
        self.tracks
    }

    /// Starts a slice, given the ids of its category and its name.
    #[inline]
    pub fn begin(&mut self, track: u64, time: i64, label: [u32; 2], details: [Option<Detail>; 4]) {
        event::begin(&mut self.bytes, track, time, label, details);
    }

    #[inline]
    pub fn end(&mut self, track: u64, time: i64) {
        event::end(&mut self.bytes, track, time);
    }

    pub fn count(&mut self, track: u64, time: i64, value: u64) {
        event::count(&mut self.bytes, track, time, value);
    }

    /// Writes what is held, if that is at least so many bytes.
    #[inline]
    pub fn write_from(&mut self, bytes: usize) -> io::Result<()> {
        if self.bytes.len() >= bytes {
            self.out.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }

    fn push(&mut self, mut packet: TracePacket) {
        packet.trusted_packet_sequence_id = SEQUENCE.into();
        self.bytes.push(PACKET_KEY);
        packet.encode_length_delimited(&mut self.bytes).expect("a vector grows");
    }
}
