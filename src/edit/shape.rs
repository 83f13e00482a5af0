//! Finds, inside an encoded value, the numbers that a rewrite must change or follow.

use crate::limits::read::MAX_NESTING;
use crate::read::Chunk;
use crate::schema::metadata::{Field, Type};
use crate::wire::{string_tag, varint};
use foldhash::HashMap;

/// A varint that means something else in the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spot {
    /// An event's start, in ticks.
    Start,
    /// An event's duration, in ticks.
    Duration,
    /// Any other time in ticks.
    Stamp,
    /// Any other length of time in ticks.
    Span,
    /// The id of a type, by which a setting names its event.
    TypeId,
}

/// A varint that names a pool entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Key {
    /// The index of the pool's type.
    pub pool: u32,
    pub is_descriptor: bool,
}

/// How a value is stored.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Fixed(u8),
    Number,
    Spot(Spot),
    Key(Key),
    /// With the index of its type, whose pool may hold it.
    Text(u32),
    Struct(u32),
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub step: Step,
    pub is_array: bool,
}

/// The shape of each type of one metadata record, by its index there.
pub(super) struct Shapes {
    pub own: Vec<Step>,
    pub members: Vec<Box<[Member]>>,
    pub indexes: HashMap<u64, u32>,
    /// Whether the type holds only numbers that stay as they are, as a frame of a stack does.
    is_flat: Vec<bool>,
}

/// What a copy does at the spots.
pub(super) trait Spots {
    /// Takes note of a key, which stays as it is.
    fn key(&mut self, key: Key, value: u64);

    /// What any other number becomes.
    fn change(&mut self, spot: Spot, value: u64) -> u64;
}

impl Shapes {
    pub fn of(chunk: &Chunk) -> Self {
        let metadata = chunk.metadata();
        let types = || metadata.types.iter().zip(0..);
        let mut shapes = Self {
            own: types().map(|(ty, index)| own_step(chunk, ty, index)).collect(),
            members: Vec::new(),
            is_flat: Vec::new(),
            indexes: types().map(|(ty, index)| (ty.id, index)).collect(),
        };
        let members = |ty: &Type| {
            let member = |(place, field): (usize, &Field)| Member {
                step: shapes.step(ty, place, field),
                is_array: field.array,
            };
            ty.fields.iter().enumerate().map(member).collect()
        };
        shapes.members = metadata.types.iter().map(members).collect();
        let is_flat = |it: &Member| !it.is_array && matches!(it.step, Step::Number | Step::Key(_));
        shapes.is_flat = shapes.members.iter().map(|all| all.iter().all(is_flat)).collect();
        shapes
    }

    fn step(&self, owner: &Type, place: usize, field: &Field) -> Step {
        let target = self.indexes.get(&field.type_id).copied();
        let in_ticks = |unit| field.annotations.value(unit) == Some("TICKS");
        let spot = match target.map(|index| (index, self.own[index as usize])) {
            None if field.pooled => return Step::Number,
            None => return Step::Invalid,
            Some((pool, _)) if field.pooled => {
                return Step::Key(Key { pool, is_descriptor: field.name == "descriptor" });
            }
            Some((_, Step::Number)) => match (owner.is_event(), place, &*field.name) {
                (true, 0, _) => Spot::Start,
                (true, 1, "duration") => Spot::Duration,
                (true, _, "id") if is_setting(owner) => Spot::TypeId,
                _ if in_ticks("jdk.jfr.Timestamp") => Spot::Stamp,
                _ if in_ticks("jdk.jfr.Timespan") => Spot::Span,
                _ => return Step::Number,
            },
            Some((_, step)) => return step,
        };
        Step::Spot(spot)
    }

    /// Appends the value of a type that `bytes` start with, each spot replaced by what `spots`
    /// makes of it. Returns `None`, with part of it appended, if the bytes do not fit the type.
    #[inline]
    pub fn copy(
        &self,
        index: usize,
        bytes: &[u8],
        out: &mut Vec<u8>,
        spots: &mut impl Spots,
    ) -> Option<()> {
        let mut walk = Walk { shapes: self, rest: bytes, uncopied: bytes, out, spots };
        walk.value(self.own[index], 0)?;
        walk.catch_up(walk.rest);
        Some(())
    }
}

struct Walk<'a, S> {
    shapes: &'a Shapes,
    rest: &'a [u8],
    /// Bytes are copied only when a number changes and at the end, so most values take one copy.
    uncopied: &'a [u8],
    out: &'a mut Vec<u8>,
    spots: &'a mut S,
}

impl<S: Spots> Walk<'_, S> {
    /// Every value takes at least a byte, so a false count ends with the bytes.
    #[inline(always)]
    fn value(&mut self, step: Step, depth: usize) -> Option<()> {
        match step {
            Step::Number => self.number().map(drop),
            Step::Spot(spot) => self.spot(spot),
            Step::Key(key) => self.key(key),
            Step::Fixed(len) => self.skip(len.into()),
            Step::Text(pool) => self.text(pool),
            Step::Struct(index) if depth < MAX_NESTING => self.members(index, depth + 1),
            Step::Struct(_) | Step::Invalid => None,
        }
    }

    fn members(&mut self, index: u32, depth: usize) -> Option<()> {
        for member in &self.shapes.members[index as usize] {
            if member.is_array {
                self.array(member.step, depth)?;
            } else {
                self.value(member.step, depth)?;
            }
        }
        Some(())
    }

    fn array(&mut self, step: Step, depth: usize) -> Option<()> {
        let count = self.number()?;
        match step {
            Step::Struct(index) if depth < MAX_NESTING && self.shapes.is_flat[index as usize] => {
                let members = &self.shapes.members[index as usize];
                after_flat(members, count, self.rest, self.spots).map(|rest| self.rest = rest)
            }
            _ => (0..count).try_for_each(|_| self.value(step, depth)),
        }
    }

    #[inline(always)]
    fn key(&mut self, key: Key) -> Option<()> {
        self.number().map(|value| self.spots.key(key, value))
    }

    #[inline(always)]
    fn spot(&mut self, spot: Spot) -> Option<()> {
        let start = self.rest;
        let old = self.number()?;
        let new = self.spots.change(spot, old);
        if new != old {
            self.catch_up(start);
            varint::push(self.out, new);
            self.uncopied = self.rest;
        }
        Some(())
    }

    fn text(&mut self, pool: u32) -> Option<()> {
        match *self.rest.split_off_first()? {
            string_tag::NULL | string_tag::EMPTY => Some(()),
            string_tag::POOLED => self.key(Key { pool, is_descriptor: false }),
            string_tag::UTF8 | string_tag::LATIN1 => self.number().and_then(|len| self.skip(len)),
            string_tag::UTF16 => {
                let units = self.number()?;
                match self.rest.get(..usize::try_from(units).ok()?)?.is_ascii() {
                    true => self.skip(units),
                    false => (0..units).try_for_each(|_| self.number().map(drop)),
                }
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        varint::take(&mut self.rest)
    }

    #[inline(always)]
    fn skip(&mut self, len: u64) -> Option<()> {
        self.rest.split_off(..usize::try_from(len).ok()?).map(drop)
    }

    #[inline(always)]
    fn catch_up(&mut self, to: &[u8]) {
        let len = self.uncopied.len() - to.len();
        if len > 0 {
            self.out.extend_from_slice(&self.uncopied[..len]);
        }
    }
}

/// What follows `count` flat values. Frames are most of a profile's bytes, hence a loop of their own.
#[inline(never)]
fn after_flat<'a>(
    members: &[Member],
    count: u64,
    mut bytes: &'a [u8],
    spots: &mut impl Spots,
) -> Option<&'a [u8]> {
    for _ in 0..count {
        for member in members {
            let value = varint::take(&mut bytes)?;
            if let Step::Key(key) = member.step {
                spots.key(key, value);
            }
        }
    }
    Some(bytes)
}

fn own_step(chunk: &Chunk, ty: &Type, index: u32) -> Step {
    match ty.name.as_str() {
        // What the reader calls damage must not be copied, or the output would be damaged too.
        _ if !chunk.admits(index as usize) => Step::Invalid,
        _ if !ty.fields.is_empty() => Step::Struct(index),
        "boolean" | "byte" => Step::Fixed(1),
        "float" => Step::Fixed(4),
        "double" => Step::Fixed(8),
        "short" | "char" | "int" | "long" => Step::Number,
        "java.lang.String" => Step::Text(index),
        _ => Step::Invalid,
    }
}

fn is_setting(ty: &Type) -> bool {
    matches!(&*ty.name, "jdk.ActiveSetting" | "com.oracle.jdk.ActiveSetting")
}
