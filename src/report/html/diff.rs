//! The page that sets two recordings side by side.

use super::words::{self, counted, nanos, width};
use super::{curves, embed, summary};
use crate::analysis::{Amount, Change, Diff, Distribution, Profile, Trend};
use crate::limits::html::MAX_ROWS;
use crate::report::text::diff::{difference, moved};
use askama::Template;
use serde::Serialize;
use std::io;
use std::path::Path;

#[derive(Template)]
#[template(path = "diff.html")]
struct Page {
    title: String,
    names: [String; 2],
    summary: summary::Summary,
    tails: Vec<Tails>,
    sections: Vec<(&'static str, Vec<Row>)>,
    rules: [String; 2],
}

/// The old and the new [tail](curves::tail) of one distribution.
#[derive(Serialize)]
struct Tails {
    title: &'static str,
    sides: [Vec<(f64, i64)>; 2],
}

struct Row {
    name: String,
    amounts: [String; 2],
    widths: [String; 2],
    difference: String,
    trend: &'static str,
    reason: &'static str,
}

/// Writes a page for the [`Diff`] of two profiles, each with its file: the old, then the new.
pub fn write_diff(
    diff: &Diff,
    sides: [(&Path, &Profile); 2],
    mut out: impl io::Write,
) -> io::Result<()> {
    let (files, profiles) = (sides.map(|it| it.0), sides.map(|it| it.1));
    let names = files.map(|file| words::name(&words::file_name(file)));
    let tails = |title, durations: [Option<&Distribution>; 2]| {
        let sides = durations.map(|it| it.map(curves::tail).unwrap_or_default());
        sides.iter().all(|points| points.len() > 1).then_some(Tails { title, sides })
    };
    let tails = [
        tails("Frames", profiles.map(|it| it.why.as_ref().map(|why| &why.durations))),
        tails("Pauses", profiles.map(|it| Some(&it.pauses.totals.lengths))),
    ];
    let sections = diff.sections().into_iter().filter(|(_, changes)| !changes.is_empty());
    let page = Page {
        title: format!("{} → {}", names[0], names[1]),
        names,
        summary: verdict(diff, &files),
        tails: tails.into_iter().flatten().collect(),
        sections: sections.map(|(title, changes)| (title, rows(changes, diff.tolerance))).collect(),
        rules: diff.rules(),
    };
    out.write_all(page.render().map_err(io::Error::other)?.as_bytes())
}

fn verdict(diff: &Diff, files: &[&Path]) -> summary::Summary {
    let worse: Vec<_> = diff.regressions().map(|change| change.name.as_str()).collect();
    let (mood, headline) = match worse.len() as u64 {
        0 if diff.old.complete && diff.new.complete => ("fine", "No regression.".to_owned()),
        0 => ("unknown", "No regression in what was recorded.".to_owned()),
        count => ("late", counted(count, "regression") + "."),
    };
    let warnings =
        [("old", &diff.old), ("new", &diff.new)].into_iter().flat_map(|(side, caveats)| {
            summary::warnings(caveats, files)
                .into_iter()
                .map(move |warning| format!("{side}: {warning}"))
        });
    let explanation = (!worse.is_empty()).then(|| format!("Worse: {}.", worse.join(", ")));
    summary::Summary {
        facts: Vec::new(),
        mood,
        headline,
        explanation: words::name(&explanation.unwrap_or_default()),
        figures: Vec::new(),
        warnings: warnings.collect(),
    }
}

/// The first changes, and as many again of the later ones that got worse.
fn rows(changes: &[Change], tolerance: f64) -> Vec<Row> {
    let row = |change: &Change| {
        let amounts = [change.old, change.new];
        let top = change.old.value().max(change.new.value());
        Row {
            name: words::name(&change.name),
            amounts: amounts.map(|amount| match amount {
                Amount::Ns(time) => nanos(time),
                other => other.to_string(),
            }),
            widths: amounts.map(|amount| width(amount.value(), top)),
            difference: difference(change),
            trend: match change.trend {
                Trend::Worse => "worse",
                Trend::Better => "better",
                Trend::Same if moved(change) > tolerance => "uncounted",
                Trend::Same => "same",
                Trend::Unjudged => "",
            },
            reason: change.reason,
        }
    };
    let later = changes.iter().skip(MAX_ROWS).filter(|change| change.trend == Trend::Worse);
    changes.iter().take(MAX_ROWS).chain(later.take(MAX_ROWS)).map(row).collect()
}
