//! Changes a recording in ways that get past its sizes and checksums.
//!
//! The result is always a plain file, so any finding can be given to `vmrec` as it is.

use super::dice::{Dice, noise};
use super::records::{Parts, Record, fix_checksums, put_together, take_apart};
use vmrec::read::Reader;
use vmrec::schema::metadata::Metadata;
use vmrec::wire::{CHECKPOINT_RECORD, METADATA_RECORD, Seal};

/// libFuzzer's own mutation: a buffer, how much of it is in use, and how much may be.
pub type Havoc = fn(&mut [u8], usize, usize) -> usize;

/// Changes the first `size` bytes of `data`, and returns their new number.
pub fn recording(data: &mut [u8], size: usize, max: usize, seed: u32, havoc: Havoc) -> usize {
    let noise = noise(seed.into(), 64);
    let dice = &mut Dice(&noise);
    let mut chunks = take_apart(&data[..size]);
    chunks.retain(|chunk| !chunk.records.is_empty());
    if chunks.is_empty() || dice.below(8) == 0 {
        // Half of these keep a wrong checksum, which leads into salvage.
        let size = havoc(data, size, max);
        if dice.flip() {
            fix_checksums(&mut data[..size]);
        }
        return size;
    }
    let which = dice.below(chunks.len());
    match dice.below(32) {
        0 => chunks.push(chunks[which].clone()),
        1 if chunks.len() > 1 => drop(chunks.remove(which)),
        2 => unseal(&mut chunks[which]),
        3..=5 => change_clock(&mut chunks[which], dice),
        6..=11 => change_types(&mut chunks[which], |types| retype(types, dice)),
        _ => change_record(&mut chunks[which].records, dice, havoc),
    }
    let bytes = put_together(&chunks);
    let size = bytes.len().min(max);
    data[..size].copy_from_slice(&bytes[..size]);
    size
}

/// Leaves a chunk as the JDK's tools do: no seals, and the metadata last.
pub fn unseal(chunk: &mut Parts) {
    chunk.records.retain(|record| record.seal().is_none());
    chunk.records.sort_by_key(|record| record.type_id == METADATA_RECORD);
}

fn change_clock(Parts { header, .. }: &mut Parts, dice: &mut Dice) {
    let number = dice.number();
    match dice.below(6) {
        0 => header.start_unix_ns = number as i64,
        1 => header.duration_ns = number as i64,
        2 => header.start_ticks = number as i64,
        3 => header.ticks_per_second = number as i64,
        4 => header.state = number as u8,
        _ => header.flags = number as u8,
    }
}

fn change_record(records: &mut Vec<Record>, dice: &mut Dice, havoc: Havoc) {
    let mut index = dice.below(records.len());
    // Pools are one record among many events, and hold most of what can go wrong.
    if dice.below(4) == 0 {
        let is_pools = |it: &Record| it.type_id == CHECKPOINT_RECORD && it.seal().is_none();
        index = records[..=index].iter().rposition(is_pools).unwrap_or(index);
    }
    let other = dice.below(records.len());
    let (other_type, record) = (records[other].type_id, &mut records[index]);
    match (dice.below(16), record.seal()) {
        (0, _) => drop(records.remove(index)),
        (1 | 2, _) => records.insert(other, records[index].clone()),
        (3, _) => record.type_id = other_type,
        (4..=7, Some(seal)) => record.set_seal(Seal { flush: dice.number(), ..seal }),
        (4..=9, _) => record.set_number(dice.below(record.body.len() + 1), dice.number()),
        (10 | 11, _) => record.set_number(record.after_numbers(dice.below(8)), dice.number()),
        _ => {
            let (size, max) = (record.body.len(), record.body.len() + 64);
            record.body.resize(max, 0);
            let size = havoc(&mut record.body, size, max);
            record.body.truncate(size);
        }
    }
}

/// Changes the newest metadata of a chunk that can be read.
pub fn change_types(chunk: &mut Parts, change: impl FnOnce(&mut Metadata)) {
    let Some(Ok(read)) = Reader::from_bytes(put_together(std::slice::from_ref(chunk))).next()
    else {
        return;
    };
    let mut metadata = read.metadata().clone();
    change(&mut metadata);
    if let Some(record) = chunk.records.iter_mut().rfind(|it| it.type_id == METADATA_RECORD) {
        record.body.truncate(record.after_numbers(3));
        record.body.extend(metadata.encode());
    }
}

/// Gives a type or a field some property of another, which keeps names and annotations meaningful.
fn retype(Metadata { types, .. }: &mut Metadata, dice: &mut Dice) {
    let with_fields: Vec<_> = (0..types.len()).filter(|&it| !types[it].fields.is_empty()).collect();
    if with_fields.is_empty() {
        return;
    }
    let other = dice.pick(types).clone();
    let lender = *dice.pick(&with_fields);
    let lent = dice.pick(&types[lender].fields).clone();
    let ty = &mut types[*dice.pick(&with_fields)];
    let index = dice.below(ty.fields.len());
    let field = &mut ty.fields[index];
    match dice.below(14) {
        0 | 1 => field.type_id = other.id,
        2 => field.pooled ^= true,
        3 => field.array ^= true,
        4 => field.name = lent.name,
        5 => field.annotations = lent.annotations,
        6 => *field = lent,
        7 => ty.fields.insert(index, lent),
        8 => drop(ty.fields.remove(index)),
        9 => ty.simple ^= true,
        10 => ty.name = other.name,
        11 => ty.annotations = other.annotations,
        12 => ty.super_type = other.super_type,
        _ => ty.id = if dice.flip() { other.id } else { dice.number() },
    }
}
