//! Pause statistics, and the sliding window's verdict.

use super::parts::{Room, ranked};
use super::view::Outermost;
use super::{Caveats, Distribution, Error, Hitch, Selection, Sliding, View, hitches};
use crate::text::nearest;
use crate::timeline::{Gap, KindId, NoticeCode, Run, Symbols, Timeline};
use crate::window::{Paused, Union, scale};
use rayon::prelude::*;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The pauses of a recording: those of each run's worst thread, added up over the runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pauses {
    /// The figures for all kinds together.
    #[serde(flatten)]
    pub totals: Totals,
    /// The window that was used.
    #[serde(flatten)]
    pub sliding: Sliding,
    /// The figures for each kind as if it were alone, largest first. Kinds nest, so they may add up
    /// to more than the totals.
    pub kinds: Vec<KindPauses>,
    /// The hitches, in order of run and time.
    pub hitches: Vec<Hitch>,
    /// Each run by itself.
    pub runs: Vec<RunPauses>,
    /// What limits these figures.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// The figures that add up over runs and recordings. `None` means that the source cannot tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The number of outermost pauses, with each step of a burst as one.
    pub count: Option<u64>,
    /// The length of their union.
    pub total_ns: Option<i64>,
    /// The longest.
    pub max_ns: Option<i64>,
    /// All their lengths.
    #[serde(rename = "percentiles")]
    pub lengths: Distribution,
    /// The time that was recorded.
    pub duration_ns: Option<i64>,
    /// How many of the windows that open each millisecond offend.
    pub windows_over: Option<u64>,
    /// How many such windows there are.
    pub windows_total: Option<u64>,
    /// The paused time in the fullest window, wherever it opens.
    pub worst_paused_ns: Option<i64>,
    /// The number of hitches.
    pub hitch_count: Option<u64>,
}

/// The pauses of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KindPauses {
    /// The kind.
    pub kind: String,
    /// The number of outermost pauses.
    pub count: u64,
    /// The length of their union.
    pub total_ns: i64,
    /// The longest.
    pub max_ns: i64,
    /// All their lengths.
    #[serde(rename = "percentiles")]
    pub lengths: Distribution,
}

/// The pauses of one run's worst thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunPauses {
    /// The recording's id.
    pub id: String,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// When it began, in nanoseconds since 1970. Other times count from here.
    pub start_unix_ns: i64,
    /// The thread; `None` if all felt the same.
    pub thread: Option<String>,
    /// Its figures.
    #[serde(flatten)]
    pub totals: Totals,
    /// The other threads that have pauses of their own, worst first.
    pub other_threads: Vec<ThreadPauses>,
    /// The paused time in the fullest window of each of 64 parts of the run.
    #[serde(skip)]
    pub(crate) outline: Vec<i64>,
}

impl RunPauses {
    /// The length of an [outline](Self::outline).
    pub(crate) const SLICES: i64 = 64;
}

/// The pauses of a thread that was not the worst.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ThreadPauses {
    /// Its name.
    pub thread: String,
    /// The number of outermost pauses.
    pub count: u64,
    /// The length of their union.
    pub total_ns: i64,
    /// The longest.
    pub max_ns: i64,
    /// The paused time in its fullest window.
    pub worst_paused_ns: i64,
}

impl Totals {
    /// Adds up runs or recordings. Those that cannot tell a figure are left out of it.
    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().collect();
        let count = |of: fn(&Self) -> Option<u64>| {
            parts.iter().filter_map(|it| of(it)).reduce(u64::saturating_add)
        };
        let nanos = |of: fn(&Self) -> Option<i64>| {
            parts.iter().filter_map(|it| of(it)).reduce(i64::saturating_add)
        };
        // Pauses in a run of unknown length must not be set against the length of the others.
        let is_untimed = |it: &&Self| it.duration_ns.is_none() && it.total_ns > Some(0);
        Self {
            count: count(|it| it.count),
            total_ns: nanos(|it| it.total_ns),
            max_ns: parts.iter().filter_map(|it| it.max_ns).max(),
            lengths: Distribution::merge(parts.iter().map(|it| &it.lengths)),
            duration_ns: nanos(|it| it.duration_ns).filter(|_| !parts.iter().any(is_untimed)),
            windows_over: count(|it| it.windows_over),
            windows_total: count(|it| it.windows_total),
            worst_paused_ns: parts.iter().filter_map(|it| it.worst_paused_ns).max(),
            hitch_count: count(|it| it.hitch_count),
        }
    }

    /// The share of the recorded time that was paused.
    pub fn paused_share(&self) -> Option<f64> {
        Some(self.total_ns? as f64 / self.duration_ns.filter(|&nanos| nanos > 0)? as f64)
    }
}

impl Pauses {
    /// Analyses a timeline. The worst thread is the one with the fullest window, and of equals the
    /// one that was paused longest.
    pub fn of(timeline: &Timeline, selection: &Selection, sliding: Sliding) -> Result<Self, Error> {
        let symbols = &timeline.symbols;
        let analyse = |(index, run)| OfRun::new(symbols, run, index, selection, sliding);
        let mut of_runs: Vec<_> =
            timeline.runs.par_iter().enumerate().map(analyse).collect::<Result<_, _>>()?;
        explain_worst(symbols, &mut of_runs)?;
        let (mut runs, mut hitches, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
        for of_run in of_runs {
            runs.push(of_run.pauses);
            kinds.extend(of_run.kinds);
            // The first list is kept and not copied, for it may be the only one and huge.
            if hitches.is_empty() {
                hitches = of_run.hitches
            } else {
                hitches.extend(of_run.hitches)
            }
        }
        let mut caveats = Caveats::of(timeline, Gap::PAUSES);
        missing_kinds(timeline, selection).for_each(|kind| caveats.inform(kind.message));
        let totals = match may_hide_pauses(timeline) {
            true => Totals::default(),
            false => Totals::sum(runs.iter().map(|run| &run.totals)),
        };
        Ok(Self { totals, sliding, kinds: sum_kinds(symbols, kinds), hitches, runs, caveats })
    }
}

/// Whether a timeline shows no pause at all, and may still have had some.
pub(super) fn may_hide_pauses(timeline: &Timeline) -> bool {
    let mut runs = timeline.runs.iter().filter(|run| !run.is_companion);
    runs.clone().all(|run| run.pauses.is_empty())
        && runs.any(|run| run.notice(NoticeCode::PausesUnknown).is_some())
}

/// What one run adds to the result.
struct OfRun<'a> {
    view: View<'a>,
    pauses: RunPauses,
    kinds: Vec<OfKind>,
    hitches: Vec<Hitch>,
}

impl<'a> OfRun<'a> {
    fn new(
        symbols: &Symbols,
        run: &'a Run,
        index: usize,
        selection: &Selection,
        sliding: Sliding,
    ) -> Result<Self, Error> {
        let (view, other_threads) = worst_thread(symbols, run, selection, sliding)?;
        let ((lengths, kinds), (totals, outline, hitches)) =
            rayon::join(|| measure(symbols, &view), || slide(&view, index, sliding));
        let totals = match run.notice(NoticeCode::PausesUnknown) {
            Some(_) if view.is_empty() => Totals::default(),
            _ => Totals {
                count: Some(lengths.count()),
                max_ns: Some(lengths.max()),
                lengths,
                ..totals
            },
        };
        let pauses = RunPauses {
            id: run.id.clone(),
            labels: run.labels.clone(),
            start_unix_ns: run.start_unix_ns,
            thread: view.thread_name(symbols).or_else(|| selection.thread.clone()),
            totals,
            other_threads,
            outline,
        };
        Ok(Self { view, pauses, kinds, hitches })
    }
}

fn explain_worst(symbols: &Symbols, runs: &mut [OfRun]) -> Result<(), Error> {
    let worst = Hitch::worst(runs.iter().flat_map(|run| &run.hitches), Hitch::EXPLAINED);
    let Some(least) = worst.into_iter().map(Hitch::rank).max() else { return Ok(()) };
    runs.par_iter_mut().try_for_each(|run| {
        let chosen: Vec<_> = run.hitches.iter_mut().filter(|it| it.rank() <= least).collect();
        let extents: Vec<_> = chosen.iter().map(|hitch| hitch.extent()).collect();
        let fillings = hitches::explain(symbols, &run.view, &extents, &mut Room::new())?;
        for (hitch, filling) in chosen.into_iter().zip(fillings) {
            hitch.filling = Some(Box::new(filling));
        }
        Ok(())
    })
}

pub(crate) fn worst_thread<'a>(
    symbols: &Symbols,
    run: &'a Run,
    selection: &Selection,
    sliding: Sliding,
) -> Result<(View<'a>, Vec<ThreadPauses>), Error> {
    let mut views = View::all(symbols, run, selection)?;
    if views.len() == 1 {
        return Ok((views.remove(0), Vec::new()));
    }
    let rate = |view: View<'a>| {
        let (paused, lengths) = (view.paused(), view.lengths());
        let thread = ThreadPauses {
            thread: view.thread_name(symbols).unwrap_or_default(),
            count: lengths.count(),
            total_ns: paused.total(),
            max_ns: lengths.max(),
            worst_paused_ns: paused.worst(sliding.window_ns, 0..run.duration).paused,
        };
        (view, thread)
    };
    let mut rated: Vec<_> = views.into_par_iter().map(rate).collect();
    rated.sort_by_key(|(_, thread)| Reverse((thread.worst_paused_ns, thread.total_ns)));
    let (worst, _) = rated.remove(0);
    Ok((worst, rated.into_iter().map(|(_, thread)| thread).collect()))
}

/// A kind, its paused time, and the lengths of its pauses.
type OfKind = (KindId, i64, Distribution);

fn measure(symbols: &Symbols, view: &View) -> (Distribution, Vec<OfKind>) {
    let mut kinds: BTreeMap<KindId, (Outermost, Union)> = BTreeMap::new();
    for span in view.spans() {
        let (outermost, union) = kinds.entry(symbols[span.label].kind).or_default();
        outermost.add(view.run, span);
        union.add(view.run.stretch(span), drop);
    }
    let finish =
        |(kind, (all, union)): (_, (Outermost, Union))| (kind, union.finish(drop), all.finish());
    let kinds: Vec<_> = kinds.into_iter().map(finish).collect();
    let all = if let [(_, _, only)] = &kinds[..] { only.clone() } else { view.lengths() };
    (all, kinds)
}

fn slide(view: &View, index: usize, sliding: Sliding) -> (Totals, Vec<i64>, Vec<Hitch>) {
    let (paused, duration) = (view.paused(), view.run.duration);
    let totals = Totals { total_ns: Some(paused.total()), ..Totals::default() };
    if view.run.notice(NoticeCode::Untimed).is_some() {
        return (totals, Vec::new(), Vec::new());
    }
    let ((hitches, windows_over), outline) = rayon::join(
        || hitches::find(view.run, index, &paused, sliding),
        || outline(&paused, sliding.window_ns, duration),
    );
    let totals = Totals {
        duration_ns: Some(duration),
        windows_over: Some(windows_over),
        windows_total: Some((duration as u64).div_ceil(Sliding::STEP as u64)),
        worst_paused_ns: outline.iter().copied().max(),
        hitch_count: Some(hitches.len() as u64),
        ..totals
    };
    (totals, outline, hitches)
}

fn outline(paused: &Paused, window: i64, duration: i64) -> Vec<i64> {
    let edge = |slice| scale(duration, slice, RunPauses::SLICES);
    let fullest = |slice| paused.fullest(window, edge(slice)..=edge(slice + 1)).paused;
    (0..RunPauses::SLICES).map(fullest).collect()
}

fn sum_kinds(symbols: &Symbols, of_runs: Vec<OfKind>) -> Vec<KindPauses> {
    let totals = ranked(of_runs.iter().map(|&(kind, total, _)| (kind, total)));
    let mut lengths: BTreeMap<KindId, Vec<Distribution>> = BTreeMap::new();
    for (kind, _, of_run) in of_runs {
        lengths.entry(kind).or_default().push(of_run);
    }
    let row = |(kind, total_ns)| {
        let lengths = Distribution::merge(&lengths[&kind]);
        let kind = symbols[kind].to_owned();
        KindPauses { kind, count: lengths.count(), total_ns, max_ns: lengths.max(), lengths }
    };
    totals.into_iter().map(row).collect()
}

/// A selected kind that the timeline has no pause of.
pub(super) struct MissingKind {
    pub message: String,
    /// Whether the timeline has one that is spelt much the same.
    pub is_misspelt: bool,
}

pub(super) fn missing_kinds(
    timeline: &Timeline,
    selection: &Selection,
) -> impl Iterator<Item = MissingKind> {
    let symbols = &timeline.symbols;
    let mut is_used = vec![false; symbols.labels().len()];
    if !selection.kinds.is_empty() {
        let pauses = timeline.runs.iter().flat_map(|run| &run.pauses);
        pauses.for_each(|span| is_used[span.label.index()] = true);
    }
    let used = symbols.labels().filter(|label| is_used[label.index()]);
    let present: BTreeSet<&str> = used.map(|label| symbols.kind_of(label)).collect();
    selection.kinds.iter().filter_map(move |kind| {
        // A kind that is asked for too was not what was meant.
        let others =
            present.iter().copied().filter(|it| !selection.kinds.iter().any(|kind| kind == it));
        let hint = nearest(kind, others).map(|near| format!("; did you mean `{near}`?"));
        (!present.contains(kind.as_str())).then(|| MissingKind {
            is_misspelt: hint.is_some(),
            message: format!("there is no pause of the kind `{kind}`{}", hint.unwrap_or_default()),
        })
    })
}
