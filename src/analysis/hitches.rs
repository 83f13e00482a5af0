//! Hitches: runs of windows that hold too much paused time, and what filled them.

use super::parts::{Ledger, Place, Room};
use super::split::Splitter;
use super::{Cause, Error, Part, View};
use crate::schema::Role;
use crate::timeline::{Gap, Run, Symbols};
use crate::window::{Excess, Paused};
use serde::Serialize;
use std::cmp::Reverse;
use std::ops::Range;

/// The sliding window, and the paused time that is too much for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sliding {
    /// The size of the window.
    pub window_ns: i64,
    /// A window offends if it holds strictly more paused time than this.
    pub threshold_ns: i64,
}

impl Sliding {
    /// The distance between the windows that are counted. Hitches do not depend on it.
    pub const STEP: i64 = 1_000_000;

    /// From the opening of a run's first window to the close of its last, or the end of time.
    pub(super) fn extent(self, excess: &Excess, end: i64) -> Range<i64> {
        *excess.starts.start()..excess.starts.end().saturating_add(self.window_ns).min(end)
    }
}

impl Default for Sliding {
    fn default() -> Self {
        Self { window_ns: 30_000_000, threshold_ns: 10_000_000 }
    }
}

/// An unbroken run of offending windows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hitch {
    /// The run that it is in, by its place in the timeline.
    pub run: u32,
    /// Where its first window opens.
    pub start_ns: i64,
    /// Where its last window closes.
    pub end_ns: i64,
    /// The paused time in its fullest window.
    pub worst_paused_ns: i64,
    /// Where that window opens.
    pub worst_start_ns: i64,
    /// Whether pauses may be missing from it.
    pub spans_gap: bool,
    /// What filled it, if it is among the [`Hitch::EXPLAINED`] worst.
    #[serde(flatten)]
    pub filling: Option<Box<Filling>>,
}

/// What filled a [`Hitch`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Filling {
    /// The paused time from its start to its end.
    pub paused_ns: i64,
    /// That time by kind and name, largest first.
    pub parts: Vec<Part>,
    /// The largest kind.
    pub cause: Cause,
}

impl Hitch {
    /// How many of a recording's hitches get a filling. In a long GC log nearly every one of a
    /// million pauses is a hitch; [`Why`](super::Why) explains them all.
    pub const EXPLAINED: usize = 10_000;

    /// The worst few, in order of run and time.
    pub fn worst<'a>(hitches: impl IntoIterator<Item = &'a Self>, few: usize) -> Vec<&'a Self> {
        let (mut kept, mut too_mild) = (Vec::new(), None);
        let prune = |kept: &mut Vec<&Self>| {
            let first_out = (kept.len() > few)
                .then(|| kept.select_nth_unstable_by_key(few, |it| it.rank()).1.rank());
            kept.truncate(few);
            first_out
        };
        for hitch in hitches {
            kept.extend(too_mild.is_none_or(|rank| hitch.rank() < rank).then_some(hitch));
            if kept.len() / 2 > few {
                too_mild = prune(&mut kept);
            }
        }
        prune(&mut kept);
        kept.sort_unstable_by_key(|hitch| (hitch.run, hitch.start_ns));
        kept
    }

    /// Sorts the worst first: by the fullest window, then by length.
    pub(super) fn rank(&self) -> impl Ord + Copy + use<> {
        (Reverse((self.worst_paused_ns, self.end_ns - self.start_ns)), self.run, self.start_ns)
    }

    pub(super) fn extent(&self) -> Range<i64> {
        self.start_ns..self.end_ns
    }
}

/// The hitches of one run, not yet explained, and how many of the counted windows offend.
pub(super) fn find(
    run: &Run,
    index: usize,
    paused: &Paused,
    sliding: Sliding,
) -> (Vec<Hitch>, u64) {
    let gaps = Gaps::new(&run.gaps, Gap::PAUSES);
    let (mut hitches, mut windows_over) = (Vec::new(), 0);
    paused.each_excess(sliding.window_ns, sliding.threshold_ns, 0..run.duration, |excess| {
        let extent = sliding.extent(&excess, run.duration);
        windows_over += excess.steps(Sliding::STEP);
        hitches.push(Hitch {
            run: index as u32,
            start_ns: extent.start,
            end_ns: extent.end,
            worst_paused_ns: excess.worst.paused,
            worst_start_ns: excess.worst.start,
            spans_gap: gaps.touch(&extent),
            filling: None,
        });
    });
    (hitches, windows_over)
}

/// Finds what filled each extent. Hitches overlap where the window is wide, so time is split once,
/// between every two edges, and a ledger slides over the result.
pub(super) fn explain(
    symbols: &Symbols,
    view: &View,
    extents: &[Range<i64>],
    room: &mut Room,
) -> Result<Vec<Filling>, Error> {
    let mut ahead = extents.iter().peekable();
    let in_a_hitch = view.spans().filter(|span| {
        while ahead.next_if(|extent| extent.end <= span.start).is_some() {}
        ahead.peek().is_some_and(|extent| extent.start < span.end)
    });
    let mut splitter = Splitter::of_pauses(symbols, view.run, in_a_hitch);
    let mut edges: Vec<i64> = extents.iter().flat_map(|it| [it.start, it.end]).collect();
    edges.sort_unstable();
    let mut entries = Vec::new();
    for pair in edges.windows(2) {
        splitter.split(view.thread.unwrap_or_default(), pair[0]..pair[1], |share| {
            let place = Place { kind: share.kind, label: Some(share.name), stack: share.stack };
            entries.push((pair[0], place, share.nanos));
        })?;
    }

    let mut ledger = Ledger::default();
    let (mut entering, mut leaving) = (entries.iter().peekable(), entries.iter().peekable());
    let filling = |extent: &Range<i64>| {
        while let Some(&(_, place, nanos)) = entering.next_if(|entry| entry.0 < extent.end) {
            ledger.add(place, nanos);
        }
        while let Some(&(_, place, nanos)) = leaving.next_if(|entry| entry.0 < extent.start) {
            ledger.add(place, -nanos);
        }
        splitter.revisits.spend_on_output(ledger.entries().len())?;
        let (parts, cause) = (ledger.parts(symbols), ledger.cause(symbols, &[]));
        room.take(&cause, &parts)?;
        Ok(Filling { paused_ns: ledger.entries().map(|(_, nanos)| nanos).sum(), parts, cause })
    };
    extents.iter().map(filling).collect()
}

/// The gaps that matter to a result: each one's start, and the latest end so far.
pub(super) struct Gaps(Vec<(i64, i64)>);

impl Gaps {
    pub fn new(gaps: &[Gap], roles: &[Role]) -> Self {
        let reach = gaps.iter().filter(|gap| gap.may_hide(roles)).scan(0, |end, gap| {
            *end = gap.end.max(*end);
            Some((gap.start, *end))
        });
        Self(reach.collect())
    }

    pub fn touch(&self, range: &Range<i64>) -> bool {
        let begun = self.0.partition_point(|&(start, _)| start <= range.end);
        self.0[..begun].last().is_some_and(|&(_, end)| end >= range.start)
    }
}
