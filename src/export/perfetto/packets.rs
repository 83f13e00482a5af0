//! Writes the packets of one sequence, with each text sent once.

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
    texts: [HashMap<String, u64>; 4],
    tracks: u64,
    /// Kept for its allocation.
    details: Vec<DebugAnnotation>,
}

impl<W: Write> Packets<W> {
    pub fn new(out: W) -> Self {
        let (bytes, texts, tracks, details) = Default::default();
        let mut packets = Self { out, bytes, texts, tracks, details };
        packets.push(&mut TracePacket {
            sequence_flags: SEQ_INCREMENTAL_STATE_CLEARED,
            ..Default::default()
        });
        packets
    }

    /// The id of a text, which is never zero.
    pub fn text(&mut self, table: Texts, text: &str) -> u64 {
        let known = &mut self.texts[table as usize];
        if let Some(&iid) = known.get(text) {
            return iid;
        }
        let iid = known.len() as u64 + 1;
        known.insert(text.into(), iid);
        let mut data = Box::<InternedData>::default();
        let list = match table {
            Texts::Categories => &mut data.event_categories,
            Texts::Names => &mut data.event_names,
            Texts::DetailNames => &mut data.debug_annotation_names,
            Texts::DetailValues => &mut data.debug_annotation_string_values,
        };
        list.push(Interned { iid, name: text.into() });
        let sequence_flags = SEQ_NEEDS_INCREMENTAL_STATE;
        self.push(&mut TracePacket {
            interned_data: Some(data),
            sequence_flags,
            ..Default::default()
        });
        iid
    }

    /// Declares a track, and returns the id that it is given.
    pub fn track(&mut self, track: TrackDescriptor) -> u64 {
        self.tracks += 1;
        let track_descriptor = Some(Box::new(TrackDescriptor { uuid: self.tracks, ..track }));
        self.push(&mut TracePacket { track_descriptor, ..Default::default() });
        self.tracks
    }

    #[inline]
    pub fn begin(
        &mut self,
        track_uuid: u64,
        time: i64,
        [category_iid, name_iid]: [u64; 2],
        details: impl Iterator<Item = DebugAnnotation>,
    ) {
        let mut debug_annotations = std::mem::take(&mut self.details);
        debug_annotations.clear();
        debug_annotations.extend(details);
        let event = TrackEvent {
            r#type: TYPE_SLICE_BEGIN,
            track_uuid,
            category_iid,
            name_iid,
            debug_annotations,
            counter_value: None,
        };
        let sent = self.event(time, event, SEQ_NEEDS_INCREMENTAL_STATE);
        self.details = sent.track_event.unwrap_or_default().debug_annotations;
    }

    #[inline]
    pub fn end(&mut self, track_uuid: u64, time: i64) {
        self.event(
            time,
            TrackEvent { r#type: TYPE_SLICE_END, track_uuid, ..Default::default() },
            0,
        );
    }

    pub fn count(&mut self, track_uuid: u64, time: i64, value: i64) {
        let counter_value = Some(value);
        let event =
            TrackEvent { r#type: TYPE_COUNTER, track_uuid, counter_value, ..Default::default() };
        self.event(time, event, 0);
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

    #[inline]
    fn event(&mut self, time: i64, event: TrackEvent, sequence_flags: u32) -> TracePacket {
        let (timestamp, track_event) = (Some(time.max(0) as u64), Some(event));
        let mut packet =
            TracePacket { timestamp, track_event, sequence_flags, ..Default::default() };
        self.push(&mut packet);
        packet
    }

    #[inline]
    fn push(&mut self, packet: &mut TracePacket) {
        packet.trusted_packet_sequence_id = 1;
        self.bytes.push(PACKET_KEY);
        packet.encode_length_delimited(&mut self.bytes).expect("a vector grows");
    }
}
