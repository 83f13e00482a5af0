//! Picks the samples and pauses that a tree is made of.

use super::{During, Source, TreeOptions, Unit};
use crate::analysis::mmu::obstacle;
use crate::analysis::split::Splitter;
use crate::analysis::view::Picked;
use crate::analysis::{Error, Selection, Sliding, View};
use crate::schema::Scope;
use crate::timeline::{LabelId, Run, Sample, StackId, Symbols, ThreadId, Timeline};
use crate::window::Paused;
use foldhash::HashMap;
use std::ops::Range;

/// An amount at the end of a stack, or in a pause or host call beneath it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Weight {
    pub thread: ThreadId,
    pub stack: StackId,
    pub leaf: Option<LabelId>,
    pub amount: i64,
}

pub(crate) fn collect(
    timeline: &Timeline,
    options: &TreeOptions,
) -> Result<(Unit, Vec<Weight>), Error> {
    let symbols = &timeline.symbols;
    let picked = Picked::new(symbols, options.thread.as_deref())?;
    let unit = unit(timeline, options.source)?;
    if options.during == Some(During::Missed)
        && timeline.runs.iter().all(|run| run.frames.is_empty())
    {
        return Err(Error::NoData(
            "the recording has no frames; name an event with --frame, or try --during hitches"
                .into(),
        ));
    }
    let mut weights = Vec::new();
    for run in &timeline.runs {
        let times = options.during.map(|during| Times::new(symbols, run, during)).transpose()?;
        let samples = if unit == Unit::Bytes { &run.allocations } else { &run.samples };
        for sample in samples.iter().filter(|sample| picked.has(sample.thread)) {
            let &Sample { time, weight, thread, stack } = sample;
            let since = times.as_ref().map_or(Some(i64::MAX), |times| times.entered(thread, time));
            let Some(since) = since else { continue };
            let amount =
                if unit == Unit::Ns { run.sample_nanos(sample).min(since) } else { weight };
            weights.push(Weight { thread, stack, leaf: None, amount });
        }
        if unit == Unit::Ns {
            add_leaves(symbols, run, options.during.zip(times.as_ref()), picked, &mut weights)?;
        }
    }
    Ok((unit, weights))
}

fn unit(timeline: &Timeline, source: Source) -> Result<Unit, Error> {
    let any = |test: fn(&Run) -> bool| timeline.runs.iter().any(test);
    let allocated = any(|run| !run.allocations.is_empty());
    let asked = |run: &Run| {
        let spans = run.pauses.iter().chain(run.host_calls.iter().map(|call| &call.span));
        spans.map(|span| span.stack).any(|stack| stack != StackId::EMPTY)
    };
    let missing = match source {
        Source::Allocation if allocated => return Ok(Unit::Bytes),
        Source::Allocation => "the recording has no allocation samples",
        Source::Execution if any(|run| !run.samples.is_empty() && run.sample_period.is_none()) => {
            return Ok(Unit::Ns);
        }
        Source::Execution if any(|run| !run.samples.is_empty()) => return Ok(Unit::Samples),
        Source::Execution if any(asked) => return Ok(Unit::Ns),
        Source::Execution if any(|run| run.declares_allocations) => {
            "the recording has no execution samples; for allocation samples, add --alloc"
        }
        Source::Execution => {
            "the recording has no execution samples and no stacks; `vmrec pauses` shows its pauses"
        }
    };
    Err(Error::NoData(missing.into()))
}

/// Adds the time in pauses and host calls, which no sample stands for.
fn add_leaves(
    symbols: &Symbols,
    run: &Run,
    during: Option<(During, &Times)>,
    picked: Picked,
    weights: &mut Vec<Weight>,
) -> Result<(), Error> {
    // A late frame waited for the world's pauses too. Otherwise each pause counts once, for the
    // thread that did the work.
    let in_frames = matches!(during, Some((During::Missed, _)));
    let mut splitter = Splitter::of_threads(symbols, run, in_frames);
    let threads: Vec<_> = match during {
        Some((_, times)) if in_frames => times.own.keys().copied().collect(),
        _ => splitter.threads().collect(),
    };
    let mut ranges = Vec::new();
    for thread in threads.into_iter().filter(|thread| picked.has(*thread)) {
        let before = ranges.len();
        match during {
            Some((During::Missed | During::Hitches, times)) => {
                ranges.extend(times.of(thread).iter().map(|range| (range.clone(), thread)));
            }
            _ => ranges.push((0..run.duration, thread)),
        }
        splitter.revisits.spend_on_output(if in_frames { 0 } else { ranges.len() - before })?;
    }
    ranges.sort_by_key(|(range, thread)| (range.start, *thread));
    let only_pauses = matches!(during, Some((During::Pauses, _)));
    let mut sums: HashMap<_, i64> = HashMap::default();
    for (range, thread) in ranges {
        splitter.split(thread, range, |share| {
            if share.is_pause || !only_pauses {
                *sums.entry((thread, share.stack, share.name)).or_default() += share.nanos;
            }
        })?;
    }
    let weight =
        |((thread, stack, leaf), amount)| Weight { thread, stack, leaf: Some(leaf), amount };
    weights.extend(sums.into_iter().map(weight));
    Ok(())
}

/// Disjoint stretches of time, for every thread and for single threads.
#[derive(Default)]
struct Times {
    shared: Vec<Range<i64>>,
    own: HashMap<ThreadId, Vec<Range<i64>>>,
}

impl Times {
    fn new(symbols: &Symbols, run: &Run, during: During) -> Result<Self, Error> {
        let mut times = Self::default();
        match during {
            During::Missed => {
                for frame in run.frames.iter().filter(|frame| frame.is_late()) {
                    times.add(Some(frame.thread), frame.start..frame.end);
                }
            }
            During::Pauses => {
                for span in run.pauses.iter().filter(|span| !span.is_burst()) {
                    let is_own = symbols[span.label].scope == Scope::Thread;
                    times.add(is_own.then_some(span.thread), span.start..span.end);
                }
            }
            During::Hitches if obstacle(run).is_some() => {}
            During::Hitches => {
                let sliding = Sliding::default();
                let mut add = |thread, paused: Paused| {
                    for excess in
                        paused.excesses(sliding.window_ns, sliding.threshold_ns, 0..run.duration)
                    {
                        times.add(thread, sliding.extent(&excess, run.duration));
                    }
                };
                let world =
                    run.pauses.iter().filter(|span| symbols[span.label].scope == Scope::World);
                add(None, Paused::from_sorted(world.map(|span| run.stretch(span))));
                for view in View::all(symbols, run, &Selection::default())? {
                    if view.thread.is_some() {
                        add(view.thread, view.paused());
                    }
                }
            }
        }
        Ok(times)
    }

    /// Adds a range that starts no earlier than those before it.
    fn add(&mut self, thread: Option<ThreadId>, range: Range<i64>) {
        let ranges = thread.map_or(&mut self.shared, |thread| self.own.entry(thread).or_default());
        match ranges.last_mut().filter(|last| last.end >= range.start) {
            Some(last) => last.end = last.end.max(range.end),
            None => ranges.push(range),
        }
    }

    fn of(&self, thread: ThreadId) -> &[Range<i64>] {
        self.own.get(&thread).unwrap_or(&self.shared)
    }

    /// How long the thread has been in one of its stretches at this time, if it is in one.
    fn entered(&self, thread: ThreadId, time: i64) -> Option<i64> {
        let since = |ranges: &[Range<i64>]| {
            let range = ranges.get(ranges.partition_point(|range| range.end < time))?;
            (range.start < time).then(|| time - range.start)
        };
        since(self.of(thread)).or_else(|| since(&self.shared))
    }
}
