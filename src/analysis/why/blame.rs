//! Accounts for every nanosecond of a frame.

use crate::analysis::Error;
use crate::analysis::parts::{Ledger, Place};
use crate::analysis::split::Splitter;
use crate::timeline::{Frame, KindId, Run, Sample, StackId, Symbols, ThreadId};
use crate::window::scale;
use foldhash::HashMap;

/// Takes the frames of one run, in order.
pub(super) struct Accountant<'a> {
    run: &'a Run,
    splitter: Splitter<'a>,
    /// For each thread that was sampled, its samples and the first that is after the latest start.
    samples: HashMap<ThreadId, (Vec<&'a Sample>, usize)>,
}

impl<'a> Accountant<'a> {
    pub fn new(symbols: &'a Symbols, run: &'a Run) -> Self {
        let mut samples: HashMap<_, (Vec<_>, _)> = HashMap::default();
        for sample in &run.samples {
            samples.entry(sample.thread).or_default().0.push(sample);
        }
        Self { run, splitter: Splitter::of_threads(symbols, run, true), samples }
    }

    /// Gets ready for another series of frames.
    pub fn rewind(&mut self) {
        self.splitter.rewind();
        self.samples.values_mut().for_each(|(_, first)| *first = 0);
    }

    /// Where a frame's time went.
    pub fn ledger(&mut self, frame: &Frame) -> Result<Ledger, Error> {
        let mut ledger = Ledger::default();
        self.account(frame, |place, nanos| ledger.add(place, nanos))?;
        self.splitter.revisits.spend_on_output(ledger.entries().len())?;
        Ok(ledger)
    }

    /// Hands `take` amounts that add up to the frame's duration exactly.
    fn account(&mut self, frame: &Frame, mut take: impl FnMut(Place, i64)) -> Result<(), Error> {
        let (mut left, mut waited) = (frame.duration(), 0);
        self.splitter.split(frame.thread, frame.start..frame.end, |share| {
            left -= share.nanos;
            waited += share.waiting;
            take(
                Place { kind: share.kind, label: Some(share.name), stack: share.stack },
                share.nanos,
            );
        })?;
        let mut take = |kind, stack, nanos| {
            if nanos > 0 {
                take(Place { kind, label: None, stack }, nanos);
            }
        };
        let idle = frame.cpu().map_or(0, |cpu| frame.duration() - cpu.clamp(0, frame.duration()));
        let off_cpu = (idle - waited).clamp(0, left);
        take(KindId::OFF_CPU, StackId::EMPTY, off_cpu);
        left -= off_cpu;

        let Some((samples, first)) = self.samples.get_mut(&frame.thread) else {
            // Without samples, only the CPU clock can show that the thread ran.
            let kind = if frame.cpu().is_some() { KindId::GUEST } else { KindId::UNEXPLAINED };
            take(kind, StackId::EMPTY, left);
            return Ok(());
        };
        *first += samples[*first..].iter().take_while(|it| it.time <= frame.start).count();
        let inside = samples[*first..].iter().take_while(|sample| sample.time <= frame.end);
        self.splitter.revisits.spend(inside.clone().count())?;
        // The first sample may also stand for time in earlier frames.
        let nanos = |sample: &Sample| self.run.sample_nanos(sample).min(sample.time - frame.start);
        let sampled = inside.clone().map(|sample| nanos(sample)).fold(0, i64::saturating_add);
        let guest = left.min(sampled);
        let (mut weight_so_far, mut given) = (0i64, 0);
        for sample in inside.filter(|_| guest > 0) {
            weight_so_far = weight_so_far.saturating_add(nanos(sample));
            let due = scale(guest, weight_so_far, sampled);
            take(KindId::GUEST, sample.stack, due - given);
            given = due;
        }
        take(KindId::UNEXPLAINED, StackId::EMPTY, left - guest);
        Ok(())
    }

    /// For each kind, by its index, the median of its time over these frames.
    pub fn medians(
        &mut self,
        kinds: usize,
        frames: impl Iterator<Item = &'a Frame>,
    ) -> Result<Vec<i64>, Error> {
        // Most frames have none of most kinds, so the zeros are only counted.
        let mut nonzero: Vec<Vec<i64>> = vec![Vec::new(); kinds];
        let mut latest = vec![0; kinds];
        let mut count = 0usize;
        for frame in frames {
            count += 1;
            self.account(frame, |place, nanos| {
                let (times, latest) =
                    (&mut nonzero[place.kind.index()], &mut latest[place.kind.index()]);
                match times.last_mut() {
                    Some(time) if *latest == count => *time += nanos,
                    _ => times.push(nanos),
                }
                *latest = count;
            })?;
        }
        let median = |mut times: Vec<i64>| match (count / 2).checked_sub(count - times.len()) {
            Some(rank) if rank < times.len() => *times.select_nth_unstable(rank).1,
            _ => 0,
        };
        Ok(nonzero.into_iter().map(median).collect())
    }
}
