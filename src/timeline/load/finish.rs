//! Makes a run of its joined parts: on its own clock, in order, and with what it cannot tell noted.

use super::part::{Clues, Draft, UNNUMBERED};
use super::safepoints;
use crate::limits::timeline::{EARLIEST, LATEST};
use crate::timeline::order::settle;
use crate::timeline::{Notice, NoticeCode, Run, Span};
use std::collections::BTreeSet;
use std::ops::Range;
use std::thread;

/// The time between samples where a recording does not say: HotSpot's default.
const USUAL_PERIOD: i64 = 20_000_000;
/// How far apart two recorders of one process may start.
const TOGETHER: i64 = 1_000_000_000;
/// With fewer frames, a second thread costs more than it saves.
const MANY_FRAMES: usize = 100_000;

/// Datadog's profiler and async-profiler put a chunk of their own beside the JVM's, which starts
/// together with it.
pub(super) fn mark_companions(runs: &mut [(Draft, Range<i64>)]) {
    let of_vms =
        runs.iter().filter(|(draft, _)| draft.clues.is_foreign && !draft.clues.is_profile());
    let starts: BTreeSet<i64> = of_vms.map(|(_, time)| time.start).collect();
    for (draft, time) in runs.iter_mut().filter(|(draft, _)| draft.clues.is_profile()) {
        let together = time.start.saturating_sub(TOGETHER)..=time.start.saturating_add(TOGETHER);
        draft.run.is_companion = starts.range(together).next().is_some();
    }
}

/// Why a run may have had pauses that it does not show.
fn unknown_pauses(clues: Clues, pauses: &[Span]) -> Option<Notice> {
    // Only half, for two events of one pause do not agree exactly.
    let is_told = |pause: &Span| pause.duration() >= clues.longest_told / 2;
    let message = if clues.is_profile() {
        "the recording's producer has no events for pauses; record with the JVM's own Flight \
        Recorder, or give its GC log"
    } else if clues.longest_told > 0 && !pauses.iter().any(is_told) {
        "the recording has collections but lacks their pauses; record with jdk.GCPhasePause \
        enabled, or give the GC log"
    } else {
        return None;
    };
    Some(Notice { code: NoticeCode::PausesUnknown, message: message.into() })
}

/// Only pauses stretch a run, so that its clock is the same whatever else is loaded.
pub(super) fn widened(time: Range<i64>, pauses: &[Span]) -> Range<i64> {
    pauses.iter().fold(time, |time, span| time.start.min(span.start)..time.end.max(span.end))
}

/// `time` covers the run's chunks, and its pauses but for the safepoints.
pub(super) fn finish_run(draft: Draft, time: Range<i64>) -> Run {
    let Draft { mut run, mut safepoints, period_setting, is_unweighted, is_unnumbered, clues } =
        draft;
    let earlier = run.pauses.len();
    run.pauses.extend(safepoints::join(&mut safepoints));
    drop(safepoints);
    let time = widened(time, &run.pauses[earlier..]);
    put_on_own_clock(&mut run, time);
    run.notices.extend(unknown_pauses(clues, &run.pauses));

    if is_unnumbered {
        let places = run.frames.iter_mut().zip(1..);
        for (frame, place) in places.filter(|(it, _)| it.number == UNNUMBERED) {
            frame.number = place;
        }
    }
    if is_unweighted {
        let period = period_setting.unwrap_or(USUAL_PERIOD);
        run.sample_period = run.samples.iter().all(|sample| sample.weight < 0).then_some(period);
        let each = if run.sample_period.is_some() { -1 } else { -period };
        for sample in run.samples.iter_mut().filter(|sample| sample.weight < 0) {
            sample.weight = sample.weight.saturating_mul(each);
        }
    }
    run
}

fn put_on_own_clock(run: &mut Run, time: Range<i64>) {
    let shift = |at: &mut i64| *at = at.saturating_sub(time.start).clamp(EARLIEST, LATEST);
    let shift_both = |start: &mut i64, end: &mut i64| [start, end].into_iter().for_each(shift);
    let shift_span = |span: &mut Span| shift_both(&mut span.start, &mut span.end);
    (run.start_unix_ns, run.duration) = (time.start, time.end);
    shift(&mut run.duration);
    let has_many_frames = run.frames.len() > MANY_FRAMES;
    let mut settle_frames =
        || settle(&mut run.frames, |it| shift_both(&mut it.start, &mut it.end), |it| it.start);
    thread::scope(|scope| {
        if has_many_frames {
            scope.spawn(settle_frames);
        } else {
            settle_frames();
        }
        for spans in [&mut run.pauses, &mut run.phases, &mut run.concurrent] {
            settle(spans, shift_span, Span::order);
        }
        for samples in [&mut run.samples, &mut run.allocations] {
            settle(samples, |it| shift(&mut it.time), |it| it.time);
        }
        settle(&mut run.host_calls, |it| shift_span(&mut it.span), |it| it.span.order());
        settle(&mut run.heap, |it| shift(&mut it.time), |it| it.time);
        settle(&mut run.gaps, |it| shift_both(&mut it.start, &mut it.end), |it| it.start);
    });
}
