//! The late frames, or the hitches, and their causes.

use super::tracks::{Place, Tracks};
use super::words::{self, grouped, moment, nanos, tone, width};
use crate::analysis::{Missed, Pauses, RankedCause, Why};
use crate::limits::html::{MAX_LATE, MAX_ROWS};
use std::cmp::Reverse;
use std::fmt::{self, Display};

const PARTS: usize = 6;
const STACK_LEVELS: usize = 7;

#[derive(Debug)]
pub(super) struct Section {
    pub are_hitches: bool,
    pub rows: Vec<Row>,
    pub causes: Vec<CauseRow>,
    /// How many there are, if not all are listed.
    pub of_all: Option<String>,
}

#[derive(Debug)]
pub(super) struct Row {
    pub title: String,
    pub place: Option<Place>,
    pub at: String,
    pub thread: Option<String>,
    pub duration_ns: i64,
    pub budget_ns: i64,
    pub blame: Blame,
    /// The time of the blamed kind, beside its usual time.
    pub evidence: String,
    /// The widths of its bar and its budget, against the longest listed.
    pub width: String,
    pub budget_width: String,
    pub parts: Vec<PartRow>,
    pub stack: Vec<String>,
    pub spans_gap: bool,
}

#[derive(Debug)]
pub(super) struct PartRow {
    pub blame: Blame,
    pub ns: i64,
    pub width: String,
}

#[derive(Debug)]
pub(super) struct CauseRow {
    pub blame: Blame,
    pub count: String,
    pub over_ns: i64,
    pub width: String,
}

/// A cause in words: `gc (sweep) under spawn`.
#[derive(Debug)]
pub(super) struct Blame {
    pub tone: &'static str,
    pub what: String,
    pub function: Option<(&'static str, String)>,
}

impl Blame {
    pub fn new(kind: &str, name: Option<&str>, function: Option<&str>) -> Self {
        let (what, link) = match (kind, name) {
            ("guest", _) => ("guest code".to_owned(), "in"),
            (_, Some(name)) if !name.is_empty() => (format!("{kind} ({name})"), "under"),
            _ => (kind.to_owned(), "under"),
        };
        let function = function.map(|function| (link, words::name(function)));
        Self { tone: tone(kind), what: words::name(&what), function }
    }
}

impl Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)?;
        self.function.iter().try_for_each(|(link, function)| write!(f, " {link} {function}"))
    }
}

/// A late frame or a hitch that is listed.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    pub late: &'a Missed,
    /// How long it is on the timeline. A hitch is longer than the paused time in it.
    pub extent: i64,
}

/// Those that are listed, the latest first.
pub(super) fn worst<'a>(why: &'a Why, pauses: &Pauses) -> Vec<Listed<'a>> {
    let rank = |late: &&Missed| (Reverse(late.over_budget()), late.run, late.start_ns);
    let mut worst: Vec<_> = why.missed.iter().collect();
    if worst.len() > MAX_LATE {
        worst.select_nth_unstable_by_key(MAX_LATE, rank);
        worst.truncate(MAX_LATE);
    }
    worst.sort_by_key(rank);
    let extent = |late: &Missed| {
        let Some(sliding) = why.sliding else { return late.duration_ns };
        let hitches = &pauses.hitches;
        match hitches
            .binary_search_by_key(&(late.run, late.start_ns), |it| (it.run as usize, it.start_ns))
        {
            Ok(at) => hitches[at].end_ns - late.start_ns,
            Err(_) => late.duration_ns.saturating_add(sliding.window_ns),
        }
    };
    worst.into_iter().map(|late| Listed { late, extent: extent(late) }).collect()
}

impl Section {
    pub fn of(why: &Why, worst: &[Listed], tracks: &Tracks) -> Option<Self> {
        let longest = worst.iter().map(|it| it.late.duration_ns).max()? as f64;
        let most = why.causes.first()?.over_budget_ns as f64;
        let cause = |cause: &RankedCause| CauseRow {
            blame: Blame::new(&cause.kind, cause.name.as_deref(), cause.function.as_deref()),
            count: grouped(cause.frames),
            over_ns: cause.over_budget_ns,
            width: width(cause.over_budget_ns as f64, most),
        };
        let are_hitches = why.sliding.is_some();
        let row = |&Listed { late, extent }: &Listed| {
            let cause = &late.cause;
            let run = (tracks.all_runs > 1).then(|| format!("run {}, ", late.run + 1));
            let usual = match cause.usual_ns {
                _ if are_hitches => String::new(),
                0 => ", usually none".into(),
                usual => format!(", usually {}", nanos(usual)),
            };
            let stack = cause.stack.iter().take(STACK_LEVELS).map(|call| words::name(call));
            Row {
                title: format!("{} {}", if are_hitches { "Hitch" } else { "Frame" }, late.frame),
                place: tracks.place(late.run, late.start_ns, extent),
                at: run.unwrap_or_default() + &moment(late.start_ns),
                thread: late.thread.as_deref().map(words::name),
                duration_ns: late.duration_ns,
                budget_ns: late.budget_ns,
                blame: Blame::new(&cause.kind, cause.name.as_deref(), cause.function.as_deref()),
                evidence: nanos(cause.ns) + &usual,
                width: width(late.duration_ns as f64, longest),
                budget_width: width(late.budget_ns as f64, longest),
                parts: parts(late),
                stack: stack
                    .chain((cause.stack.len() > STACK_LEVELS).then(|| "…".into()))
                    .collect(),
                spans_gap: late.spans_gap,
            }
        };
        Some(Self {
            are_hitches,
            rows: worst.iter().map(row).collect(),
            causes: why.causes.iter().take(MAX_ROWS).map(cause).collect(),
            of_all: (worst.len() < why.missed.len()).then(|| grouped(why.missed.len() as u64)),
        })
    }
}

fn parts(late: &Missed) -> Vec<PartRow> {
    let row = |blame, ns| PartRow { blame, ns, width: width(ns as f64, late.duration_ns as f64) };
    let (largest, rest) = late.parts.split_at(late.parts.len().min(PARTS));
    let named = largest.iter().map(|part| {
        let name = part.name.as_deref();
        row(Blame::new(&part.kind, name, name.filter(|_| part.kind == "guest")), part.ns)
    });
    let rest = (!rest.is_empty()).then(|| {
        let blame = Blame { tone: "unexplained", what: "smaller parts".into(), function: None };
        row(blame, rest.iter().map(|part| part.ns).sum())
    });
    named.chain(rest).collect()
}
