//! Finds the child of a node by its key, in a tree of calls.

use foldhash::HashMap;
use std::hash::Hash;

/// The links of a tree whose nodes are numbered in order of birth, from a root that is zero.
///
/// Nearly every call has one callee, which is born right after it. So a first child is kept beside
/// its parent, where it is in the cache, and only the others are hashed.
#[derive(Clone, Debug)]
pub(crate) struct Branches<K> {
    /// For each node, its first child, or zero.
    first: Vec<u32>,
    others: HashMap<(u32, K), u32>,
}

impl<K: Eq + Hash> Branches<K> {
    pub fn new() -> Self {
        Self { first: vec![0], others: HashMap::default() }
    }

    /// The child with this key, and whether it is new. `key_of` gives the key of an older node.
    #[inline]
    pub fn child(&mut self, parent: u32, key: K, key_of: impl Fn(usize) -> K) -> (u32, bool) {
        let next = self.first.len() as u32;
        let child = match &mut self.first[parent as usize] {
            first @ 0 => {
                *first = next;
                next
            }
            &mut first if key_of(first as usize) == key => first,
            _ => *self.others.entry((parent, key)).or_insert(next),
        };
        if child == next {
            self.first.push(0);
        }
        (child, child == next)
    }
}
