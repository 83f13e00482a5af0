//! From a pool's keys to where their values start.

use foldhash::HashMap;

/// Most producers count their keys up, and then a table does without hashing.
pub(super) struct Offsets {
    first: u64,
    /// The highest key less `first`.
    span: u64,
    /// By key less `first`. No value starts at offset 0, which marks a key that is not there.
    table: Box<[u32]>,
    /// In place of the table when the keys lie far apart.
    map: HashMap<u64, u32>,
    /// By key, the bytes that each use of a slow entry passes over. Real pools have none.
    pub slow: HashMap<u64, usize>,
}

impl Offsets {
    /// Of two entries with one key, the first counts.
    pub fn new(entries: &[(u64, u32)], slow: HashMap<u64, usize>) -> Self {
        let keys = entries.iter().map(|&(key, _)| key);
        let first = keys.clone().min().unwrap_or(0);
        let span = keys.max().unwrap_or(0) - first;
        let (mut table, mut map) = (Vec::new(), HashMap::default());
        if span > 8 * entries.len() as u64 + 256 {
            map.extend(entries.iter().rev().copied());
        } else {
            table.resize(span as usize + 1, 0);
            entries.iter().rev().for_each(|&(key, offset)| table[(key - first) as usize] = offset);
        }
        Self { first, span, table: table.into(), map, slow }
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<usize> {
        let index = key.wrapping_sub(self.first);
        let offset = match usize::try_from(index).ok().and_then(|index| self.table.get(index)) {
            Some(&offset) => offset,
            // The key 0 for "none" is the commonest of all.
            None if index > self.span => 0,
            None => self.hashed(key),
        };
        (offset != 0).then_some(offset as usize)
    }

    #[inline(never)]
    fn hashed(&self, key: u64) -> u32 {
        self.map.get(&key).map_or(0, |&offset| offset)
    }

    /// The keys, in the order of their values.
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        let in_table = self.table.iter().copied().zip(self.first..=u64::MAX);
        let in_map = self.map.iter().map(|(&key, &offset)| (offset, key));
        let mut entries: Vec<_> =
            in_table.filter(|&(offset, _)| offset != 0).chain(in_map).collect();
        entries.sort_unstable();
        entries.into_iter().map(|(_, key)| key)
    }
}
