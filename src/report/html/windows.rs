//! What the page needs to slide a window over a run.

use super::embed::Column;
use super::{thin, words};
use crate::analysis::{Error, Pauses, RunPauses, Selection, View};
use crate::limits::html::{MAX_PIECES, MAX_SLICES};
use crate::timeline::Timeline;
use crate::window::{Paused, Stretch, scale};
use rayon::prelude::*;
use serde::Serialize;

/// The sizes on offer, in milliseconds, where there are too many pauses to send them all.
const STORED_SIZES: [i64; 6] = [5, 16, 30, 100, 300, 1000];

/// The pauses of the thread that [`Pauses`] found worst.
#[derive(Debug, Serialize)]
pub(super) struct Windows {
    thread: Option<String>,
    source: Source,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    /// The union of the pauses, from which the script computes any window exactly.
    Pieces { start: Column, length: Column, unpaused: Column },
    /// For a few sizes, the fullest window in each of equal slices of the run; and the counts for
    /// the window and threshold that the page opens with.
    Slices { sizes: Vec<(i64, Column)>, hitches: Option<u64>, windows_over: Option<u64> },
}

impl Windows {
    /// The windows of each chosen run that has pauses.
    pub fn of(
        timeline: &Timeline,
        chosen: &[usize],
        selection: &Selection,
        pauses: &Pauses,
    ) -> Result<Vec<Option<Self>>, Error> {
        let union = |&at: &usize| {
            let (symbols, worst) = (&timeline.symbols, &pauses.runs[at]);
            let views = View::all(symbols, &timeline.runs[at], selection)?;
            let is_named = |view: &&View| {
                view.thread.is_none_or(|id| Some(&symbols[id].name) == worst.thread.as_ref())
            };
            // Threads may share a name.
            let mut unions = views.iter().filter(is_named).map(View::paused);
            Ok(unions.find(|it| Some(it.total()) == worst.totals.total_ns).unwrap_or_default())
        };
        let unions = chosen.iter().map(union).collect::<Result<Vec<Paused>, Error>>()?;
        let sizes: Vec<_> = unions.iter().map(|paused| paused.pieces().count()).collect();
        let room = thin::fair_share(sizes.iter().copied(), MAX_PIECES);
        let slices = MAX_SLICES / sizes.iter().filter(|&&size| size > room).count().max(1);
        let windows = |((&at, paused), size): ((&usize, &Paused), usize)| {
            let run = &pauses.runs[at];
            let source = match size {
                0 => return None,
                size if size <= room => Source::pieces(paused),
                _ => Source::slices(paused, run, pauses.sliding.window_ns, slices as i64),
            };
            Some(Self { thread: run.thread.as_deref().map(words::name), source })
        };
        Ok(chosen.iter().zip(&unions).zip(sizes).map(windows).collect())
    }
}

impl Source {
    fn pieces(paused: &Paused) -> Self {
        let column = |of: fn(Stretch) -> i64| paused.pieces().map(of).collect();
        Self::Pieces {
            start: column(|piece| piece.start),
            length: column(|piece| piece.end - piece.start),
            unpaused: column(|piece| piece.end - piece.start - piece.paused),
        }
    }

    fn slices(paused: &Paused, run: &RunPauses, asked: i64, slices: i64) -> Self {
        let mut sizes = Vec::from_iter(STORED_SIZES.map(|ms| ms * 1_000_000));
        sizes.push(asked);
        sizes.sort_unstable();
        sizes.dedup();
        let edge = |slice| scale(run.totals.duration_ns.unwrap_or(0), slice, slices);
        let fullest = |size| {
            let of_slice = |slice| paused.fullest(size, edge(slice)..=edge(slice + 1)).paused;
            (size, (0..slices).map(of_slice).collect())
        };
        Self::Slices {
            sizes: sizes.into_par_iter().map(fullest).collect(),
            hitches: run.totals.hitch_count,
            windows_over: run.totals.windows_over,
        }
    }
}
