//! Splits a stretch of one thread's time into exclusive shares: the innermost span wins.

use super::Error;
use crate::limits::analysis::MAX_REVISITS;
use crate::schema::Scope;
use crate::timeline::{HostCall, KindId, LabelId, Run, Span, StackId, Symbols, ThreadId};
use crate::window::scale;
use std::ops::Range;

/// Time that belongs to one span and to no other.
#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    /// The kind of the pause or host call.
    pub kind: KindId,
    /// The label that names the time: the span's, or that of a phase of it.
    pub name: LabelId,
    pub stack: StackId,
    pub nanos: i64,
    /// How much of it the thread may have spent off the CPU.
    pub waiting: i64,
    pub is_pause: bool,
}

/// Counts what is looked at again and again, and stops at the limit.
#[derive(Debug, Default)]
pub(super) struct Revisits(u64);

impl Revisits {
    /// Counts work beyond the first few items, which anything may cost.
    pub fn spend(&mut self, items: usize) -> Result<(), Error> {
        self.0 += items.saturating_sub(16) as u64;
        if self.0 > MAX_REVISITS { Err(Error::TooEntangled) } else { Ok(()) }
    }

    /// Counts items that each become a named part of a result, which costs far more than a look.
    pub fn spend_on_output(&mut self, items: usize) -> Result<(), Error> {
        self.spend(items.saturating_sub(16) * 32)
    }
}

/// Spans in order of their starts, asked about ranges in order of theirs.
#[derive(Debug)]
struct Lane<'a, T> {
    spans: Vec<&'a T>,
    longest: i64,
    /// The first that does not start before the latest range.
    next: usize,
    /// Those before it that had not ended when that range began.
    open: Vec<&'a T>,
}

impl<T> Default for Lane<'_, T> {
    fn default() -> Self {
        Self { spans: Vec::new(), longest: 0, next: 0, open: Vec::new() }
    }
}

impl<'a, T: AsRef<Span>> Lane<'a, T> {
    /// How many spans are passed over at a time, on the way to a distant range.
    const STRIDE: usize = 8;

    fn of(spans: impl Iterator<Item = &'a T>) -> Self {
        let mut lane = Self::default();
        spans.for_each(|item| lane.push(item));
        lane
    }

    #[inline]
    fn push(&mut self, item: &'a T) {
        self.longest = self.longest.max(item.as_ref().duration());
        self.spans.push(item);
    }

    fn rewind(&mut self) {
        self.next = 0;
        self.open.clear();
    }

    #[inline]
    fn overlapping(&mut self, range: &Range<i64>) -> impl Iterator<Item = &'a T> {
        let is_open = |item: &&T| item.as_ref().end > range.start;
        self.open.retain(is_open);
        let is_long_past =
            |item: &&T| item.as_ref().start.saturating_add(self.longest) < range.start;
        while self.spans.get(self.next + Self::STRIDE).is_some_and(is_long_past) {
            self.next += Self::STRIDE;
        }
        while let Some(item) =
            self.spans.get(self.next).filter(|it| it.as_ref().start < range.start)
        {
            self.open.extend(Some(*item).filter(is_open));
            self.next += 1;
        }
        let later = self.spans[self.next..].iter().take_while(|it| it.as_ref().start < range.end);
        self.open.iter().chain(later).copied()
    }
}

/// Which spans win over which, however they nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layer {
    Host,
    Pause,
    Phase,
}

/// A span, cut to the range that is being split.
#[derive(Clone, Copy, Debug)]
struct Piece<'a> {
    start: i64,
    end: i64,
    layer: Layer,
    span: &'a Span,
    /// The CPU time of a host call, or zero if it does not say.
    cpu: i64,
}

/// Splits ranges that come in order of their starts.
#[derive(Debug)]
pub(super) struct Splitter<'a> {
    symbols: &'a Symbols,
    run: &'a Run,
    /// Pauses that every thread waits for.
    shared: Lane<'a, Span>,
    phases: Lane<'a, Span>,
    /// For each thread, its own pauses and its host calls.
    own: foldhash::HashMap<ThreadId, (Lane<'a, Span>, Lane<'a, HostCall>)>,
    pieces: Vec<Piece<'a>>,
    /// For each layer, the pieces that have begun, innermost last.
    begun: [Vec<Piece<'a>>; 3],
    pub revisits: Revisits,
}

impl<'a> Splitter<'a> {
    /// Splits among these pauses, whatever the thread.
    pub fn of_pauses(
        symbols: &'a Symbols,
        run: &'a Run,
        pauses: impl Iterator<Item = &'a Span>,
    ) -> Self {
        Self {
            symbols,
            run,
            shared: Lane::of(pauses),
            phases: Lane::of(run.phases.iter()),
            own: Default::default(),
            pieces: Vec::new(),
            begun: Default::default(),
            revisits: Revisits::default(),
        }
    }

    /// Splits among pauses and host calls. A world pause belongs to every thread if `share_world`,
    /// and else only to the one that did the work.
    pub fn of_threads(symbols: &'a Symbols, run: &'a Run, share_world: bool) -> Self {
        let mut splitter = Self::of_pauses(symbols, run, std::iter::empty());
        for span in &run.pauses {
            let lane = match symbols[span.label].scope {
                Scope::World if share_world => &mut splitter.shared,
                _ => &mut splitter.own.entry(span.thread).or_default().0,
            };
            lane.push(span);
        }
        for call in &run.host_calls {
            splitter.own.entry(call.span.thread).or_default().1.push(call);
        }
        splitter
    }

    /// Makes it as good as new, for ranges that start from the beginning again.
    pub fn rewind(&mut self) {
        self.shared.rewind();
        self.phases.rewind();
        for (pauses, calls) in self.own.values_mut() {
            pauses.rewind();
            calls.rewind();
        }
        self.revisits = Revisits::default();
    }

    /// The threads that have spans of their own.
    pub fn threads(&self) -> impl Iterator<Item = ThreadId> {
        self.own.keys().copied()
    }

    /// Hands each share of `range` to `take`. What no span covers is left out.
    pub fn split(
        &mut self,
        thread: ThreadId,
        range: Range<i64>,
        mut take: impl FnMut(Share),
    ) -> Result<(), Error> {
        self.gather(thread, &range);
        if self.pieces.is_empty() {
            return Ok(());
        }
        self.revisits.spend(self.pieces.len())?;
        self.begun.iter_mut().for_each(Vec::clear);
        let mut now = range.start;
        for index in 0..=self.pieces.len() {
            let next = self.pieces.get(index).copied();
            let until = next.map_or(range.end, |piece| piece.start);
            while now < until {
                let innermost = self.begun.each_mut().map(|begun| {
                    while begun.pop_if(|piece| piece.end <= now).is_some() {}
                    begun.last().copied()
                });
                let end = innermost.iter().flatten().map(|piece| piece.end).fold(until, i64::min);
                if let Some(share) = self.share(thread, innermost, end - now) {
                    take(share);
                }
                now = end;
            }
            if let Some(piece) = next {
                self.begun[piece.layer as usize].push(piece);
            }
        }
        Ok(())
    }

    /// Finds the spans in `range`, outermost first, with each burst packed into one solid piece.
    fn gather(&mut self, thread: ThreadId, range: &Range<i64>) {
        let pieces = &mut self.pieces;
        pieces.clear();
        let mut add = |lane: &mut Lane<'a, Span>, layer| {
            let mut packed_until = range.start;
            for span in lane.overlapping(range) {
                let (mut start, mut end) = (span.start.max(range.start), span.end.min(range.end));
                if span.is_burst() {
                    let burst = self.run.stretch(span);
                    let paused = burst.paused_before(end) - burst.paused_before(start);
                    start = start.max(packed_until);
                    end = start.saturating_add(paused).min(range.end);
                    packed_until = end;
                }
                pieces.push(Piece { start, end, layer, span, cpu: 0 });
            }
        };
        add(&mut self.shared, Layer::Pause);
        add(&mut self.phases, Layer::Phase);
        if let Some((pauses, calls)) = self.own.get_mut(&thread) {
            add(pauses, Layer::Pause);
            pieces.extend(calls.overlapping(range).map(|HostCall { span, cpu }| Piece {
                start: span.start.max(range.start),
                end: span.end.min(range.end),
                layer: Layer::Host,
                span,
                cpu: cpu.unwrap_or(0).clamp(0, span.duration()),
            }));
        }
        // Of two spans with the same ends, a collection is taken to be inside the other.
        let is_gc = |span: &Span| self.symbols[span.label].kind == KindId::GC;
        pieces.sort_by_key(|piece| (piece.start, piece.span.order(), is_gc(piece.span)));
    }

    fn share(&self, thread: ThreadId, innermost: [Option<Piece>; 3], nanos: i64) -> Option<Share> {
        let [host, pause, phase] = innermost;
        let Piece { span, cpu, layer, .. } = pause.or(host)?;
        let kind = self.symbols[span.label].kind;
        let is_pause = layer == Layer::Pause;
        let is_own_work = span.thread == thread && [KindId::GC, KindId::COMPILE].contains(&kind);
        let waiting = match layer {
            Layer::Host => nanos - scale(nanos, cpu, span.duration()),
            _ if is_own_work => 0,
            _ => nanos,
        };
        let phase = phase
            .map(|piece| piece.span)
            .filter(|phase| is_pause && phase.thread == span.thread && phase.start >= span.start);
        Some(Share {
            kind,
            name: phase.unwrap_or(span).label,
            stack: span.stack,
            nanos,
            waiting,
            is_pause,
        })
    }
}
