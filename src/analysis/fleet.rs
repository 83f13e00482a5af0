//! One analysis of many recordings, in parallel.

use super::{Check, Pauses, Totals, Verdict};
use rayon::prelude::*;
use serde::Serialize;
use std::fmt::Display;
use std::path::Path;

/// A result for each of many recordings, and their total.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fleet<T, Total> {
    /// The total over the recordings that could be analysed.
    #[serde(flatten)]
    pub total: Total,
    /// How many could not.
    pub failed: usize,
    /// Each recording, in the order given.
    pub recordings: Vec<Member<T>>,
}

/// One recording of a [`Fleet`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Member<T> {
    /// Its path.
    pub file: String,
    /// Its result.
    #[serde(flatten)]
    pub result: Option<T>,
    /// Why it has none.
    pub error: Option<String>,
}

/// How a fleet did against its budgets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// The worst verdict. A recording that could not be read has no data.
    pub verdict: Verdict,
    /// The number of recordings that kept every budget.
    pub passed: usize,
}

impl<T: Send, Total> Fleet<T, Total> {
    pub(crate) fn new<E: Display>(
        files: &[impl AsRef<Path> + Sync],
        analyse: impl Fn(&Path) -> Result<T, E> + Sync,
        total: impl FnOnce(&[Member<T>]) -> Total,
    ) -> Self {
        let member = |path: &Path| {
            let result = analyse(path).map_err(|error| format!("{error:#}"));
            let error = result.as_ref().err().cloned();
            Member { file: path.display().to_string(), result: result.ok(), error }
        };
        let recordings: Vec<_> =
            files.par_iter().with_max_len(1).map(|path| member(path.as_ref())).collect();
        let failed = recordings.iter().filter(|member| member.result.is_none()).count();
        Self { total: total(&recordings), failed, recordings }
    }
}

impl Fleet<Pauses, Totals> {
    /// Calls `analyse` on each file, and adds the figures up. One that fails does not stop the rest.
    pub fn pauses<E: Display>(
        files: &[impl AsRef<Path> + Sync],
        analyse: impl Fn(&Path) -> Result<Pauses, E> + Sync,
    ) -> Self {
        Self::new(files, analyse, |members| {
            Totals::sum(members.iter().filter_map(|member| Some(&member.result.as_ref()?.totals)))
        })
    }
}

impl Fleet<Check, Tally> {
    /// Calls `analyse` on each file, and tallies the verdicts. One that fails does not stop the rest.
    pub fn check<E: Display>(
        files: &[impl AsRef<Path> + Sync],
        analyse: impl Fn(&Path) -> Result<Check, E> + Sync,
    ) -> Self {
        Self::new(files, analyse, |members| {
            let verdicts = members
                .iter()
                .map(|it| it.result.as_ref().map_or(Verdict::NoData, |check| check.verdict));
            let passed = verdicts.clone().filter(|&verdict| verdict == Verdict::Passed).count();
            Tally { verdict: verdicts.max().unwrap_or(Verdict::NoData), passed }
        })
    }
}
