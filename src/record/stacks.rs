//! Turns a VM's raw frames into stacks, once for each distinct stack.

use crate::write::Stack;
use foldhash::fast::RandomState;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;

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
pub struct StackCache<F> {
    /// Open addressing, at most an eighth full. A hit is then one load after the hash, where a
    /// `HashMap` takes three in a row.
    slots: Vec<Option<(u64, Stack)>>,
    hasher: RandomState,
    stacks: usize,
    frames: usize,
    max_frames: usize,
    frame: PhantomData<fn(F)>,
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
        let (slots, hasher) = (vec![None; 16], RandomState::default());
        Self { slots, hasher, stacks: 0, frames: 0, max_frames, frame: PhantomData }
    }

    /// Forgets every stack. Call it when a raw frame may have come to mean something else.
    pub fn clear(&mut self) {
        self.slots.fill(None);
        (self.stacks, self.frames) = (0, 0);
    }

    /// The stack for these frames, from `build` if they are new.
    #[inline(always)]
    pub fn get(&mut self, frames: &[F], build: impl FnOnce(&[F]) -> Stack) -> &Stack
    where
        F: Hash,
    {
        let hash = self.hasher.hash_one(frames);
        let mut index = self.slot_for(hash);
        if self.slots[index].is_none() {
            index = self.add(hash, frames, build);
        }
        &self.slots[index].as_ref().expect("the slot was filled").1
    }

    #[cold]
    #[inline(never)]
    fn add(&mut self, hash: u64, frames: &[F], build: impl FnOnce(&[F]) -> Stack) -> usize {
        self.make_room(frames.len());
        let index = self.slot_for(hash);
        self.slots[index] = Some((hash, build(frames)));
        index
    }

    /// The slot that has this hash, or else the empty one where it belongs.
    #[inline(always)]
    fn slot_for(&self, hash: u64) -> usize {
        let mask = self.slots.len() - 1;
        let mut index = hash as usize & mask;
        while self.slots[index].as_ref().is_some_and(|(known, _)| *known != hash) {
            index = (index + 1) & mask;
        }
        index
    }

    fn make_room(&mut self, frames: usize) {
        // A stack costs about as much as eight frames, however few it has.
        let cost = frames + 8;
        if self.frames + cost > self.max_frames {
            self.clear();
        }
        (self.stacks, self.frames) = (self.stacks + 1, self.frames + cost);
        if self.stacks * 8 > self.slots.len() {
            let larger = vec![None; self.slots.len() * 2];
            for (hash, stack) in std::mem::replace(&mut self.slots, larger).into_iter().flatten() {
                let index = self.slot_for(hash);
                self.slots[index] = Some((hash, stack));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_each_stack_once_until_it_is_full() {
        let mut cache = StackCache::with_max_frames(1000 * 9);
        let mut key = |frame: u32| cache.get(&[frame], |_| Stack::new([])).0.key();
        let first: Vec<_> = (0..1000).map(&mut key).collect();
        assert!(first.is_sorted_by(|a, b| a < b));
        assert_eq!((0..1000).map(&mut key).collect::<Vec<_>>(), first);
        key(1000);
        assert_ne!(key(0), first[0]);
    }
}
