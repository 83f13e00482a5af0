//! Minimum mutator utilisation: the least share of any window that the program had to itself.

use super::pauses::{may_hide_pauses, missing_kinds};
use super::{Caveats, Error, Selection, View};
use crate::timeline::{Gap, NoticeCode, Run, Timeline};
use rayon::prelude::*;
use serde::Serialize;

/// The MMU of a recording at several window sizes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mmu {
    /// One entry for each size.
    pub windows: Vec<MmuWindow>,
    /// What limits these figures.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// The worst window of one size, over all threads and runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MmuWindow {
    /// The size. A run that is shorter is taken whole.
    pub window_ns: i64,
    /// The share of that window that was not paused, from 0 to 1.
    pub mmu: f64,
    /// Where it opens.
    pub worst_start_ns: i64,
    /// The paused time in it.
    pub worst_paused_ns: i64,
    /// The run that it is in, by its place in the timeline.
    pub run: usize,
    /// The thread that felt it; `None` if all did.
    pub thread: Option<String>,
}

impl Mmu {
    /// The MMU at these sizes, or with none given at 1, 2, 5, 10 ms and so on up to the run's length.
    pub fn of(timeline: &Timeline, selection: &Selection, sizes: &[i64]) -> Result<Self, Error> {
        let runs = timeline.runs.iter().enumerate().filter(|(_, run)| obstacle(run).is_none());
        let longest = runs.clone().map(|(_, run)| run.duration).max();
        let Some(longest) = longest.filter(|_| !may_hide_pauses(timeline)) else {
            let why = timeline.runs.iter().find_map(obstacle).unwrap_or("the recording is empty");
            return Err(Error::NoData(format!("there is no MMU: {why}")));
        };
        let sizes = if sizes.is_empty() { &usual_sizes(longest) } else { sizes };
        let mut windows: Vec<MmuWindow> = Vec::new();
        for (index, run) in runs {
            for view in View::all(&timeline.symbols, run, selection)? {
                let paused = view.paused();
                let at_size = |&window_ns: &i64| {
                    let (mmu, worst) = paused.mmu(window_ns, 0..run.duration);
                    MmuWindow {
                        window_ns,
                        mmu,
                        worst_start_ns: worst.start,
                        worst_paused_ns: worst.paused,
                        run: index,
                        thread: view.thread_name(&timeline.symbols),
                    }
                };
                let found: Vec<_> = sizes.par_iter().map(at_size).collect();
                if windows.is_empty() {
                    windows = found;
                    continue;
                }
                for (worst, window) in windows.iter_mut().zip(found) {
                    if window.mmu < worst.mmu {
                        *worst = window;
                    }
                }
            }
        }
        let mut caveats = Caveats::of(timeline, Gap::PAUSES);
        missing_kinds(timeline, selection).for_each(|kind| caveats.inform(kind.message));
        Ok(Self { windows, caveats })
    }
}

/// Why no window can slide over this run.
pub(super) fn obstacle(run: &Run) -> Option<&str> {
    let notice = run.notice(NoticeCode::Untimed).or(run.notice(NoticeCode::PausesUnknown));
    notice.map(|notice| notice.message.as_str())
}

fn usual_sizes(longest: i64) -> Vec<i64> {
    let sizes = (6..=10).flat_map(|power| [1, 2, 5].map(|digit| digit * 10i64.pow(power)));
    sizes.take_while(|&size| size <= longest.max(1_000_000)).collect()
}
