//! Moves a chunk's stacks into the timeline's tree of calls.
//!
//! Each level of that tree costs a cache miss, and every chunk repeats most stacks of the one
//! before. So a stack is first looked up whole, by a fingerprint.

use crate::timeline::{Call, FunctionId, StackId, Symbols};
use foldhash::HashMap;
use foldhash::quality::RandomState;
use std::hash::BuildHasher;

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
