//! Encodes the packets that hold a `TrackEvent`, which are nearly all of a trace.
//!
//! prost measures each message once for every level above it, and took most of an export's time.
//! These are always under 128 bytes, so a length is one byte that is filled in afterwards. The
//! tests hold the result against prost's.

use super::proto::{PACKET_KEY, SEQ_NEEDS_INCREMENTAL_STATE, SEQUENCE};
use crate::wire::varint;

const TYPE_SLICE_BEGIN: u8 = 1;
const TYPE_SLICE_END: u8 = 2;
const TYPE_COUNTER: u8 = 4;

/// A `DebugAnnotation`: the id of its name, which is under 128, and its value.
#[derive(Clone, Copy, Debug)]
pub enum Detail {
    Number(u8, u64),
    /// The id of a text.
    Text(u8, u32),
}

#[inline]
pub fn begin(
    out: &mut Vec<u8>,
    track: u64,
    time: i64,
    [category, name]: [u32; 2],
    details: [Option<Detail>; 4],
) {
    packet(out, time, SEQ_NEEDS_INCREMENTAL_STATE as u8, |out| {
        number::<3>(out, category.into());
        for detail in details {
            match detail {
                Some(Detail::Number(name, value)) => annotation::<4>(out, name, value),
                Some(Detail::Text(name, id)) => annotation::<17>(out, name, id.into()),
                None => {}
            }
        }
        small::<9>(out, TYPE_SLICE_BEGIN);
        number::<10>(out, name.into());
        number::<11>(out, track);
    });
}

#[inline]
pub fn end(out: &mut Vec<u8>, track: u64, time: i64) {
    packet(out, time, 0, |out| {
        small::<9>(out, TYPE_SLICE_END);
        number::<11>(out, track);
    });
}

pub fn count(out: &mut Vec<u8>, track: u64, time: i64, value: u64) {
    packet(out, time, 0, |out| {
        small::<9>(out, TYPE_COUNTER);
        number::<11>(out, track);
        number::<30>(out, value);
    });
}

#[inline(always)]
fn packet(out: &mut Vec<u8>, time: i64, flags: u8, event: impl FnOnce(&mut Vec<u8>)) {
    message(out, PACKET_KEY, |out| {
        number::<8>(out, time.max(0) as u64);
        small::<10>(out, SEQUENCE);
        message(out, 11 << 3 | 2, event);
        if flags != 0 {
            small::<13>(out, flags);
        }
    });
}

#[inline(always)]
fn annotation<const FIELD: u8>(out: &mut Vec<u8>, name: u8, value: u64) {
    message(out, 4 << 3 | 2, |out| {
        small::<1>(out, name);
        number::<FIELD>(out, value);
    });
}

#[inline(always)]
fn message(out: &mut Vec<u8>, key: u8, fields: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&[key, 0]);
    let start = out.len();
    fields(out);
    out[start - 1] = (out.len() - start) as u8;
}

/// A field under 16 with a value under 128.
#[inline(always)]
fn small<const FIELD: u8>(out: &mut Vec<u8>, value: u8) {
    out.extend_from_slice(&[FIELD << 3, value]);
}

/// A field under 32. Up to the largest `int64`, JFR's varint is protobuf's.
#[inline(always)]
fn number<const FIELD: u8>(out: &mut Vec<u8>, value: u64) {
    match FIELD {
        ..16 => out.push(FIELD << 3),
        _ => out.extend_from_slice(&[FIELD << 3, 1]),
    }
    match value {
        ..128 => out.push(value as u8),
        _ => varint::push(out, value.min(i64::MAX as u64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use prost::Message;

    #[derive(PartialEq, Message)]
    struct Trace {
        #[prost(message, repeated, tag = "1")]
        packet: Vec<TracePacket>,
    }

    #[derive(PartialEq, Message)]
    struct TracePacket {
        #[prost(uint64, required, tag = "8")]
        timestamp: u64,
        #[prost(uint32, required, tag = "10")]
        trusted_packet_sequence_id: u32,
        #[prost(message, required, tag = "11")]
        track_event: TrackEvent,
        #[prost(uint32, tag = "13")]
        sequence_flags: u32,
    }

    #[derive(PartialEq, Message)]
    struct TrackEvent {
        #[prost(uint64, repeated, packed = "false", tag = "3")]
        category_iids: Vec<u64>,
        #[prost(message, repeated, tag = "4")]
        debug_annotations: Vec<DebugAnnotation>,
        #[prost(int32, required, tag = "9")]
        r#type: i32,
        #[prost(uint64, optional, tag = "10")]
        name_iid: Option<u64>,
        #[prost(uint64, required, tag = "11")]
        track_uuid: u64,
        #[prost(int64, optional, tag = "30")]
        counter_value: Option<i64>,
    }

    #[derive(Clone, PartialEq, Message)]
    struct DebugAnnotation {
        #[prost(uint64, required, tag = "1")]
        name_iid: u64,
        #[prost(int64, optional, tag = "4")]
        int_value: Option<i64>,
        #[prost(uint64, optional, tag = "17")]
        string_value_iid: Option<u64>,
    }

    #[test]
    fn values_of_every_width_come_out_as_from_prost() {
        for wide in (0..64).flat_map(|bit| [1 << bit, u64::MAX >> bit]).chain([0]) {
            let (signed, id) = (wide.min(i64::MAX as u64) as i64, wide.min(u32::MAX.into()));
            let (track, mut bytes) = (signed as u64, Vec::new());
            let mut details = [Some(Detail::Number(2, wide)); 4];
            details[0] = Some(Detail::Text(1, id as u32));
            begin(&mut bytes, track, signed, [id as u32; 2], details);
            end(&mut bytes, track, signed);
            count(&mut bytes, track, signed, wide);

            let number =
                DebugAnnotation { name_iid: 2, int_value: Some(signed), string_value_iid: None };
            let mut debug_annotations = vec![number; 4];
            debug_annotations[0] =
                DebugAnnotation { name_iid: 1, int_value: None, string_value_iid: Some(id) };
            let event = |r#type| TrackEvent { r#type, track_uuid: track, ..Default::default() };
            let (category_iids, name_iid) = (vec![id], Some(id));
            let events = [
                (TrackEvent { category_iids, name_iid, debug_annotations, ..event(1) }, 2),
                (event(2), 0),
                (TrackEvent { counter_value: Some(signed), ..event(4) }, 0),
            ];
            let packets = events.map(|(track_event, sequence_flags)| TracePacket {
                timestamp: signed as u64,
                trusted_packet_sequence_id: 1,
                track_event,
                sequence_flags,
            });
            assert_eq!(bytes, Trace { packet: packets.into() }.encode_to_vec(), "{wide}");
        }
    }
}
