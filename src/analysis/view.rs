//! The pauses that one thread felt: the world's and its own.

use super::distribution::Counter;
use super::{Distribution, Error};
use crate::limits::analysis::MAX_REVISITS;
use crate::schema::Scope;
use crate::text::nearest;
use crate::timeline::{Run, Span, Symbols, ThreadId};
use crate::window::Paused;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Which pauses count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Only these kinds; all if there are none.
    pub kinds: Vec<String>,
    /// Only the thread with this name or id; else the worst.
    pub thread: Option<String>,
}

/// The threads with a name or an id, or else all.
#[derive(Clone, Copy)]
pub(super) struct Picked<'a> {
    symbols: &'a Symbols,
    wanted: Option<&'a str>,
}

impl<'a> Picked<'a> {
    pub fn new(symbols: &'a Symbols, wanted: Option<&'a str>) -> Result<Self, Error> {
        let picked = Self { symbols, wanted };
        match wanted {
            Some(wanted) if !symbols.threads().any(|id| picked.has(id)) => {
                let names = symbols.threads().map(|id| symbols[id].name.as_str());
                let nearest = nearest(wanted, names).map(str::to_owned);
                Err(Error::UnknownThread { wanted: wanted.to_owned(), nearest })
            }
            _ => Ok(picked),
        }
    }

    #[inline]
    pub fn has(self, thread: ThreadId) -> bool {
        self.wanted.is_none_or(|wanted| self.symbols[thread].matches(wanted))
    }
}

/// The pauses that one thread of one run felt.
#[derive(Clone, Debug)]
pub(crate) struct View<'a> {
    /// The run.
    pub run: &'a Run,
    /// The thread; `None` where only the world's pauses count, so that all threads felt the same.
    pub thread: Option<ThreadId>,
    /// Places in `run.pauses`.
    world: Arc<Vec<u32>>,
    own: Vec<u32>,
}

impl<'a> View<'a> {
    /// A view for each selected thread that has pauses of its own, or else one for all threads.
    pub fn all(symbols: &Symbols, run: &'a Run, selection: &Selection) -> Result<Vec<Self>, Error> {
        let picked = Picked::new(symbols, selection.thread.as_deref())?;
        let kinds: Vec<_> = selection.kinds.iter().map(|name| symbols.kind_named(name)).collect();
        let mut world = Vec::new();
        let mut own: BTreeMap<ThreadId, Vec<u32>> = BTreeMap::new();
        for (span, index) in run.pauses.iter().zip(0..) {
            let label = &symbols[span.label];
            match label.scope {
                _ if !kinds.is_empty() && !kinds.contains(&Some(label.kind)) => {}
                Scope::World => world.push(index),
                Scope::Thread => own.entry(span.thread).or_default().push(index),
                _ => {}
            }
        }
        own.retain(|&thread, _| picked.has(thread));
        if own.len().saturating_sub(1) as u64 * world.len() as u64 > MAX_REVISITS {
            return Err(Error::TooEntangled);
        }
        let world = Arc::new(world);
        let view = |thread, own| Self { run, thread, world: world.clone(), own };
        if own.is_empty() {
            return Ok(vec![view(None, Vec::new())]);
        }
        Ok(own.into_iter().map(|(thread, own)| view(Some(thread), own)).collect())
    }

    /// Its pauses and bursts, in order.
    pub fn spans(&self) -> impl Iterator<Item = &'a Span> {
        let (mut world, mut own) = (self.world.as_slice(), self.own.as_slice());
        std::iter::from_fn(move || {
            let is_own =
                own.first().is_some_and(|own| world.first().is_none_or(|world| own < world));
            let index = if is_own { own.split_off_first() } else { world.split_off_first() };
            Some(&self.run.pauses[*index? as usize])
        })
    }

    /// Whether it has no pauses.
    pub fn is_empty(&self) -> bool {
        self.world.is_empty() && self.own.is_empty()
    }

    /// Their union.
    pub fn paused(&self) -> Paused {
        Paused::from_sorted(self.spans().map(|span| self.run.stretch(span)))
    }

    /// The pauses and bursts whose [`lengths`](Self::lengths) are counted.
    pub(crate) fn outermost(&self) -> impl Iterator<Item = Span> {
        let (mut spans, mut overlaps) = (self.spans(), Overlaps::default());
        std::iter::from_fn(move || {
            spans.find_map(|span| overlaps.add(span)).or_else(|| overlaps.0.take())
        })
    }

    /// The lengths of the outermost pauses.
    pub fn lengths(&self) -> Distribution {
        let mut outermost = Outermost::default();
        self.spans().for_each(|span| outermost.add(self.run, span));
        outermost.finish()
    }

    pub(super) fn thread_name(&self, symbols: &Symbols) -> Option<String> {
        self.thread.map(|thread| symbols[thread].name.clone())
    }
}

/// Finds pauses as they were felt: those that overlap are one, named after the first, and a burst
/// counts only if it is inside none.
#[derive(Clone, Debug, Default)]
struct Overlaps(Option<Span>);

impl Overlaps {
    /// Takes the next span, and returns any that is now whole. The last stays inside.
    #[inline]
    fn add(&mut self, span: &Span) -> Option<Span> {
        match &mut self.0 {
            Some(open) if span.is_burst() && span.end <= open.end => {}
            _ if span.is_burst() => return Some(*span),
            Some(open) if span.start < open.end => open.end = span.end.max(open.end),
            open => return open.replace(*span),
        }
        None
    }
}

/// Counts the outermost pauses. A burst is its steps.
#[derive(Clone, Debug, Default)]
pub(super) struct Outermost {
    lengths: Counter,
    overlaps: Overlaps,
}

impl Outermost {
    #[inline]
    pub fn add(&mut self, run: &Run, span: &Span) {
        if let Some(whole) = self.overlaps.add(span) {
            self.lengths.add_steps(run.steps(&whole));
        }
    }

    pub fn finish(mut self) -> Distribution {
        if let Some(last) = self.overlaps.0 {
            self.lengths.add(last.duration());
        }
        self.lengths.finish()
    }
}
