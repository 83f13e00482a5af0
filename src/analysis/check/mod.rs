//! Holds a recording against budgets. Each must hold for every thread of every run.

mod budgets;

pub use budgets::{Budgets, Limit, MissedLimit, MmuLimit, Percent, PercentileLimit};

use super::pauses::missing_kinds;
use super::view::Picked;
use super::{Caveats, Error, Selection, View};
use crate::schema::Role;
use crate::timeline::{Gap, Load, NoticeCode, Run, Timeline};
use serde::Serialize;
use std::cell::LazyCell;

/// How a recording did against its budgets.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The worst verdict of any budget.
    pub verdict: Verdict,
    /// Each budget.
    pub budgets: Vec<Checked>,
    /// What limits the result.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// Whether a budget was kept, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It was.
    Passed,
    /// What is left keeps it, but loss or damage could hide a breach.
    Unproven,
    /// It was not.
    Broken,
    /// The recording has nothing to hold against it.
    NoData,
}

/// One budget, and the worst that any thread of any run did against it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// The flag that sets it, such as `max-pause`.
    pub budget: &'static str,
    /// What is measured, such as `MMU at 16.0 ms`.
    pub measure: String,
    /// The limit.
    pub limit: Amount,
    /// What was measured.
    pub actual: Option<Amount>,
    /// The verdict.
    pub verdict: Verdict,
    /// The run of the worst case, by its place in the timeline.
    pub run: Option<usize>,
    /// The thread of the worst case, if threads differ.
    pub thread: Option<String>,
    /// When the worst case began, if it has a time.
    pub start_ns: Option<i64>,
    /// What is missing, if the verdict is for want of data.
    pub missing: Option<String>,
}

/// A figure with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Amount {
    /// Nanoseconds.
    Ns(i64),
    /// A number of things.
    Count(u64),
    /// A share from 0 to 1.
    Share(f64),
}

impl Amount {
    /// The figure alone.
    pub fn value(self) -> f64 {
        match self {
            Self::Ns(nanos) => nanos as f64,
            Self::Count(count) => count as f64,
            Self::Share(share) => share,
        }
    }
}

impl Budgets {
    /// The least that has to be loaded to check these budgets.
    pub fn load(&self) -> Load {
        Load {
            frames: self.max_missed.is_some(),
            frame_event: self.frame.clone(),
            frame_budget: self.budget.map(|limit| limit.0),
            every_thread: self.thread.is_some(),
            ..Load::pauses()
        }
    }
}

#[derive(Clone, Copy)]
enum Rule {
    Pause(Limit),
    Percentile(PercentileLimit),
    Mmu(MmuLimit),
    GcShare(Percent),
    Missed(MissedLimit),
}

/// How one thread or run did against one rule.
struct Case {
    actual: Amount,
    is_breach: bool,
    start: Option<i64>,
}

impl Check {
    /// Checks a timeline that was loaded with at least [`Budgets::load`].
    pub fn of(timeline: &Timeline, budgets: &Budgets) -> Result<Self, Error> {
        if budgets.max_missed.is_some() && !timeline.load.has_frames_of(&budgets.load()) {
            let advice =
                "the timeline's frames are not those of the budgets; load it with `Budgets::load`";
            return Err(Error::NoData(advice.into()));
        }
        let rules: Vec<Rule> = (budgets.max_pause.map(Rule::Pause).into_iter())
            .chain(budgets.max_percentile.iter().copied().map(Rule::Percentile))
            .chain(budgets.min_mmu.iter().copied().map(Rule::Mmu))
            .chain(budgets.max_gc_share.map(Rule::GcShare))
            .chain(budgets.max_missed.map(Rule::Missed))
            .collect();
        let selection = Selection { kinds: budgets.kind.clone(), thread: budgets.thread.clone() };
        let mut checked: Vec<_> = rules.iter().map(|rule| rule.unchecked()).collect();
        let missing_kinds: Vec<_> = missing_kinds(timeline, &selection).collect();
        let misspelt = missing_kinds.iter().find(|kind| kind.is_misspelt);
        for (index, run) in timeline.runs.iter().enumerate() {
            measure(timeline, index, &selection, &rules, &mut checked)?;
            for (rule, checked) in rules.iter().zip(&mut checked) {
                checked.missing = checked.missing.take().or_else(|| rule.obstacle(run));
            }
        }
        for (rule, checked) in rules.iter().zip(&mut checked) {
            if checked.actual.is_none() && checked.missing.is_none() {
                checked.missing = Some(rule.nothing_to_check(timeline, &selection));
            }
            if let Some(kind) = misspelt.filter(|_| rule.heeds_kinds()) {
                checked.missing = Some(kind.message.clone());
            }
            checked.verdict = match checked.verdict {
                Verdict::Broken => Verdict::Broken,
                _ if checked.missing.is_some() => Verdict::NoData,
                _ if !Caveats::of(timeline, rule.roles()).complete => Verdict::Unproven,
                _ => Verdict::Passed,
            };
        }
        let roles: Vec<Role> = rules.iter().flat_map(|rule| rule.roles()).copied().collect();
        let mut caveats = Caveats::of(timeline, &roles);
        missing_kinds.into_iter().for_each(|kind| caveats.inform(kind.message));
        let verdict = checked.iter().map(|it| it.verdict).max().unwrap_or(Verdict::NoData);
        Ok(Self { verdict, budgets: checked, caveats })
    }
}

/// Holds each thread of one run against the rules.
fn measure(
    timeline: &Timeline,
    index: usize,
    selection: &Selection,
    rules: &[Rule],
    checked: &mut [Checked],
) -> Result<(), Error> {
    let (symbols, run) = (&timeline.symbols, &timeline.runs[index]);
    let mut record = |thread: Option<String>, case_for: &dyn Fn(Rule) -> Option<Case>| {
        for (&rule, checked) in rules.iter().zip(&mut *checked) {
            let Some(case) = rule.obstacle(run).is_none().then(|| case_for(rule)).flatten() else {
                continue;
            };
            let sign = if matches!(rule, Rule::Mmu(_)) { -1.0 } else { 1.0 };
            if checked.actual.is_none_or(|worst| sign * case.actual.value() > sign * worst.value())
            {
                (checked.actual, checked.start_ns) = (Some(case.actual), case.start);
                (checked.run, checked.thread) = (Some(index), thread.clone());
            }
            if case.is_breach {
                checked.verdict = Verdict::Broken;
            }
        }
    };
    for view in View::all(symbols, run, selection)?.iter().filter(|view| !view.is_empty()) {
        let (lengths, paused) = (LazyCell::new(|| view.lengths()), LazyCell::new(|| view.paused()));
        let length = |nanos, limit, start| Case {
            actual: Amount::Ns(nanos),
            is_breach: nanos > limit,
            start,
        };
        record(view.thread_name(symbols), &|rule| match rule {
            Rule::Pause(Limit(limit)) => {
                let longest = view.spans().min_by_key(|span| -run.steps(span).longest);
                let start = longest.filter(|_| run.notice(NoticeCode::Untimed).is_none());
                Some(length(lengths.max(), limit, start.map(|span| span.start)))
            }
            Rule::Percentile(limit) => {
                Some(length(lengths.percentile(limit.percent), limit.max_ns, None))
            }
            Rule::Mmu(MmuLimit { window_ns, min }) => {
                let (mmu, worst) = paused.mmu(window_ns, 0..run.duration);
                let is_breach =
                    Percent(100.0 - min.0).is_exceeded(worst.paused, window_ns.min(run.duration));
                Some(Case { actual: Amount::Share(mmu), is_breach, start: Some(worst.start) })
            }
            _ => None,
        });
    }
    if rules.iter().any(|rule| matches!(rule, Rule::GcShare(_))) {
        let collections = Selection { kinds: vec!["gc".into()], ..selection.clone() };
        for view in View::all(symbols, run, &collections)?.iter().filter(|view| !view.is_empty()) {
            record(view.thread_name(symbols), &|rule| match rule {
                Rule::GcShare(limit) => Some(share(view.paused().total(), run.duration, limit)),
                _ => None,
            });
        }
    }
    let picked = Picked::new(symbols, selection.thread.as_deref())?;
    let frames = run.frames.iter().filter(|frame| frame.budget > 0 && picked.has(frame.thread));
    let (count, late) = (frames.clone().count(), frames.filter(|frame| frame.is_late()));
    record(None, &|rule| {
        let Rule::Missed(limit) = rule else { return None };
        let missed = late.clone().count() as u64;
        let case = match limit {
            MissedLimit::Count(limit) => {
                Case { actual: Amount::Count(missed), is_breach: missed > limit, start: None }
            }
            MissedLimit::Share(limit) => share(missed as i64, count as i64, limit),
        };
        (count > 0).then(|| Case { start: late.clone().next().map(|frame| frame.start), ..case })
    });
    Ok(())
}

fn share(part: i64, whole: i64, limit: Percent) -> Case {
    let actual = Amount::Share(part as f64 / whole.max(1) as f64);
    Case { actual, is_breach: limit.is_exceeded(part, whole), start: None }
}

impl Rule {
    fn unchecked(self) -> Checked {
        let share = |Percent(percent)| Amount::Share(percent / 100.0);
        let (budget, measure, limit) = match self {
            Self::Pause(Limit(max)) => ("max-pause", "longest pause".into(), Amount::Ns(max)),
            Self::Percentile(PercentileLimit { percent, max_ns }) => {
                ("max-percentile", format!("p{percent} pause"), Amount::Ns(max_ns))
            }
            Self::Mmu(MmuLimit { window_ns, min }) => {
                ("min-mmu", format!("MMU at {}", crate::text::Nanos(window_ns)), share(min))
            }
            Self::GcShare(max) => ("max-gc-share", "time in GC".into(), share(max)),
            Self::Missed(MissedLimit::Count(max)) => {
                ("max-missed", "late frames".into(), Amount::Count(max))
            }
            Self::Missed(MissedLimit::Share(max)) => {
                ("max-missed", "late frames".into(), share(max))
            }
        };
        let verdict = Verdict::Passed;
        Checked {
            budget,
            measure,
            limit,
            actual: None,
            verdict,
            run: None,
            thread: None,
            start_ns: None,
            missing: None,
        }
    }

    fn heeds_kinds(self) -> bool {
        matches!(self, Self::Pause(_) | Self::Percentile(_) | Self::Mmu(_))
    }

    fn roles(self) -> &'static [Role] {
        if matches!(self, Self::Missed(_)) { &[Role::Frame] } else { Gap::PAUSES }
    }

    /// Why this rule cannot be checked on a run, whatever it holds.
    fn obstacle(self, run: &Run) -> Option<String> {
        let codes: &[NoticeCode] = match self {
            _ if run.is_companion => &[],
            Self::Pause(_) | Self::Percentile(_) => &[NoticeCode::PausesUnknown],
            Self::Mmu(_) | Self::GcShare(_) => &[NoticeCode::PausesUnknown, NoticeCode::Untimed],
            Self::Missed(_) => &[],
        };
        codes.iter().find_map(|&code| run.notice(code)).map(|notice| notice.message.clone())
    }

    fn nothing_to_check(self, timeline: &Timeline, selection: &Selection) -> String {
        let has_frames = timeline.runs.iter().any(|run| !run.frames.is_empty());
        let what = match self {
            Self::Missed(_) if has_frames => {
                "no frame with a budget (give one with --budget)".into()
            }
            Self::Missed(_) => "no frames (name an event with --frame)".into(),
            Self::GcShare(_) => "no GC pauses".into(),
            _ if selection.kinds.is_empty() => "no pauses".into(),
            _ => format!("no pauses of the kind {}", selection.kinds.join(" or ")),
        };
        let whose = if selection.thread.is_some() { "thread" } else { "recording" };
        format!("the {whose} has {what}")
    }
}
