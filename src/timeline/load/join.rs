//! Joins the parts of each run.

use super::Load;
use super::finish::{finish_run, mark_companions, widened};
use super::part::{Draft, Part, Spare};
use super::safepoints::Mark;
use super::stacks::{KnownStacks, StackList};
use crate::read::{Error, ErrorKind, FindingKind, Report, Verdict};
use crate::text::nearest;
use crate::timeline::{Frame, Gap, HostCall, LabelId, Notice, NoticeCode, Run, Sample, Span};
use crate::timeline::{StackId, Symbols, ThreadId, Timeline};
use crate::wire::RecordingId;
use foldhash::HashMap;
use rayon::prelude::*;
use std::ops::Range;

#[derive(Default)]
pub struct Joined {
    symbols: Symbols,
    stacks: KnownStacks,
    /// Each run, with the time that its chunks and its pauses cover.
    runs: Vec<(Draft, Range<i64>)>,
    places: HashMap<RecordingId, usize>,
    /// By run and ids, for a thread may change its name.
    threads: HashMap<(usize, i64, i64), ThreadId>,
    has_frame_event: bool,
    /// A file that lacks the frame event, and the types that it has.
    lacking: Option<(String, Vec<String>)>,
}

/// For each id of a part, the timeline's.
struct Renaming {
    labels: Vec<LabelId>,
    threads: Vec<ThreadId>,
    stacks: Vec<StackId>,
}

impl Renaming {
    #[inline]
    fn span(&self, span: Span) -> Span {
        let (label, thread) = (self.labels[span.label.index()], self.threads[span.thread.index()]);
        Span { label, thread, stack: self.stacks[span.stack.index()], ..span }
    }

    fn sample(&self, sample: Sample) -> Sample {
        let (thread, stack) =
            (self.threads[sample.thread.index()], self.stacks[sample.stack.index()]);
        Sample { thread, stack, ..sample }
    }
}

impl Joined {
    pub fn add(&mut self, part: Part) {
        self.drain(part);
    }

    /// Adds a part, and gives back its lists for the next.
    pub fn drain(&mut self, part: Part) -> Spare {
        let place = *self.places.entry(part.recording).or_insert(self.runs.len());
        if place == self.runs.len() {
            let run = Run { id: part.recording.to_string(), ..Run::default() };
            self.runs.push((Draft { run, ..Draft::default() }, part.time.clone()));
        }
        match part.other_types {
            Some(types) => self.lacking = Some((part.file, types)),
            None => self.has_frame_event = true,
        }
        let ids = self.rename(place, &part.symbols, &part.stacks);
        let (draft, time) = &mut self.runs[place];
        *time = time.start.min(part.time.start)..time.end.max(part.time.end);
        *time = widened(time.clone(), &part.draft.run.pauses);
        draft.is_unnumbered |= part.draft.is_unnumbered;
        draft.period_setting = part.draft.period_setting.or(draft.period_setting);
        draft.is_unweighted |= part.draft.is_unweighted;
        draft.clues.add(part.draft.clues);
        let marks = part.draft.safepoints.into_iter();
        draft.safepoints.extend(marks.map(|mark| Mark { span: ids.span(mark.span), ..mark }));

        let (run, mut new) = (&mut draft.run, part.draft.run);
        let earlier_bursts = run.bursts.len() as u32;
        run.pauses.extend(new.pauses.drain(..).map(|span| Span {
            burst: if span.is_burst() { span.burst + earlier_bursts } else { 0 },
            ..ids.span(span)
        }));
        run.bursts.append(&mut new.bursts);
        run.phases.extend(new.phases.drain(..).map(|span| ids.span(span)));
        run.concurrent.extend(new.concurrent.drain(..).map(|span| ids.span(span)));
        run.host_calls
            .extend(new.host_calls.drain(..).map(|it| HostCall { span: ids.span(it.span), ..it }));
        run.frames.extend(
            new.frames.drain(..).map(|it| Frame { thread: ids.threads[it.thread.index()], ..it }),
        );
        run.samples.extend(new.samples.drain(..).map(|sample| ids.sample(sample)));
        run.allocations.extend(new.allocations.drain(..).map(|sample| ids.sample(sample)));
        run.declares_allocations |= new.declares_allocations;
        run.heap.append(&mut new.heap);
        run.gaps.append(&mut new.gaps);
        run.notices.append(&mut new.notices);
        run.labels.extend(std::mem::take(&mut new.labels));
        Spare(new)
    }

    fn rename(&mut self, run: usize, from: &Symbols, stacks: &StackList) -> Renaming {
        let to = &mut self.symbols;
        let labels = from
            .labels()
            .map(|id| to.label(from.kind_of(id), &from[id].name, from[id].scope))
            .collect();
        let mut threads = vec![ThreadId::default()];
        for thread in from.threads().skip(1).map(|id| &from[id]) {
            let mut add = || to.thread(thread.clone());
            threads.push(match (thread.id, thread.os_id) {
                (0, 0) => add(),
                (id, os_id) => *self.threads.entry((run, id, os_id)).or_insert_with(add),
            });
        }
        let functions: Vec<_> = from.functions().map(|id| to.function(from[id].clone())).collect();
        let stacks = self.stacks.merge(stacks, &functions, to);
        Renaming { labels, threads, stacks }
    }

    pub fn finish(mut self, report: &Report, load: &Load) -> Result<Timeline, Error> {
        if let (Some(wanted), Some((file, types)), false) =
            (&load.frame_event, &self.lacking, self.has_frame_event)
        {
            return Err(no_such_event(file, wanted, types));
        }
        let mut findings = Vec::new();
        for finding in &report.findings {
            let is_damage = finding.kind == FindingKind::Damage;
            let code = if is_damage { NoticeCode::Incomplete } else { NoticeCode::Info };
            findings.push(Notice { code, message: finding.to_string() });
        }
        for (run, gap) in gaps_of(report, |run| Some(self.runs[*self.places.get(run)?].1.end)) {
            self.runs[self.places[&run]].0.run.gaps.push(gap);
        }
        if report.unlisted > 0 {
            let is_damaged = report.verdict == Verdict::Damaged;
            let code = if is_damaged { NoticeCode::Incomplete } else { NoticeCode::Info };
            findings.push(Notice {
                code,
                message: format!("there are {} more findings", report.unlisted),
            });
        }
        mark_companions(&mut self.runs);
        // One run must not wait for rayon's pool. An export finishes each chunk on a thread of its
        // own, and every thread of the pool may be waiting for one of those.
        let finish = |(draft, time)| finish_run(draft, time);
        let runs = match self.runs.len() {
            1 => self.runs.into_iter().map(finish).collect(),
            _ => self.runs.into_par_iter().map(finish).collect(),
        };
        Ok(Timeline { runs, symbols: self.symbols, findings, load: load.clone() })
    }
}

/// The error for a frame event that is none of a file's `types`.
pub(crate) fn no_such_event(file: &str, wanted: &str, types: &[String]) -> Error {
    let names = types.iter().filter_map(|name| name.rsplit('.').next());
    let hint = nearest(wanted.rsplit('.').next().unwrap_or_default(), names)
        .map_or("`vmrec summary` lists them".into(), |near| format!("did you mean `{near}`?"));
    Error::new(file, ErrorKind::Mismatch, format!("no event is called `{wanted}`; {hint}"))
}

/// The gaps that damage and crashes left, with times since 1970. `end_of` tells when a run ended,
/// or that it was not read.
pub(crate) fn gaps_of(
    report: &Report,
    end_of: impl Fn(&RecordingId) -> Option<i64>,
) -> Vec<(RecordingId, Gap)> {
    let gap = |start: i64, end: i64, reason: &str| Gap {
        start,
        end: end.max(start),
        lost_type: String::new(),
        reason: reason.into(),
        role: None,
        hides_frames: true,
    };
    let findings = report.findings.iter().filter(|it| it.kind != FindingKind::Unfinished);
    let damaged = findings.filter_map(|finding| {
        let (run, lost) = (finding.run.filter(|run| end_of(run).is_some())?, finding.lost.clone()?);
        Some((run, gap(lost.start, lost.end, &finding.message)))
    });
    let crashed = crate::input::crash::crashed(report).into_keys().filter_map(|run| {
        let end = end_of(&run)?;
        Some((run, gap(end, end, "the process died before it flushed its last events")))
    });
    damaged.chain(crashed).collect()
}
