//! What one chunk adds to a run.

use super::Load;
use super::meaning::{Job, Meaning, can_tell_allocations, can_tell_pauses, is_frame, jdk_name};
use super::resolve::Resolver;
use super::safepoints::Mark;
use super::stacks::StackList;
use crate::read::{Chunk, Event, FieldHandle, Scan};
use crate::schema::metadata::Type;
use crate::schema::{Role, Scope};
use crate::text::parse_duration;
use crate::timeline::{Frame, Gap, HeapPoint, HostCall, Notice, NoticeCode, Run, Sample, Span};
use crate::timeline::{Steps, Symbols};
use crate::wire::RecordingId;
use foldhash::HashMap;
use std::mem;
use std::ops::Range;

/// The number of a frame that has none of its own, until its place is known.
pub(crate) const UNNUMBERED: u64 = u64::MAX;

/// Events of one run, with times since 1970.
#[derive(Default)]
pub(crate) struct Draft {
    pub run: Run,
    pub safepoints: Vec<Mark>,
    /// The time between samples that HotSpot was set to.
    pub period_setting: Option<i64>,
    /// Whether there are samples without a weight.
    pub is_unweighted: bool,
    /// Whether there are frames without a number.
    pub is_unnumbered: bool,
    pub clues: Clues,
}

/// What tells a run that had no pauses from one whose pauses went unrecorded.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clues {
    /// Whether another producer wrote it. vmrec declares a type only when it is used.
    pub is_foreign: bool,
    pub has_pause_types: bool,
    /// The longest pause that a collection says that it had.
    pub longest_told: i64,
}

impl Clues {
    pub fn add(&mut self, other: Self) {
        self.is_foreign |= other.is_foreign;
        self.has_pause_types |= other.has_pause_types;
        self.longest_told = self.longest_told.max(other.longest_told);
    }

    pub fn is_profile(self) -> bool {
        self.is_foreign && !self.has_pause_types
    }
}

/// One chunk's events, with ids of its own.
pub struct Part {
    pub recording: RecordingId,
    pub file: String,
    pub time: Range<i64>,
    pub(crate) draft: Draft,
    pub symbols: Symbols,
    pub(super) stacks: StackList,
    /// The event types, if the one to take as the frame is not among them.
    pub other_types: Option<Vec<String>>,
}

/// The emptied lists of a part that has been joined. Fresh pages cost more than filling them does.
#[derive(Default)]
pub struct Spare(pub(super) Run);

impl Part {
    pub fn of(chunk: &Chunk, load: &Load) -> Self {
        Self::reusing(Spare::default(), chunk, load)
    }

    pub fn reusing(Spare(mut run): Spare, chunk: &Chunk, load: &Load) -> Self {
        let executed = Samples { list: mem::take(&mut run.samples), ..Samples::default() };
        let types = &chunk.metadata().types;
        let meaning = |ty| Meaning::of(ty, load).filter(|_| ty.is_event());
        let meanings: Vec<_> = types.iter().map(meaning).collect();
        let resolver = Resolver::new(chunk, load);
        let clues = Clues {
            is_foreign: !resolver.naming.is_script,
            has_pause_types: can_tell_pauses(chunk.metadata()),
            longest_told: 0,
        };
        let mut reading = Reading {
            chunk,
            load,
            resolver,
            draft: Draft { run, clues, ..Draft::default() },
            samples: [executed, Samples::default(), Samples::default()],
            types: None,
        };
        for event in chunk.events_of(|ty| Meaning::of(ty, load).is_some()) {
            if let Some(meaning) = &meanings[event.type_index()] {
                reading.add(&event, meaning);
            }
        }
        let Reading { mut resolver, mut draft, samples: [executed, allocated, tlabs], .. } =
            reading;
        if load.every_thread {
            resolver.add_every_thread(chunk);
        }
        draft.run.samples = executed.list;
        draft.run.allocations = if tlabs.list.is_empty() { allocated.list } else { tlabs.list };
        draft.run.declares_allocations = can_tell_allocations(chunk.metadata());
        draft.run.labels =
            chunk.metadata().labels().map(|(key, value)| (key.into(), value.into())).collect();
        let events = || types.iter().filter(|ty| ty.is_event());
        let missing = load.frame_event.as_ref().filter(|_| !events().any(|ty| is_frame(ty, load)));
        Self {
            recording: chunk.run(),
            file: chunk.file().to_owned(),
            time: chunk.start_ns()..chunk.end_ns(),
            draft,
            symbols: resolver.symbols,
            stacks: resolver.listed,
            other_types: missing.map(|_| events().map(|ty| ty.name.clone()).collect()),
        }
    }
}

#[derive(Default)]
struct Samples {
    list: Vec<Sample>,
    /// Where times do not matter, the place in the list for the keys of each thread and stack.
    places: HashMap<[u64; 2], u32>,
}

struct Reading<'a> {
    chunk: &'a Chunk,
    load: &'a Load,
    resolver: Resolver<'a>,
    draft: Draft,
    /// Of execution, of allocation, and of allocation buffers.
    samples: [Samples; 3],
    /// The types by name, once a loss needs them.
    types: Option<HashMap<&'a str, &'a Type>>,
}

impl<'a> Reading<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(&mut self, event: &Event<'a>, meaning: &Meaning) {
        if meaning.is_frame {
            self.frame(event, meaning);
        }
        let Some(job) = meaning.job else { return };
        let (fields, scan) = (&meaning.fields, &mut event.scan());
        match job {
            Job::Role(role @ (Role::Pause | Role::Burst)) => {
                let span = self.span_here(event, scan, meaning);
                let run = &mut self.draft.run;
                if self.resolver.symbols[span.label].scope == Scope::Concurrent {
                    run.concurrent.extend(self.load.concurrent.then_some(span));
                } else if role == Role::Burst {
                    let count = scan.u64_at(fields.count).unwrap_or(1);
                    let paused = nanos(scan, fields.paused).unwrap_or(i64::MAX);
                    let longest = nanos(scan, fields.longest).unwrap_or(paused);
                    run.push_burst(span, Steps { count, paused, longest });
                } else {
                    run.pauses.push(span);
                }
            }
            Job::Safepoint(_) if event.at(fields.at_safepoint).as_bool() == Some(false) => {}
            Job::Safepoint(edge) => {
                let span = self.span(event, scan, meaning);
                let id = event.at(fields.safepoint_id).as_u64().unwrap_or(0);
                self.draft.safepoints.push(Mark { span, id, edge });
            }
            Job::Role(Role::Phase) => {
                let span = self.span(event, scan, meaning);
                self.draft.run.phases.push(span);
            }
            Job::Role(Role::Concurrent) => {
                let span = self.span(event, scan, meaning);
                self.draft.run.concurrent.push(span);
            }
            Job::Role(Role::HostCall) => {
                let span = self.span(event, scan, meaning);
                self.draft.run.host_calls.push(HostCall { span, cpu: nanos(scan, fields.cpu) });
            }
            Job::Role(Role::Frame) => {}
            Job::Role(Role::Sample) => {
                let weight = nanos(scan, fields.weight);
                self.draft.is_unweighted |= weight.is_none();
                // Negative until it is known whether any sample of the run has a weight.
                self.sample(0, event, weight.unwrap_or(-1));
            }
            Job::Role(Role::Allocation) | Job::Tlab => {
                let bytes = scan.at(fields.weight).as_i64().unwrap_or(0).max(0);
                self.sample(if job == Job::Tlab { 2 } else { 1 }, event, bytes);
            }
            Job::Role(Role::Heap) => {
                let (time, used) = (self.time(scan).start, event.get("heapUsed").as_u64());
                self.draft.run.heap.extend(used.map(|used| HeapPoint { time, used }));
            }
            Job::Role(Role::Loss) => self.loss(event),
            Job::Setting => self.setting(event),
            Job::Notice => self.notice(event),
            Job::Collection if self.draft.clues.is_foreign => self.collection(event, meaning),
            Job::Collection => {}
        }
    }

    #[inline(always)]
    fn time(&self, scan: &mut Scan) -> Range<i64> {
        let Range { start, end } = scan.time();
        let start = if start == i64::MIN { self.chunk.start_ns() } else { start };
        start..end.clamp(start, start.saturating_add(i64::MAX))
    }

    #[inline(never)]
    fn span(&mut self, event: &Event<'a>, scan: &mut Scan<'a>, meaning: &Meaning) -> Span {
        self.span_here(event, scan, meaning)
    }

    /// As [`Self::span`], for the commonest events: the scan then stays in registers.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn span_here(&mut self, event: &Event<'a>, scan: &mut Scan<'a>, meaning: &Meaning) -> Span {
        let time = self.time(scan);
        let (thread, stack) = (self.resolver.thread(event, scan), self.resolver.stack(event, scan));
        Span { stack, ..Span::new(time, self.resolver.label(event, scan, meaning), thread) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn frame(&mut self, event: &Event, meaning: &Meaning) {
        let (fields, scan) = (&meaning.fields, &mut event.scan());
        let (Range { start, end }, thread) = (self.time(scan), self.resolver.thread(event, scan));
        let number = scan.u64_at(fields.number).unwrap_or(UNNUMBERED);
        self.draft.is_unnumbered |= number == UNNUMBERED;
        let budget = match (self.load.frame_budget, fields.budget) {
            (Some(budget), _) => budget,
            (None, Some(_)) => nanos(scan, fields.budget).unwrap_or(0),
            (None, None) => Frame::DEFAULT_BUDGET,
        };
        let cpu = nanos(scan, fields.cpu).unwrap_or(-1);
        self.draft.run.frames.push(Frame { start, end, number, budget, cpu, thread });
    }

    fn sample(&mut self, list: usize, event: &Event, weight: i64) {
        let scan = &mut event.scan();
        let is_timed = if list == 0 { self.load.sample_times } else { self.load.allocation_times };
        let time = if is_timed { self.time(scan).end } else { self.chunk.start_ns() };
        let Samples { list, places } = &mut self.samples[list];
        if !is_timed {
            let keys = [scan.thread_key(), scan.stack_key()].map(|key| key.unwrap_or(u64::MAX));
            let place = *places.entry(keys).or_insert(list.len() as u32) as usize;
            if let Some(same) = list.get_mut(place).filter(|it| (it.weight < 0) == (weight < 0)) {
                same.weight = same.weight.saturating_add(weight);
                return;
            }
        }
        let (thread, stack) = (self.resolver.thread(event, scan), self.resolver.stack(event, scan));
        list.push(Sample { time, weight, thread, stack });
    }

    /// The pauses of one that reaches beyond the chunk may lie there, and may have been cut off.
    #[inline(never)]
    fn collection(&mut self, event: &Event, meaning: &Meaning) {
        let (scan, clues) = (&mut event.scan(), &mut self.draft.clues);
        let Range { start, end } = scan.time();
        if start >= self.chunk.start_ns() && end <= self.chunk.end_ns() {
            clues.longest_told =
                clues.longest_told.max(nanos(scan, meaning.fields.longest).unwrap_or(0));
        }
    }

    #[cold]
    fn loss(&mut self, event: &Event) {
        let Range { start, end } = self.time(&mut event.scan());
        let text = |name| event.get(name).as_name().unwrap_or_default().into_owned();
        let (lost_type, reason) = (text("lostType"), text("reason"));
        let types = self.chunk.metadata().types.iter();
        let types = self.types.get_or_insert_with(|| types.map(|ty| (&*ty.name, ty)).collect());
        let (role, hides_frames) = match types.get(&*lost_type) {
            Some(ty) => (ty.role(), is_frame(ty, self.load)),
            // Nothing says that a type which is not declared was harmless.
            None => (Some(Role::Pause), true),
        };
        let reason =
            if reason.is_empty() { "the recorder's buffers were full".into() } else { reason };
        self.draft.run.gaps.push(Gap { start, end, lost_type, reason, role, hides_frames });
    }

    #[inline(never)]
    fn setting(&mut self, event: &Event) {
        let ty = event.get("id").as_u64().and_then(|id| self.chunk.type_by_id(id));
        if ty.and_then(jdk_name) != Some("ExecutionSample") {
            return;
        }
        let [name, value] = ["name", "value"].map(|it| event.get(it).as_name().unwrap_or_default());
        let period = match &*name {
            "period" => parse_duration(&value).ok().map(|period| period.as_nanos() as i64),
            // As async-profiler has it.
            "interval" => value.parse().ok(),
            _ => None,
        };
        self.draft.period_setting = period.filter(|&nanos| nanos > 0).or(self.draft.period_setting);
    }

    #[cold]
    fn notice(&mut self, event: &Event) {
        let code = match event.get("code").as_name().as_deref() {
            Some("untimed") => NoticeCode::Untimed,
            Some("pauses-unknown") => NoticeCode::PausesUnknown,
            Some("incomplete") => NoticeCode::Incomplete,
            _ => NoticeCode::Info,
        };
        let message = event.get("message").as_name().unwrap_or_default().into_owned();
        self.draft.run.notices.push(Notice { code, message });
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn nanos(scan: &mut Scan, field: Option<FieldHandle>) -> Option<i64> {
    scan.duration_at(field).filter(|&nanos| nanos >= 0)
}
