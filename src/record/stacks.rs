//! Turns a VM's raw frames into stacks, once for each distinct stack.

use crate::write::Stack;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::{BuildHasher, Hash};

/// Remembers the [`Stack`] for each list of raw frames, such as function ids or return addresses.
///
/// Its memory is bounded: when it is full, it starts again. It knows a list by its randomly seeded
/// 64-bit hash, so a new stack is taken for a known one less than once in 10^14.
///
/// ```
/// use vmrec::record::StackCache;
/// use vmrec::write::{Class, Method, Stack, StackFrame};
///
/// let module = Class::new("game.lua");
/// let functions = [Method::new(&module, "update"), Method::new(&module, "draw")];
/// let mut cache = StackCache::default();
/// let stack = cache.get(&[(1, 40), (0, 12)], |frames| {
///     Stack::new(frames.iter().map(|&(function, line)| StackFrame::new(&functions[function], line)))
/// });
/// ```
#[derive(Debug)]
pub struct StackCache {
    stacks: HashTable<(u64, Stack)>,
    hasher: RandomState,
    frames: usize,
    max_frames: usize,
}

impl Default for StackCache {
    /// Holds a quarter of a million frames.
    fn default() -> Self {
        Self::with_max_frames(1 << 18)
    }
}

impl StackCache {
    /// Holds this many frames, over all its stacks.
    pub fn with_max_frames(max_frames: usize) -> Self {
        Self { stacks: HashTable::new(), hasher: RandomState::default(), frames: 0, max_frames }
    }

    /// Forgets every stack. Call it when a raw frame may have come to mean something else.
    #[cold]
    pub fn clear(&mut self) {
        *self = Self::with_max_frames(self.max_frames);
    }

    /// The stack for these frames, from `build` if they are new.
    #[inline]
    pub fn get<F: Hash>(&mut self, frames: &[F], build: impl FnOnce(&[F]) -> Stack) -> &Stack {
        if self.frames > self.max_frames {
            self.clear();
        }
        let hash = self.hasher.hash_one(frames);
        match self.stacks.find_entry(hash, |(known, _)| *known == hash) {
            Ok(found) => &found.into_mut().1,
            Err(absent) => {
                std::hint::cold_path();
                // A stack costs about as much as eight frames, however few it has.
                self.frames += frames.len() + 8;
                &absent.into_table().insert_unique(hash, (hash, build(frames)), |(known, _)| *known).into_mut().1
            }
        }
    }
}
