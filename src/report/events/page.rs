//! The output of one batch of events, and what the text and JSON forms share: indentation, the
//! limits on expansion, and a memory of the pool entries already shown.

use super::java::Zone;
use crate::limits::read::{MAX_EXPANDED_BYTES, MAX_REFERENCE_DEPTH};
use crate::read::{Chunk, Object};
use foldhash::HashMap;
use std::ops::Range;

const MAX_REMEMBERED_BYTES: usize = 2 << 20;

/// An event expands past a limit.
pub(super) struct TooLarge;

pub(super) type Shown = Result<(), TooLarge>;

/// A pool entry: its type's index and its key.
type Identity = (usize, u64);

pub(super) struct Page {
    pub out: Vec<u8>,
    pub zone: Zone,
    pub stack_depth: usize,
    /// Whether each event goes on one line.
    pub compact: bool,
    pub indent: usize,
    event_start: usize,
    /// The structs that are being shown, outermost first.
    path: Vec<Option<Identity>>,
    cycles_cut: u64,
    /// By entry and indent, its place in `remembered`.
    places: HashMap<(Identity, usize), Range<usize>>,
    remembered: Vec<u8>,
}

impl Page {
    pub fn new(chunk: &Chunk, stack_depth: usize, compact: bool) -> Self {
        Self {
            out: Vec::new(),
            zone: Zone::of(chunk.metadata()),
            stack_depth,
            compact,
            indent: 0,
            event_start: 0,
            path: Vec::new(),
            cycles_cut: 0,
            places: HashMap::default(),
            remembered: Vec::new(),
        }
    }

    /// Shows one event, whole or not at all.
    pub fn event(&mut self, show: impl FnOnce(&mut Self) -> Shown) -> Shown {
        self.event_start = self.out.len();
        self.path.clear();
        show(self).inspect_err(|_| self.out.truncate(self.event_start))
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn push_integer(&mut self, integer: impl itoa::Integer) {
        self.push(itoa::Buffer::new().format(integer));
    }

    #[inline]
    pub fn new_line(&mut self) {
        if !self.compact {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 2 * self.indent, b' ');
        }
    }

    /// Call it before each value: pool entries can refer to each other so that they double at each step.
    #[inline]
    pub fn check_size(&self) -> Shown {
        let fits = self.out.len() - self.event_start <= MAX_EXPANDED_BYTES;
        if fits && self.indent <= MAX_REFERENCE_DEPTH { Ok(()) } else { Err(TooLarge) }
    }

    /// Shows a struct with `show`, or from memory. One that lies inside itself is shown as `cycle`.
    pub fn object(
        &mut self,
        object: &Object,
        cycle: &str,
        show: impl FnOnce(&mut Self) -> Shown,
    ) -> Shown {
        let identity = object.key().map(|key| (object.type_index(), key));
        let place = identity.map(|identity| (identity, self.indent));
        if let Some(range) = place.and_then(|place| self.places.get(&place)) {
            self.out.extend_from_slice(&self.remembered[range.clone()]);
            return Ok(());
        }
        if identity.is_some() && self.path.contains(&identity) {
            self.cycles_cut += 1;
            self.push(cycle);
            return Ok(());
        }

        let (start, cycles_cut) = (self.out.len(), self.cycles_cut);
        self.path.push(identity);
        show(self)?;
        self.path.pop();
        // Where a cycle is cut depends on where it was entered.
        if let Some(place) = place.filter(|_| self.cycles_cut == cycles_cut) {
            self.remember(place, start);
        }
        Ok(())
    }

    fn remember(&mut self, place: (Identity, usize), start: usize) {
        let shown = &self.out[start..];
        if shown.len() > MAX_REMEMBERED_BYTES / 64 {
            return;
        }
        if self.remembered.len() > MAX_REMEMBERED_BYTES {
            self.remembered.clear();
            self.places.clear();
        }
        self.places.insert(place, self.remembered.len()..self.remembered.len() + shown.len());
        self.remembered.extend_from_slice(shown);
    }
}

/// Whether `text` is printable ASCII that needs no escape, as nearly all text is.
#[inline]
pub(super) fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| {
        plain & matches!(byte, b' '..=b'~') & !matches!(byte, b'"' | b'\\')
    })
}
