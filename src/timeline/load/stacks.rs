//! Moves a chunk's stacks into the timeline's tree of calls.
//!
//! Each level of that tree costs a cache miss, and every chunk repeats most stacks of the one
//! before. So a stack is first looked up whole, by a fingerprint.

use crate::read::{Chunk, Stack};
use crate::schema::metadata::Field;
use crate::timeline::{Call, FunctionId, StackId, Symbols};
use crate::wire::varint;
use foldhash::HashMap;
use foldhash::quality::RandomState;
use std::hash::BuildHasher;

/// The usual encoding of a stack: a flag, then frames that each start with a method and a line and
/// are all varints. A profile has tens of millions of frames, and this reads them in a third the time.
#[derive(Clone, Copy)]
pub(super) struct FrameLayout {
    stack_type: u64,
    other_fields: usize,
}

impl FrameLayout {
    pub fn of(chunk: &Chunk) -> Option<Self> {
        let stack = chunk.metadata().type_named("jdk.types.StackTrace")?;
        let [flag, frames] = &stack.fields[..] else { return None };
        let [method, line, others @ ..] = &chunk.type_by_id(frames.type_id)?.fields[..] else {
            return None;
        };
        let is = |field: &Field, ty| {
            !field.array
                && !field.pooled
                && chunk.type_by_id(field.type_id).is_some_and(|it| it.name == ty)
        };
        let is_key = |field: &Field| field.pooled && !field.array;
        let is_usual = is(flag, "boolean")
            && (frames.name == "frames" && frames.array && !frames.pooled)
            && (method.name == "method" && is_key(method))
            && (line.name == "lineNumber" && is(line, "int"))
            && others.iter().all(|field| is_key(field) || is(field, "int"));
        is_usual.then_some(Self { stack_type: stack.id, other_fields: others.len() })
    }

    /// Fills `keys` with each frame's method key and line, whatever the layout.
    pub fn read(layout: Option<Self>, stack: Stack, keys: &mut Vec<(u64, u32)>) {
        keys.clear();
        match layout.filter(|layout| layout.stack_type == stack.ty().id) {
            Some(layout) => layout.read_usual(stack.bytes(), keys).unwrap_or_default(),
            None => keys.extend(
                stack.frames().map(|it| (it.method_key().unwrap_or(0), it.line().unwrap_or(0))),
            ),
        }
    }

    fn read_usual(self, stack: &[u8], keys: &mut Vec<(u64, u32)>) -> Option<()> {
        let mut bytes = stack.get(1..)?;
        for _ in 0..varint::take(&mut bytes)? {
            let (method, line) = (varint::take(&mut bytes)?, varint::take(&mut bytes)? as i32);
            keys.push((method, line.max(0) as u32));
            for _ in 0..self.other_fields {
                varint::take(&mut bytes)?;
            }
        }
        Some(())
    }
}

/// One chunk's stacks, end to end. The ids that it gives out are places in it, from 1.
#[derive(Default)]
pub(super) struct StackList {
    /// Functions and lines, innermost first.
    frames: Vec<(FunctionId, u32)>,
    ends: Vec<usize>,
}

impl StackList {
    #[inline]
    pub fn push_frame(&mut self, function: FunctionId, line: u32) {
        self.frames.push((function, line));
    }

    pub fn end_stack(&mut self) -> StackId {
        self.ends.push(self.frames.len());
        StackId(self.ends.len() as u32)
    }
}

#[derive(Default)]
pub(super) struct KnownStacks {
    /// Two hashes with random seeds, so that neither chance nor a file can make stacks collide.
    hashers: [RandomState; 2],
    ids: HashMap<[u64; 2], StackId>,
}

impl KnownStacks {
    /// The timeline's id for each of the list's. `functions` does the same for functions.
    pub fn merge(
        &mut self,
        list: &StackList,
        functions: &[FunctionId],
        symbols: &mut Symbols,
    ) -> Vec<StackId> {
        let starts = || std::iter::once(0).chain(list.ends.iter().copied());
        let stacks = || starts().zip(&list.ends).map(|(start, &end)| &list.frames[start..end]);
        let mut packed = Vec::new();
        let fingerprint = |frames: &[(FunctionId, u32)]| {
            let pack = |&(id, line): &(FunctionId, u32)| {
                u64::from(functions[id.index()].0) << 32 | u64::from(line)
            };
            packed.clear();
            packed.extend(frames.iter().map(pack));
            self.hashers.each_ref().map(|hasher| hasher.hash_one(&packed))
        };
        // Apart from the lookups, so that their cache misses overlap.
        let fingerprints: Vec<_> = stacks().map(fingerprint).collect();
        let id = |(frames, fingerprint): (&[(FunctionId, u32)], _)| {
            *self.ids.entry(fingerprint).or_insert_with(|| {
                frames.iter().rfold(StackId::EMPTY, |caller, &(function, line)| {
                    symbols.stack(Call { caller, function: functions[function.index()], line })
                })
            })
        };
        std::iter::once(StackId::EMPTY).chain(stacks().zip(fingerprints).map(id)).collect()
    }
}
