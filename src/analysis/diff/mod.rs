//! Two recordings side by side, with each regression told from noise.

mod noise;

pub use noise::Trend;

use super::parts::ranked;
use super::{Amount, Caveats, Distribution, Error, Mmu, Pauses, Selection, Shape, Sliding};
use super::{Tree, TreeOptions, Why};
use crate::text::Nanos;
use crate::timeline::Timeline;
use crate::window::scale;
use noise::{Judgement, Noise};
use serde::Serialize;
use std::collections::BTreeMap;

const MS: i64 = 1_000_000;
/// The least change that matters in a percentile, and in a figure that a run gives once.
const PERCENTILE_FLOOR: i64 = MS / 4;
const ONCE_FLOOR: i64 = 10 * MS;
/// The least change that matters in the paused share of a run.
const SHARE_FLOOR: f64 = 0.01;
const MMU_WINDOWS: [i64; 3] = [16 * MS, 100 * MS, 1000 * MS];
const HOT_FUNCTIONS: usize = 10;

/// All that is compared of one recording.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// Its pauses.
    pub pauses: Pauses,
    /// Its MMU, if it has one.
    pub mmu: Option<Mmu>,
    /// Its late frames or hitches, if it can have any.
    pub why: Option<Why>,
    /// Its flat profile, if it has samples.
    pub functions: Option<Tree>,
}

/// How a new recording differs from an old one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// Whether any figure got worse.
    pub regressed: bool,
    /// How much two runs of one program were allowed to differ, as a share.
    pub tolerance: f64,
    /// The distribution of pauses.
    pub pauses: Vec<Change>,
    /// The distribution of frames, if both have frames.
    pub frames: Vec<Change>,
    /// The MMU.
    pub mmu: Vec<Change>,
    /// Time over budget by cause. The old figure is scaled to the length of the new recording.
    pub causes: Vec<Change>,
    /// The hottest functions' shares of the samples.
    pub functions: Vec<Change>,
    /// What limits the old figures.
    pub old: Caveats,
    /// What limits the new figures.
    pub new: Caveats,
}

/// One figure, before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What it measures.
    pub name: String,
    /// Before.
    pub old: Amount,
    /// After.
    pub new: Amount,
    /// The verdict.
    pub trend: Trend,
    /// The reason for the verdict.
    pub reason: &'static str,
}

impl Profile {
    /// Analyses a timeline that was loaded with [`Load::why`](crate::timeline::Load::why).
    pub fn of(timeline: &Timeline, selection: &Selection) -> Result<Self, Error> {
        fn optional<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
            if matches!(result, Err(Error::NoData(_))) { Ok(None) } else { result.map(Some) }
        }
        let thread = selection.thread.clone();
        Ok(Self {
            pauses: Pauses::of(timeline, selection, Sliding::default())?,
            mmu: optional(Mmu::of(timeline, selection, &MMU_WINDOWS))?,
            why: optional(Why::of(timeline, thread.as_deref(), Sliding::default()))?,
            functions: optional(Tree::of(
                timeline,
                &TreeOptions { shape: Shape::Flat, thread, ..TreeOptions::default() },
            ))?,
        })
    }

    fn frames(&self) -> u64 {
        self.why.as_ref().map_or(0, |why| why.frames)
    }

    fn caveats(&self) -> Caveats {
        self.why.as_ref().map_or(&self.pauses.caveats, |why| &why.caveats).clone()
    }
}

impl Diff {
    /// How much two runs of one program may differ, unless the caller knows better.
    pub const TOLERANCE: f64 = 0.25;

    /// A figure that a run gives only once has no spread to go by, so it gets this many tolerances.
    pub(crate) const ONCE: f64 = 3.0;

    /// Compares two recordings.
    pub fn of(old: &Profile, new: &Profile, tolerance: f64) -> Result<Self, Error> {
        for (side, profile) in [("old", old), ("new", new)] {
            let count = profile.pauses.totals.count;
            if count.unwrap_or(0) == 0 && profile.frames() == 0 {
                return Err(Error::NoData(format!(
                    "the {side} recording has no pauses or frames to compare"
                )));
            }
        }
        if (old.frames() == 0) != (new.frames() == 0) {
            let side = if old.frames() == 0 { "old" } else { "new" };
            return Err(Error::NoData(format!(
                "only the {side} recording has no frames; record both with the same settings"
            )));
        }
        let (sides, noise) = ([old, new], Noise(tolerance));
        let mut diff = Self {
            regressed: false,
            tolerance,
            pauses: pauses(sides, noise),
            frames: frames(sides, noise).unwrap_or_default(),
            mmu: mmu(sides, noise).unwrap_or_default(),
            causes: causes(sides, noise).unwrap_or_default(),
            functions: functions(sides).unwrap_or_default(),
            old: old.caveats(),
            new: new.caveats(),
        };
        diff.regressed = diff.regressions().count() > 0;
        Ok(diff)
    }

    /// Each group of figures, with its title.
    pub(crate) fn sections(&self) -> [(&'static str, &[Change]); 5] {
        [
            ("Pauses", &self.pauses),
            ("Frames", &self.frames),
            ("MMU", &self.mmu),
            ("Time over budget", &self.causes),
            ("Hot functions", &self.functions),
        ]
    }

    /// The figures that got worse.
    pub fn regressions(&self) -> impl Iterator<Item = &Change> {
        let changes = self.sections().into_iter().flat_map(|(_, changes)| changes);
        changes.filter(|change| change.trend == Trend::Worse)
    }
}

const UNJUDGED: Judgement = (Trend::Unjudged, "");

fn change(name: impl Into<String>, [old, new]: [Amount; 2], (trend, reason): Judgement) -> Change {
    Change { name: name.into(), old, new, trend, reason }
}

fn both<T>([old, new]: [Option<T>; 2]) -> Option<[T; 2]> {
    Some([old?, new?])
}

fn distribution(of: &str, sides: [&Distribution; 2], noise: Noise) -> Vec<Change> {
    let mut changes =
        vec![change(format!("{of}s"), sides.map(|it| Amount::Count(it.count())), UNJUDGED)];
    for percent in [50.0, 90.0, 99.0] {
        let values = sides.map(|side| Amount::Ns(side.percentile(percent)));
        let judgement = noise.percentile(sides, percent, PERCENTILE_FLOOR);
        changes.push(change(format!("p{percent} {of}"), values, judgement));
    }
    let [old, new] = sides.map(Distribution::max);
    let judgement = noise.once(old as f64, new as f64, ONCE_FLOOR as f64);
    changes.push(change(format!("longest {of}"), [old, new].map(Amount::Ns), judgement));
    changes
}

fn pauses(sides: [&Profile; 2], noise: Noise) -> Vec<Change> {
    let totals = sides.map(|side| &side.pauses.totals);
    let mut changes = distribution("pause", totals.map(|it| &it.lengths), noise);
    if let Some([old, new]) = both(totals.map(|it| it.paused_share())) {
        // With frames, a run whose own code got faster would seem to pause more.
        let judgement = match both(sides.map(|it| Some(it.frames()).filter(|&frames| frames > 0))) {
            Some(_) => UNJUDGED,
            None => noise.share(old, new, SHARE_FLOOR),
        };
        changes.push(change("time paused", [old, new].map(Amount::Share), judgement));
    }
    changes
}

fn frames(sides: [&Profile; 2], noise: Noise) -> Option<Vec<Change>> {
    let whys = both(sides.map(|side| side.why.as_ref().filter(|why| why.frames > 0)))?;
    let mut changes = distribution("frame", whys.map(|why| &why.durations), noise);
    let late = whys.map(|why| (why.missed.len() as u64, why.frames));
    changes.push(change(
        "late frames",
        late.map(|(count, _)| Amount::Count(count)),
        noise.rate(late),
    ));
    Some(changes)
}

fn mmu(sides: [&Profile; 2], noise: Noise) -> Option<Vec<Change>> {
    let [old, new] = both(sides.map(|side| side.mmu.as_ref()))?;
    let row = |(old, new): (&super::MmuWindow, &super::MmuWindow)| {
        let paused = [old, new].map(|window| window.worst_paused_ns as f64);
        let judgement = noise.once(paused[0], paused[1], ONCE_FLOOR as f64);
        let shares = [old, new].map(|window| Amount::Share(window.mmu));
        change(format!("MMU at {}", Nanos(old.window_ns)), shares, judgement)
    };
    Some(old.windows.iter().zip(&new.windows).map(row).collect())
}

/// Each part of a late frame takes its share of the time over budget. Unlike a count of causes,
/// that does not jump when a frame slips just over, or when two parts trade first place.
fn causes(sides: [&Profile; 2], noise: Noise) -> Option<Vec<Change>> {
    let whys = both(sides.map(|side| side.why.as_ref()))?;
    let [old_length, new_length] = match whys.map(|why| why.frames) {
        [0, 0] => {
            both(sides.map(|side| side.pauses.totals.duration_ns))?.map(|it| it.max(1) as f64)
        }
        frames => frames.map(|frames| frames as f64),
    };
    let mut rows: BTreeMap<(&str, Option<&str>), [f64; 2]> = BTreeMap::new();
    for (side, factor) in [new_length / old_length, 1.0].into_iter().enumerate() {
        for late in &whys[side].missed {
            for part in &late.parts {
                // Which phase a frame meets is chance.
                let name =
                    part.name.as_deref().filter(|_| !["gc", "safepoint"].contains(&&*part.kind));
                let share = scale(late.over_budget(), part.ns, late.duration_ns);
                rows.entry((&part.kind, name)).or_default()[side] += share as f64 * factor;
            }
        }
    }
    let largest = ranked(rows.iter().map(|(key, [old, new])| (key, old.max(*new) as i64)));
    let row = |(key @ &(kind, name), _): (&(&str, Option<&str>), i64)| {
        let [old, new] = rows[key];
        let judgement = match kind {
            "off-cpu" => (Trend::Unjudged, "depends on the machine's load"),
            _ => noise.once(old, new, ONCE_FLOOR as f64),
        };
        let name = name.map_or(kind.to_owned(), |name| format!("{kind}: {name}"));
        change(name, [old, new].map(|nanos| Amount::Ns(nanos as i64)), judgement)
    };
    Some(largest.into_iter().filter(|&(_, nanos)| nanos >= MS).map(row).collect())
}

fn functions(sides: [&Profile; 2]) -> Option<Vec<Change>> {
    let trees = both(sides.map(|side| side.functions.as_ref()))?;
    let mut shares: BTreeMap<&str, [f64; 2]> = BTreeMap::new();
    for (side, tree) in trees.into_iter().enumerate() {
        for node in tree.nodes.iter().filter(|node| node.own > 0) {
            shares.entry(tree.name(node)).or_default()[side] =
                node.own as f64 / tree.total() as f64;
        }
    }
    let mut shares: Vec<_> = shares.into_iter().collect();
    shares.sort_by(|(_, a), (_, b)| b[0].max(b[1]).total_cmp(&a[0].max(a[1])));
    let row = |(name, shares): (&str, [f64; 2])| change(name, shares.map(Amount::Share), UNJUDGED);
    Some(shares.into_iter().take(HOT_FUNCTIONS).map(row).collect())
}
