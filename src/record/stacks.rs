//! Turns a VM's raw frames into stacks, once for each distinct stack.

use crate::write::Stack;
use foldhash::HashMap;
use std::hash::Hash;

/// Remembers the [`Stack`] for each list of raw frames, such as function ids or return addresses.
///
/// Its memory is bounded: when it is full, it starts again.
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
pub struct StackCache<F> {
    indexes: HashMap<Box<[F]>, usize>,
    stacks: Vec<Stack>,
    frames: usize,
    max_frames: usize,
}

impl<F> Default for StackCache<F> {
    /// Holds a quarter of a million frames.
    fn default() -> Self {
        Self::with_max_frames(1 << 18)
    }
}

impl<F> StackCache<F> {
    /// Holds this many frames, over all its stacks.
    pub fn with_max_frames(max_frames: usize) -> Self {
        Self { indexes: HashMap::default(), stacks: Vec::new(), frames: 0, max_frames }
    }

    /// Forgets every stack. Call it when a raw frame may have come to mean something else.
    pub fn clear(&mut self) {
        *self = Self::with_max_frames(self.max_frames);
    }
}

impl<F: Hash + Eq + Clone> StackCache<F> {
    /// The stack for these frames, from `build` if they are new.
    #[inline]
    pub fn get(&mut self, frames: &[F], build: impl FnOnce(&[F]) -> Stack) -> &Stack {
        let index = match self.indexes.get(frames) {
            Some(&index) => index,
            None => self.insert(frames, build(frames)),
        };
        &self.stacks[index]
    }

    #[cold]
    fn insert(&mut self, frames: &[F], stack: Stack) -> usize {
        // A stack costs about as much as eight frames, however few it has.
        let cost = frames.len() + 8;
        if self.frames + cost > self.max_frames {
            self.clear();
        }
        self.frames += cost;
        self.indexes.insert(frames.into(), self.stacks.len());
        self.stacks.push(stack);
        self.stacks.len() - 1
    }
}
