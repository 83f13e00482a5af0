//! vmrec's rows, through its public API.

use super::Totals;
use foldhash::HashMap;
use vmrec::read::{Chunk, Error, Object, Value};

/// Decodes every field of every event, strings to `str`, and the fields of each pool entry that
/// an event refers to. The peers decode an entry once for a chunk, and so does this unless `afresh`.
pub fn decode(path: &str, threads: usize, afresh: bool) -> Totals {
    let (mut events, mut checksum) = (0, 0u64);
    let map = |chunk| if afresh { decode_afresh(&chunk) } else { decode_once(&chunk) };
    vmrec::input::open(path)?.with_threads(threads).map_chunks(map, |(count, sum)| {
        events += count;
        checksum = checksum.wrapping_add(sum);
        Ok::<(), Error>(())
    })?;
    Ok((events, checksum))
}

fn decode_once(chunk: &Chunk) -> (u64, u64) {
    let (mut entries, mut last) = (HashMap::default(), None);
    sum_events(chunk, |object| {
        let Some(entry) = object.key().map(|key| (object.type_index(), key)) else {
            return sum_fields(object);
        };
        match last {
            Some((it, sum)) if it == entry => sum,
            _ => {
                last.insert((entry, *entries.entry(entry).or_insert_with(|| sum_fields(object)))).1
            }
        }
    })
}

fn decode_afresh(chunk: &Chunk) -> (u64, u64) {
    sum_events(chunk, sum_fields)
}

fn sum_events(chunk: &Chunk, mut of_struct: impl FnMut(Object) -> u64) -> (u64, u64) {
    let (mut events, mut sum, mut scratch) = (0, 0u64, String::new());
    for event in chunk.events() {
        events += 1;
        for (_, value) in event.fields() {
            sum = sum.wrapping_add(match value {
                Value::Object(object) => of_struct(object),
                Value::String(text) => text.to_str_in(&mut scratch).len() as u64,
                value => number(value),
            });
        }
    }
    (events, sum)
}

#[inline(never)]
fn sum_fields(object: Object) -> u64 {
    object.fields().fold(0, |sum, (_, value)| sum.wrapping_add(number(value)))
}

#[inline(always)]
fn number(value: Value) -> u64 {
    match value {
        Value::Null => 0,
        Value::Bool(value) => value.into(),
        Value::Int(value) | Value::Duration(value) | Value::Timestamp(value) => value as u64,
        Value::Unsigned(value) => value,
        Value::Float(value) => value.to_bits().into(),
        Value::Double(value) => value.to_bits(),
        Value::Char(value) => value.into(),
        Value::String(text) => text.to_str().len() as u64,
        Value::Array(array) => array.len() as u64,
        Value::Object(_) => 1,
    }
}
