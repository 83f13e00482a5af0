//! Why each frame was late.

mod blame;

use super::hitches::{self, Gaps};
use super::mmu::obstacle;
use super::parts::Room;
use super::pauses::worst_thread;
use super::view::Picked;
use super::{Cause, Caveats, Distribution, Error, Filling, Hitch, Part, Selection, Sliding};
use crate::schema::Role;
use crate::timeline::{Frame, Gap, Run, Symbols, Timeline};
use crate::window::scale;
use blame::Accountant;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

/// The roles of the events that blame rests on.
const ROLES: &[Role] = &[Role::Pause, Role::Burst, Role::Frame, Role::HostCall, Role::Sample];

/// About how many on-time frames the medians are taken from. More would not move them.
const TYPICAL_FRAMES: u64 = 50_000;

/// The late frames of a recording and their causes. Without frames, its hitches stand in.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Why {
    /// The number of frames.
    pub frames: u64,
    /// How many of them had a budget.
    pub frames_with_budget: u64,
    /// Their budget, if all had the same.
    pub budget_ns: Option<i64>,
    /// How long they took.
    #[serde(rename = "percentiles")]
    pub durations: Distribution,
    /// The window whose hitches stand in for frames, if there are no frames.
    #[serde(flatten)]
    pub sliding: Option<Sliding>,
    /// The late frames or the hitches, in order of run and time.
    pub missed: Vec<Missed>,
    /// Their causes, the costliest first.
    pub causes: Vec<RankedCause>,
    /// What limits this.
    #[serde(flatten)]
    pub caveats: Caveats,
    /// The runs that have pauses but no frames, where others have frames.
    #[serde(skip)]
    pub(crate) runs_left_out: usize,
    /// The longest frame in each of up to 64 equal groups, and whether any was late.
    #[serde(skip)]
    pub(crate) outline: Vec<(i64, bool)>,
}

/// A late frame, or a hitch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Missed {
    /// The frame's number, or the hitch's from 1.
    pub frame: u64,
    /// The run that it is in, by its place in the timeline.
    pub run: usize,
    /// The thread that ran it; `None` for a hitch that all threads felt.
    pub thread: Option<String>,
    /// When it began.
    pub start_ns: i64,
    /// How long the frame took, or the paused time in the hitch.
    pub duration_ns: i64,
    /// The frame's budget, or the window's threshold.
    pub budget_ns: i64,
    /// What is to blame.
    pub cause: Cause,
    /// Exclusive parts that add up to the duration, largest first.
    pub parts: Vec<Part>,
    /// Whether events may be missing from it.
    pub spans_gap: bool,
}

/// All that one cause did in a recording.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RankedCause {
    /// The kind of time.
    pub kind: String,
    /// The phase, chunk or host call.
    pub name: Option<String>,
    /// The guest function.
    pub function: Option<String>,
    /// The frames that it made late.
    pub frames: u64,
    /// The time by which they were late, added up.
    pub over_budget_ns: i64,
    /// The longest of them.
    pub worst_frame: u64,
    /// How long that one took.
    pub worst_ns: i64,
}

impl Why {
    /// The greatest length of an [outline](Self::outline).
    pub(crate) const SLICES: usize = 64;

    /// Explains the late frames of one thread or of all. `sliding` matters only without frames.
    pub fn of(timeline: &Timeline, thread: Option<&str>, sliding: Sliding) -> Result<Self, Error> {
        let symbols = &timeline.symbols;
        let picked = Picked::new(symbols, thread)?;
        let frames = || {
            let frames = timeline.runs.iter().flat_map(|run| &run.frames);
            frames.filter(|frame| picked.has(frame.thread))
        };
        let has_frames = timeline.runs.iter().any(|run| !run.frames.is_empty());
        let late = || -> Result<Vec<Missed>, Error> {
            let (runs, room) = (timeline.runs.iter().enumerate(), &mut Room::new());
            let missed = runs.map(|(index, run)| late_frames(symbols, run, index, picked, room));
            Ok(missed.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        };
        let (missed, of_frames) = rayon::join(
            || if has_frames { late() } else { hitches_as_frames(timeline, thread, sliding) },
            || Self::of_frames(frames()),
        );
        let missed = missed?;
        let mut caveats = Caveats::of(timeline, if has_frames { ROLES } else { Gap::PAUSES });
        let is_left_out =
            |run: &&Run| has_frames && run.frames.is_empty() && !run.pauses.is_empty();
        let runs_left_out = timeline.runs.iter().filter(is_left_out).count();
        if runs_left_out > 0 {
            caveats.inform(format!(
                "runs without frames are left out ({runs_left_out}); `vmrec pauses` explains their hitches"
            ));
        }
        let sliding = (!has_frames).then_some(sliding);
        Ok(Self { sliding, causes: rank(&missed), missed, caveats, runs_left_out, ..of_frames })
    }

    /// The figures that need nothing but the frames.
    fn of_frames<'a>(frames: impl Iterator<Item = &'a Frame> + Clone) -> Self {
        let budget = frames.clone().next().map(|frame| frame.budget);
        let (mut frames_with_budget, mut same_budget) = (0, true);
        let (mut durations, mut late) = (Vec::new(), Vec::new());
        frames.for_each(|frame| {
            frames_with_budget += u64::from(frame.budget > 0);
            same_budget &= Some(frame.budget) == budget;
            durations.push(frame.duration());
            late.push(frame.is_late());
        });
        let slices = Self::SLICES.min(durations.len()) as i64;
        let edge = |slice| scale(durations.len() as i64, slice, slices) as usize;
        let longest_and_late = |places: Range<usize>| {
            (
                durations[places.clone()].iter().copied().fold(0, i64::max),
                late[places].contains(&true),
            )
        };
        Self {
            frames: durations.len() as u64,
            frames_with_budget,
            budget_ns: budget.filter(|&budget| same_budget && budget > 0),
            outline: (0..slices)
                .map(|slice| longest_and_late(edge(slice)..edge(slice + 1)))
                .collect(),
            durations: durations.into_iter().collect(),
            ..Self::default()
        }
    }
}

fn late_frames(
    symbols: &Symbols,
    run: &Run,
    index: usize,
    picked: Picked,
    room: &mut Room,
) -> Result<Vec<Missed>, Error> {
    let frames =
        |late| run.frames.iter().filter(move |it| it.is_late() == late && picked.has(it.thread));
    if frames(true).next().is_none() {
        return Ok(Vec::new());
    }
    // Multiples of the golden ratio spread evenly, and fall in step with no cycle of the program.
    let cutoff = (u64::MAX / run.frames.len() as u64).saturating_mul(TYPICAL_FRAMES);
    let is_typical = |&(place, _): &(u64, _)| place.wrapping_mul(0x9e37_79b9_7f4a_7c15) <= cutoff;
    let typical = (0..).zip(frames(false)).filter(is_typical).map(|(_, frame)| frame);
    let mut accountant = Accountant::new(symbols, run);
    let usual = accountant.medians(symbols.kinds().len(), typical)?;
    accountant.rewind();
    let gaps = Gaps::new(&run.gaps, ROLES);
    let explain = |frame: &Frame| {
        let ledger = accountant.ledger(frame)?;
        let (cause, parts) = (ledger.cause(symbols, &usual), ledger.parts(symbols));
        room.take(&cause, &parts)?;
        Ok(Missed {
            frame: frame.number,
            run: index,
            thread: Some(symbols[frame.thread].name.clone()),
            start_ns: frame.start,
            duration_ns: frame.duration(),
            budget_ns: frame.budget,
            cause,
            parts,
            spans_gap: gaps.touch(&(frame.start..frame.end)),
        })
    };
    frames(true).map(explain).collect()
}

fn hitches_as_frames(
    timeline: &Timeline,
    thread: Option<&str>,
    sliding: Sliding,
) -> Result<Vec<Missed>, Error> {
    let obstacles: Option<Vec<_>> = timeline.runs.iter().map(obstacle).collect();
    if let Some(obstacles) = obstacles {
        let why = obstacles.first().unwrap_or(&"the recording is empty");
        return Err(Error::NoData(format!("there are no frames or hitches to explain: {why}")));
    }
    let symbols = &timeline.symbols;
    let selection = Selection { thread: thread.map(str::to_owned), ..Selection::default() };
    let (mut missed, mut room) = (Vec::new(), Room::new());
    for (index, run) in timeline.runs.iter().enumerate().filter(|(_, run)| obstacle(run).is_none())
    {
        let (view, _) = worst_thread(symbols, run, &selection, sliding)?;
        let (hitches, _) = hitches::find(run, index, &view.paused(), sliding);
        let extents: Vec<_> = hitches.iter().map(Hitch::extent).collect();
        let fillings = hitches::explain(symbols, &view, &extents, &mut room)?;
        for (hitch, filling) in hitches.iter().zip(fillings) {
            let (&Hitch { start_ns, spans_gap, .. }, Filling { paused_ns, parts, cause }) =
                (hitch, filling);
            missed.push(Missed {
                frame: missed.len() as u64 + 1,
                run: index,
                thread: view.thread_name(symbols),
                start_ns,
                duration_ns: paused_ns,
                budget_ns: sliding.threshold_ns,
                cause,
                parts,
                spans_gap,
            });
        }
    }
    Ok(missed)
}

fn rank(missed: &[Missed]) -> Vec<RankedCause> {
    let mut causes = BTreeMap::new();
    for late in missed {
        let Cause { kind, name, function, .. } = &late.cause;
        let ranked = causes.entry((kind, name, function)).or_insert_with(|| RankedCause {
            kind: kind.clone(),
            name: name.clone(),
            function: function.clone(),
            frames: 0,
            over_budget_ns: 0,
            worst_frame: 0,
            worst_ns: -1,
        });
        ranked.frames += 1;
        ranked.over_budget_ns = ranked.over_budget_ns.saturating_add(late.over_budget());
        if late.duration_ns > ranked.worst_ns {
            (ranked.worst_frame, ranked.worst_ns) = (late.frame, late.duration_ns);
        }
    }
    let mut causes: Vec<_> = causes.into_values().collect();
    causes.sort_by_key(|cause| Reverse(cause.over_budget_ns));
    causes
}

impl Missed {
    /// The time by which it was late.
    pub fn over_budget(&self) -> i64 {
        (self.duration_ns - self.budget_ns).max(0)
    }
}
