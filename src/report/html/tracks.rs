//! The timeline: for each run, its tracks of marks and its curves.

use super::embed::{Column, Names, signed};
use super::late::Listed;
use super::thin::{self, Mark};
use super::windows::Windows;
use super::words::{self, counted, tone};
use crate::analysis::{Error, Pauses, Selection};
use crate::limits::html::{MAX_LANES, MAX_MARKS, MAX_POINTS, MAX_RUNS};
use crate::schema::Scope;
use crate::timeline::gc::GcTimeline;
use crate::timeline::{KindId, NoticeCode, Run, Span, Symbols, ThreadId};
use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;
use std::cmp::Reverse;
use std::ops::Range;

/// The runs that are drawn.
#[derive(Debug, Serialize)]
pub(super) struct Tracks {
    pub runs: Vec<RunTracks>,
    names: Names,
    /// Whether some marks stand for many spans.
    pub thinned: bool,
    /// How many runs there are, drawn or not.
    pub all_runs: usize,
}

#[derive(Debug, Serialize)]
pub(super) struct RunTracks {
    /// Its place in the recording.
    pub index: usize,
    duration: i64,
    lanes: Vec<Lane>,
    windows: Option<Windows>,
    heap: Curve,
    duty_cycle: Curve,
}

/// A stretch of one run, which a button leads to.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Place {
    pub run: usize,
    pub from: i64,
    pub to: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Shows {
    Frames,
    Pauses,
    HostCalls,
    Concurrent,
    Gaps,
}

/// One track. Its columns have an entry for each [`Mark`].
#[derive(Debug, Serialize)]
struct Lane {
    shows: Shows,
    title: String,
    thread: Option<String>,
    tone: &'static str,
    start: Column,
    length: Column,
    count: Column,
    /// Zero where it is the length.
    longest: Column,
    /// A frame's number, or else the number of a name.
    name: Column,
    /// A frame's budget, or a burst's paused time.
    amount: Column,
}

#[derive(Debug, Serialize)]
struct Curve {
    time: Column,
    value: Column,
}

/// A track before it is thinned.
struct Draft {
    shows: Shows,
    title: String,
    thread: Option<String>,
    tone: &'static str,
    /// Places in the run's list.
    members: Vec<u32>,
}

impl Tracks {
    /// The tracks, in full detail around the `worst` frames.
    pub fn of(
        GcTimeline { timeline, runs: gc_runs }: &GcTimeline,
        selection: &Selection,
        pauses: &Pauses,
        worst: &[Listed],
    ) -> Result<Self, Error> {
        let (symbols, runs) = (&timeline.symbols, &timeline.runs);
        let chosen = choose_runs(runs, pauses, worst);
        let (windows, (drafts, marks)) = rayon::join(
            || Windows::of(timeline, &chosen, selection, pauses),
            || {
                let drafts: Vec<_> = chosen.iter().map(|&at| drafts(symbols, &runs[at])).collect();
                let sizes = drafts.iter().flatten().map(|draft| draft.members.len());
                let room = thin::fair_share(sizes, MAX_MARKS);
                let of_run = |(&at, drafts): (&usize, &Vec<Draft>)| -> Vec<_> {
                    let focus = focus(worst, at);
                    drafts.par_iter().map(|it| it.marks(&runs[at], &focus, room)).collect()
                };
                let marks: Vec<_> = chosen.iter().zip(&drafts).map(of_run).collect();
                (drafts, marks)
            },
        );
        let thinned = marks.iter().flatten().flatten().any(|mark| mark.merged);
        let (mut names, mut drawn) = (Names::default(), Vec::new());
        let points = MAX_POINTS / chosen.len().max(1);
        for (((&index, windows), drafts), marks) in
            chosen.iter().zip(windows?).zip(drafts).zip(marks)
        {
            let run = &runs[index];
            let lane =
                |(draft, marks): (Draft, Vec<_>)| draft.lane(&marks, symbols, run, &mut names);
            let heap: Vec<_> = run.heap.iter().map(|point| (point.time, point.used)).collect();
            let duty_cycle = gc_runs.get(index).map_or(&[][..], |gc| &gc.duty_cycles);
            drawn.push(RunTracks {
                index,
                duration: run.duration.max(1),
                lanes: drafts.into_iter().zip(marks).map(lane).collect(),
                windows,
                heap: Curve::of(&heap, points),
                duty_cycle: Curve::of(duty_cycle, points),
            });
        }
        Ok(Self { runs: drawn, names, thinned, all_runs: runs.len() })
    }

    /// A stretch of a run, if that run is drawn.
    pub fn place(&self, run: usize, from: i64, length: i64) -> Option<Place> {
        let is_drawn = self.runs.iter().any(|drawn| drawn.index == run);
        is_drawn.then_some(Place { run, from, to: from.saturating_add(length) })
    }
}

/// The runs that have something to draw, in order. Of too many, the worst.
fn choose_runs(runs: &[Run], pauses: &Pauses, worst: &[Listed]) -> Vec<usize> {
    let is_drawable = |&at: &usize| {
        let Run { pauses, frames, concurrent, host_calls, heap, gaps, .. } = &runs[at];
        let spans = pauses.len() + frames.len() + concurrent.len() + host_calls.len();
        spans + heap.len() + gaps.len() > 0 && runs[at].notice(NoticeCode::Untimed).is_none()
    };
    let mut chosen: Vec<_> = (0..runs.len()).filter(is_drawable).collect();
    chosen.sort_by_cached_key(|&at| {
        let rank = worst.iter().position(|it| it.late.run == at).unwrap_or(usize::MAX);
        (rank, Reverse(pauses.runs[at].totals.max_ns))
    });
    chosen.truncate(MAX_RUNS);
    chosen.sort_unstable();
    chosen
}

/// What is in view when each of a run's late frames is clicked.
fn focus(worst: &[Listed], run: usize) -> Vec<Range<i64>> {
    let around = |Listed { late, extent }: &Listed| {
        let reach = extent.saturating_mul(2);
        late.start_ns.saturating_sub(reach)..late.start_ns.saturating_add(reach)
    };
    worst.iter().filter(|it| it.late.run == run).map(around).collect()
}

fn drafts(symbols: &Symbols, run: &Run) -> Vec<Draft> {
    let whole = |shows, title: &str, tone, len: usize| {
        let members = (0..len as u32).collect();
        (len > 0).then(|| Draft { shows, title: title.into(), thread: None, tone, members })
    };
    let mut drafts = Vec::from_iter(whole(Shows::Frames, "Frames", "frame", run.frames.len()));
    drafts.extend(by_kind_and_thread(symbols, &run.pauses, Shows::Pauses));
    drafts.extend(whole(Shows::HostCalls, "Host calls", "host", run.host_calls.len()));
    drafts.extend(by_kind_and_thread(symbols, &run.concurrent, Shows::Concurrent));
    drafts.extend(whole(Shows::Gaps, "Lost events", "off-cpu", run.gaps.len()));
    drafts
}

fn by_kind_and_thread(symbols: &Symbols, spans: &[Span], shows: Shows) -> Vec<Draft> {
    let mut groups: HashMap<(KindId, Option<ThreadId>), (i64, Vec<u32>)> = HashMap::default();
    for (span, place) in spans.iter().zip(0..) {
        let label = &symbols[span.label];
        let thread =
            (shows == Shows::Pauses && label.scope == Scope::Thread).then_some(span.thread);
        let (longest, members) = groups.entry((label.kind, thread)).or_default();
        *longest = span.duration().max(*longest);
        members.push(place);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|&(key, (longest, _))| (Reverse(longest), key));
    let own = if groups.len() > MAX_LANES { MAX_LANES - 1 } else { groups.len() };
    let rest = groups.split_off(own);
    groups.sort_by_key(|&((kind, thread), _)| (thread, kind));
    let draft = |((kind, thread), (_, members)): ((KindId, Option<ThreadId>), _)| Draft {
        shows,
        title: words::name(&symbols[kind]),
        thread: thread.map(|thread| words::name(&symbols[thread].name)),
        tone: tone(&symbols[kind]),
        members,
    };
    let mut drafts: Vec<_> = groups.into_iter().map(draft).collect();
    if !rest.is_empty() {
        let thread = Some(counted(rest.len() as u64, "track") + " in one");
        let mut members: Vec<_> = rest.into_iter().flat_map(|(_, (_, members))| members).collect();
        members.sort_unstable();
        drafts.push(Draft { shows, title: "other".into(), thread, tone: "other", members });
    }
    drafts
}

impl Draft {
    fn span<'a>(&self, run: &'a Run, place: usize) -> &'a Span {
        match self.shows {
            Shows::HostCalls => &run.host_calls[place].span,
            Shows::Concurrent => &run.concurrent[place],
            _ => &run.pauses[place],
        }
    }

    fn marks(&self, run: &Run, focus: &[Range<i64>], room: usize) -> Vec<Mark> {
        let mark = |member: usize| {
            let at = self.members[member] as usize;
            match self.shows {
                Shows::Frames => Mark::single(run.frames[at].start, run.frames[at].end, at),
                Shows::Gaps => Mark::single(run.gaps[at].start, run.gaps[at].end, at),
                _ => {
                    let (span, steps) = (self.span(run, at), run.steps(self.span(run, at)));
                    let single = Mark::single(span.start, span.end, at);
                    Mark { count: steps.count, longest: steps.longest, ..single }
                }
            }
        };
        thin::marks(self.members.len(), mark, focus, room)
    }

    fn lane(self, marks: &[Mark], symbols: &Symbols, run: &Run, names: &mut Names) -> Lane {
        let name = |mark: &Mark| match self.shows {
            Shows::Frames => signed(run.frames[mark.source].number),
            Shows::Gaps => names.number(&run.gaps[mark.source].reason),
            _ => names.number(&symbols[self.span(run, mark.source).label].name),
        };
        let amount = |mark: &Mark| match self.shows {
            Shows::Frames => run.frames[mark.source].budget,
            Shows::Pauses if mark.count > 1 && !mark.merged => {
                run.steps(&run.pauses[mark.source]).paused
            }
            _ => 0,
        };
        let length = |mark: &Mark| mark.end.saturating_sub(mark.start);
        let longest =
            |mark: &Mark| if mark.longest == length(mark) { 0 } else { mark.longest.max(1) };
        Lane {
            start: marks.iter().map(|mark| mark.start).collect(),
            length: marks.iter().map(length).collect(),
            count: marks.iter().map(|mark| signed(mark.count)).collect(),
            longest: marks.iter().map(longest).collect(),
            name: marks.iter().map(name).collect(),
            amount: marks.iter().map(amount).collect(),
            shows: self.shows,
            title: self.title,
            thread: self.thread,
            tone: self.tone,
        }
    }
}

impl Curve {
    fn of(points: &[(i64, u64)], room: usize) -> Self {
        let points = thin::points(points, room);
        Self {
            time: points.iter().map(|&(time, _)| time).collect(),
            value: points.iter().map(|&(_, value)| signed(value)).collect(),
        }
    }
}
