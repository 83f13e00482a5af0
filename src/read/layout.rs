//! Metadata compiled for decoding: one small instruction for each field.
//!
//! Every value that a layout admits takes at least one byte and nests no deeper than
//! [`MAX_NESTING`], so a walk over values is linear in their bytes and needs no depth check.

use super::cursor;
use super::text::{self, Stored};
use crate::limits::read::{MAX_FIELDS, MAX_METADATA_BYTES, MAX_METADATA_RATIO, MAX_NESTING};
use crate::schema::metadata::{Annotations, Field, Metadata, Type, decode::decode};
use crate::wire::{Seal, string_tag};
use foldhash::HashMap;

/// How a value is stored and what it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Bool,
    Byte,
    UnsignedByte,
    Float,
    Double,
    Char,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    TickSpan,
    TickStamp,
    /// A timespan in another unit, or in an integer of another width.
    Span,
    /// The same for a timestamp.
    Stamp,
    String,
    Struct,
    /// A key into the pool of the slot's type.
    Key,
    Array,
    /// The type is undeclared, empty, too wide or nested too deep.
    Invalid,
}

impl Op {
    #[inline(always)]
    pub fn is_varint(self) -> bool {
        use Op::*;
        matches!(self, Char | Short | UnsignedShort | Int | UnsignedInt | Long | UnsignedLong)
            || matches!(self, TickSpan | TickStamp | Span | Stamp | Key)
    }
}

/// A field, compiled.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    /// What to do with the bytes at hand.
    pub op: Op,
    /// The same for an element, if `op` is [`Op::Array`].
    pub element: Op,
    /// The same for the value itself, once arrays and keys are out of the way.
    pub value: Op,
    /// For [`Op::Span`] and [`Op::Stamp`], the bits that the integer lacks of 64.
    pub narrow: u8,
    /// For those two, the nanoseconds in a unit, or 0 for ticks.
    pub scale: u32,
    /// The index of the value's type.
    pub target: u32,
    /// Whether no field follows, so that an array need not be passed over to get its length.
    pub last: bool,
}

impl Slot {
    const INVALID: Self = Self::plain(Op::Invalid, 0);

    const fn plain(op: Op, target: u32) -> Self {
        Self { op, element: op, value: op, narrow: 0, scale: 0, target, last: false }
    }

    pub fn with(self, op: Op) -> Self {
        Self { op, ..self }
    }
}

/// A type, compiled.
pub(super) struct Layout {
    /// Its place in [`Metadata::types`].
    pub index: u32,
    pub id: u64,
    /// A value of the type, as a pool holds it.
    pub own: Slot,
    pub slots: Box<[Slot]>,
    /// The number of fields if they are all varints, otherwise 0.
    pub varints: usize,
    pub is_event: bool,
    /// Whether a value stands for its only field.
    pub simple: bool,
    /// The positions of an event's start time, duration, thread and stack.
    pub start: usize,
    pub duration: Option<usize>,
    pub thread: Option<usize>,
    pub stack: Option<usize>,
}

/// The types of one metadata record. Chunks whose records are equal share them.
pub(super) struct Types {
    pub metadata: Metadata,
    pub layouts: Vec<Layout>,
    /// The record after its id: what this was compiled from.
    pub source: Box<[u8]>,
    pub string: Option<u32>,
    pub declares_seal: bool,
    /// Indexes by id: a table for the low ids that producers use, and a map for all.
    low_ids: Vec<u32>,
    ids: HashMap<u64, u32>,
}

const LOW_IDS: u64 = 1 << 14;

impl Types {
    pub fn compile(source: &[u8]) -> Result<Self, &'static str> {
        let mut rest = source;
        let bad_table = "its table of strings is broken";
        let count = cursor::count(&mut rest).ok_or(bad_table)?;
        if source.len().max(count.saturating_mul(size_of::<String>())) > MAX_METADATA_BYTES {
            return Err("it is past the limit on the size of metadata");
        }
        let strings = (0..count).map(|_| match text::take(&mut rest) {
            Some(Stored::Inline(text)) => Ok(text.to_str()),
            Some(Stored::Null) => Ok("".into()),
            _ => Err(bad_table),
        });
        let strings = strings.collect::<Result<Vec<_>, _>>()?;
        // In proportion to the record, so that many small records cannot each cost the maximum.
        let budget = MAX_METADATA_BYTES.min(source.len() * MAX_METADATA_RATIO);
        let metadata = decode(&strings, rest, budget)?;

        let types = &metadata.types;
        let ids: HashMap<u64, u32> = types.iter().map(|ty| ty.id).zip(0..).collect();
        let table = ids.keys().filter(|&&id| id < LOW_IDS).max().map_or(0, |id| id + 1);
        let mut low_ids = vec![u32::MAX; table as usize];
        ids.iter().filter(|(id, _)| **id < table).for_each(|(&id, &at)| low_ids[id as usize] = at);
        let ops = admitted(types, &ids);
        Ok(Self {
            layouts: types.iter().zip(0..).map(|(ty, at)| layout(ty, at, &ops, &ids)).collect(),
            source: source.into(),
            string: ops.iter().position(|&op| op == Op::String).map(|index| index as u32),
            declares_seal: metadata.type_named(Seal::TYPE_NAME).is_some(),
            metadata,
            low_ids,
            ids,
        })
    }

    #[inline(always)]
    pub fn by_id(&self, id: u64) -> Option<&Layout> {
        let low = usize::try_from(id).ok().and_then(|id| self.low_ids.get(id));
        self.layouts.get(*low.or_else(|| self.ids.get(&id))? as usize)
    }

    /// Passes over one value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn skip(&self, slot: Slot, bytes: &mut &[u8]) -> Option<()> {
        match slot.op {
            Op::Bool | Op::Byte | Op::UnsignedByte => cursor::fixed::<1>(bytes).map(drop),
            Op::Float => cursor::fixed::<4>(bytes).map(drop),
            Op::Double => cursor::fixed::<8>(bytes).map(drop),
            Op::String => text::take(bytes).map(drop),
            Op::Struct | Op::Array => self.after(slot, bytes).map(|rest| *bytes = rest),
            Op::Invalid => None,
            _ => cursor::number(bytes).map(drop),
        }
    }

    /// What follows the struct or array that `bytes` start with.
    #[inline(never)]
    pub fn after<'a>(&self, slot: Slot, mut bytes: &'a [u8]) -> Option<&'a [u8]> {
        let (slot, count) = match slot.op {
            Op::Array => (slot.with(slot.element), cursor::count(&mut bytes)?),
            _ => (slot, 1),
        };
        if slot.op != Op::Struct {
            return (0..count).try_fold(bytes, |bytes, _| self.after_fields(&[slot], bytes));
        }
        let layout = &self.layouts[slot.target as usize];
        if layout.varints > 0 {
            cursor::skip_numbers(&mut bytes, count.checked_mul(layout.varints)?)?;
            return Some(bytes);
        }
        (0..count).try_fold(bytes, |bytes, _| self.after_fields(&layout.slots, bytes))
    }

    /// How many bytes are passed over to get at each field of a value that is known to decode.
    pub fn cost(&self, slot: Slot, mut bytes: &[u8]) -> usize {
        let fields = match slot.op {
            Op::Struct => &self.layouts[slot.target as usize].slots,
            _ => std::slice::from_ref(&slot),
        };
        let cost = |field: &Slot| {
            let start = bytes;
            self.skip(*field, &mut bytes);
            match field.op {
                Op::String if start.starts_with(&[string_tag::UTF8]) => 0,
                Op::Array if field.last => 0,
                _ => start.len() - bytes.len(),
            }
        };
        fields.iter().map(cost).sum()
    }

    /// What follows these fields.
    #[inline(never)]
    pub fn after_fields<'a>(&self, slots: &[Slot], mut bytes: &'a [u8]) -> Option<&'a [u8]> {
        for &slot in slots {
            self.skip(slot, &mut bytes)?;
        }
        Some(bytes)
    }
}

/// The op of each type. A struct is admitted once all that it holds inline has been.
fn admitted(types: &[Type], ids: &HashMap<u64, u32>) -> Vec<Op> {
    let mut ops: Vec<Op> = types.iter().map(primitive).collect();
    for _ in 0..MAX_NESTING {
        let known = |field: &Field| {
            field.pooled || ids.get(&field.type_id).is_some_and(|&i| ops[i as usize] != Op::Invalid)
        };
        let ready: Vec<usize> = (0..types.len())
            .filter(|&index| ops[index] == Op::Invalid)
            .filter(|&index| (1..=MAX_FIELDS).contains(&types[index].fields.len()))
            .filter(|&index| types[index].fields.iter().all(known))
            .collect();
        if ready.is_empty() {
            break;
        }
        ready.into_iter().for_each(|index| ops[index] = Op::Struct);
    }
    ops
}

fn primitive(ty: &Type) -> Op {
    match ty.name.as_str() {
        _ if !ty.fields.is_empty() => Op::Invalid,
        "boolean" => Op::Bool,
        "byte" => Op::Byte,
        "short" => Op::Short,
        "char" => Op::Char,
        "int" => Op::Int,
        "long" => Op::Long,
        "float" => Op::Float,
        "double" => Op::Double,
        "java.lang.String" => Op::String,
        _ => Op::Invalid,
    }
}

fn layout(ty: &Type, index: u32, ops: &[Op], ids: &HashMap<u64, u32>) -> Layout {
    let fields = &ty.fields[..ty.fields.len().min(MAX_FIELDS)];
    let mut slots: Box<[Slot]> = fields.iter().map(|field| slot(field, ops, ids)).collect();
    if let Some(slot) = slots.last_mut() {
        slot.last = true;
    }
    let position = |name| fields.iter().position(|field| field.name == name);
    Layout {
        index,
        id: ty.id,
        own: Slot::plain(ops[index as usize], index),
        varints: if slots.iter().all(|slot| slot.op.is_varint()) { slots.len() } else { 0 },
        is_event: ty.is_event(),
        simple: ty.simple && slots.len() == 1,
        // The JDK puts these two first, but the writer in JDK Mission Control does not.
        start: position("startTime").unwrap_or(0),
        duration: position("duration").filter(|&at| at == 1 || slots[at].op == Op::TickSpan),
        thread: position("sampledThread").or_else(|| position("eventThread")),
        stack: position("stackTrace"),
        slots,
    }
}

fn slot(field: &Field, ops: &[Op], ids: &HashMap<u64, u32>) -> Slot {
    let mut slot = match ids.get(&field.type_id) {
        Some(&target) => with_unit(Slot::plain(ops[target as usize], target), &field.annotations),
        // The key can still be passed over. No pool has this index, so it reads as null.
        None if field.pooled => Slot::plain(Op::Invalid, u32::MAX),
        None => return Slot::INVALID,
    };
    slot.element = if field.pooled { Op::Key } else { slot.value };
    slot.with(if field.array { Op::Array } else { slot.element })
}

fn with_unit(slot: Slot, annotations: &Annotations) -> Slot {
    let unsigned = annotations.get("jdk.jfr.Unsigned").is_some();
    let (as_unsigned, narrow) = match slot.value {
        Op::Byte if unsigned => return Slot::plain(Op::UnsignedByte, slot.target),
        Op::Short => (Op::UnsignedShort, 48),
        Op::Int => (Op::UnsignedInt, 32),
        Op::Long => (Op::UnsignedLong, 0),
        _ => return slot,
    };
    let narrow = if unsigned { 0 } else { narrow };
    let (span, stamp) = ("jdk.jfr.Timespan", "jdk.jfr.Timestamp");
    let (op, scale) = match annotations.value(span).or_else(|| annotations.value(stamp)) {
        Some("TICKS") => match (annotations.get(span).is_some(), narrow) {
            (true, 0) => (Op::TickSpan, 0),
            (false, 0) => (Op::TickStamp, 0),
            (true, _) => (Op::Span, 0),
            (false, _) => (Op::Stamp, 0),
        },
        Some("NANOSECONDS") => (Op::Span, 1),
        Some("MICROSECONDS") => (Op::Span, 1_000),
        Some("MILLISECONDS") => (Op::Span, 1_000_000),
        Some("SECONDS") => (Op::Span, 1_000_000_000),
        Some("NANOSECONDS_SINCE_EPOCH") => (Op::Stamp, 1),
        Some("MILLISECONDS_SINCE_EPOCH") => (Op::Stamp, 1_000_000),
        _ if unsigned => (as_unsigned, 0),
        _ => return slot,
    };
    Slot { narrow, scale, ..Slot::plain(op, slot.target) }
}
