//! The top of the page: the verdict, the main figures, and what limits them.

use super::Options;
use super::late::Blame;
use super::words::{self, counted, grouped, known, nanos, percent};
use crate::analysis::{Caveats, Pauses, Selection, Totals, Why};
use crate::limits::html::MAX_ROWS;
use std::path::Path;

/// How many labels of a recording, and how many warnings, are shown.
const LISTED: usize = MAX_ROWS / 4;

#[derive(Debug)]
pub(super) struct Summary {
    /// When and where it was recorded.
    pub facts: Vec<String>,
    /// `late`, `fine`, or `unknown` if nothing can be promised.
    pub mood: &'static str,
    pub headline: String,
    pub explanation: String,
    pub figures: Vec<Figure>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Figure {
    pub label: &'static str,
    pub text: String,
    /// The number as `--json` has it.
    pub exact: String,
    pub remark: String,
}

impl Summary {
    pub fn of(
        pauses: &Pauses,
        why: Option<&Why>,
        Options { selection, files, .. }: &Options,
        caveats: &Caveats,
    ) -> Self {
        let with_frames = why.filter(|why| why.frames > 0);
        let (is_late, headline) = match with_frames {
            Some(why) if why.frames_with_budget > 0 => frame_verdict(why),
            _ => pause_verdict(pauses),
        };
        let mood = match is_late {
            Some(true) => "late",
            Some(false)
                if caveats.complete && with_frames.is_none_or(|why| why.runs_left_out == 0) =>
            {
                "fine"
            }
            _ => "unknown",
        };
        // Hitches of some kinds only have other causes than those of all kinds.
        let blamed = why.filter(|why| why.frames > 0 || selection.kinds.is_empty());
        let explanation = blamed.and_then(costliest).or_else(|| longest(&pauses.totals));
        Self {
            facts: facts(pauses, selection),
            mood,
            headline,
            explanation: explanation.unwrap_or_default(),
            figures: figures(pauses, with_frames),
            warnings: warnings(caveats, files),
        }
    }
}

fn frame_verdict(why: &Why) -> (Option<bool>, String) {
    let budget =
        why.budget_ns.map_or("their budget".into(), |it| format!("the {} budget", nanos(it)));
    let late = if why.missed.is_empty() { "None".into() } else { grouped(why.missed.len() as u64) };
    let frames = counted(why.frames, "frame");
    (Some(!why.missed.is_empty()), format!("{late} of {frames} missed {budget}."))
}

fn pause_verdict(Pauses { totals, sliding, .. }: &Pauses) -> (Option<bool>, String) {
    let [window, threshold] = [sliding.window_ns, sliding.threshold_ns].map(nanos);
    match (totals.count, totals.hitch_count) {
        (None, _) => (None, "The source does not tell of its pauses.".into()),
        (Some(0), _) => (None, "No pauses were recorded.".into()),
        (Some(count), None) => (None, format!("{}, at unknown times.", counted(count, "pause"))),
        (_, Some(0)) => {
            (Some(false), format!("No hitches: no {window} held more than {threshold} of pauses."))
        }
        (_, Some(hitches)) => {
            let hitches = counted(hitches, "hitch");
            (Some(true), format!("{hitches} had more than {threshold} of pauses in {window}."))
        }
    }
}

fn costliest(why: &Why) -> Option<String> {
    let (cause, worst) =
        (why.causes.first()?, why.missed.iter().max_by_key(|it| it.over_budget())?);
    let blame = Blame::new(&cause.kind, cause.name.as_deref(), cause.function.as_deref());
    let (took, at) = (nanos(worst.duration_ns), words::moment(worst.start_ns));
    let (noun, limit, worst) = match why.sliding {
        Some(_) => ("hitch", "threshold", format!("The worst, at {at}, was paused for {took}.")),
        None => ("frame", "budget", format!("The worst, frame {}, took {took}.", worst.frame)),
    };
    let (count, over) = (counted(cause.frames, noun), nanos(cause.over_budget_ns));
    Some(format!("The costliest cause is {blame}: {over} over the {limit} in {count}. {worst}"))
}

fn longest(totals: &Totals) -> Option<String> {
    let (count, longest) = (totals.count.filter(|&count| count > 0)?, nanos(totals.max_ns?));
    let (pauses, total) = (counted(count, "pause"), nanos(totals.total_ns?));
    Some(match count {
        1 => format!("The one pause took {longest}."),
        _ => format!("{pauses} took {total} in all, and the longest {longest}."),
    })
}

fn figures(pauses: &Pauses, why: Option<&Why>) -> Vec<Figure> {
    let count = |label, count: u64, remark| Figure {
        label,
        text: grouped(count),
        exact: count.to_string(),
        remark,
    };
    let time = |label, time: i64, remark| Figure {
        label,
        text: nanos(time),
        exact: time.to_string(),
        remark,
    };
    let mut figures = Vec::new();
    if let Some(why) = why {
        let (late, spread) = (why.missed.len() as u64, why.durations.spread());
        let share = percent(late as f64 / why.frames as f64);
        figures.extend([
            count("Late frames", late, format!("{share} of {}", grouped(why.frames))),
            time("Median frame", spread.p50_ns, format!("p99 {}", nanos(spread.p99_ns))),
        ]);
    }
    let totals = &pauses.totals;
    if let (Some(pause_count @ 1..), Some(total)) = (totals.count, totals.total_ns) {
        let spread = totals.lengths.spread();
        let share = totals.paused_share().map(|share| format!("{} of the time", percent(share)));
        figures.extend([
            count("Pauses", pause_count, format!("median {}", nanos(spread.p50_ns))),
            time("Longest pause", totals.lengths.max(), format!("p99 {}", nanos(spread.p99_ns))),
            time("Paused", total, share.unwrap_or_default()),
        ]);
        figures.extend(totals.hitch_count.map(|hitches| {
            let (window, fullest) =
                (pauses.sliding.window_ns, known(totals.worst_paused_ns, nanos));
            count("Hitches", hitches, format!("at worst {fullest} in {}", nanos(window)))
        }));
    }
    figures
}

fn facts(pauses: &Pauses, selection: &Selection) -> Vec<String> {
    let mut facts = Vec::new();
    // A log without dates starts in 1970.
    let start = pauses.runs.first().and_then(|run| {
        let start = jiff::Timestamp::from_nanosecond(run.start_unix_ns.into()).ok()?;
        (start.as_second() > 365 * 86_400).then(|| start.strftime("%F %T UTC").to_string())
    });
    facts.extend(start);
    facts.extend(pauses.totals.duration_ns.map(|duration| nanos(duration) + " recorded"));
    match &pauses.runs[..] {
        [run] => {
            let labels = run.labels.iter().take(LISTED);
            facts.extend(labels.map(|(key, value)| format!("{key}={value}")));
            facts.extend(run.thread.iter().map(|thread| format!("pauses of thread {thread}")));
        }
        runs => facts.push(counted(runs.len() as u64, "run")),
    }
    if !selection.kinds.is_empty() {
        facts.push(format!("only {} pauses count", selection.kinds.join(", ")));
    }
    facts.iter().map(|fact| words::name(fact)).collect()
}

/// What the reader and the recording have to say, the lost events first.
pub(super) fn warnings(caveats: &Caveats, files: &[impl AsRef<Path>]) -> Vec<String> {
    let findings = caveats.findings.iter().map(|finding| finding.message.clone());
    let mut warnings: Vec<_> = caveats.messages().into_iter().rev().chain(findings).collect();
    if warnings.len() > LISTED {
        let more = warnings.drain(LISTED..).count() as u64;
        warnings.push(format!("and {} more", grouped(more)));
    }
    let without_folder = |text: String, file: &Path| match file.file_name() {
        Some(name) => text.replace(&*file.to_string_lossy(), &name.to_string_lossy()),
        None => text,
    };
    let shown = |text| words::name(&files.iter().map(AsRef::as_ref).fold(text, without_folder));
    warnings.into_iter().map(shown).collect()
}
