//! Whatever a timeline holds, the figures about it add up.

use super::assert_printable;
use vmrec::analysis::gc::Gc;
use vmrec::analysis::{Check, Diff, During, Mmu, Pauses, Profile, Selection, Shape, Sliding};
use vmrec::analysis::{Source, Tree, TreeOptions, Why};
use vmrec::timeline::Timeline;
use vmrec::timeline::gc::GcTimeline;

pub fn check(recording: &GcTimeline) {
    let (timeline, everyone) = (&recording.timeline, &Selection::default());
    for run in &timeline.runs {
        assert!(run.pauses.is_sorted_by_key(|pause| pause.start));
        assert!(run.pauses.iter().all(|pause| pause.start <= pause.end));
    }
    if let Ok(pauses) = Pauses::of(timeline, everyone, Sliding::default()) {
        let totals = &pauses.totals;
        assert!(
            totals.total_ns <= totals.duration_ns || totals.duration_ns.is_none(),
            "{totals:?}"
        );
        assert!(totals.windows_over <= totals.windows_total, "{totals:?}");
        assert!(totals.worst_paused_ns <= Some(pauses.sliding.window_ns), "{totals:?}");
        show(&pauses);
    }
    if let Ok(mmu) = Mmu::of(timeline, everyone, &[]) {
        assert!(mmu.windows.iter().all(|window| (0.0..=1.0).contains(&window.mmu)), "{mmu:?}");
        show(&mmu);
    }
    if let Ok(why) = Why::of(timeline, None, Sliding::default()) {
        for missed in &why.missed {
            assert!(missed.parts.iter().all(|part| part.ns >= 0), "{missed:?}");
            assert_eq!(missed.parts.iter().map(|part| part.ns).sum::<i64>(), missed.duration_ns);
        }
        show(&why);
    }
    if let Ok(gc) = Gc::of(recording) {
        show(&gc);
    }
}

/// Call trees, budgets and a diff.
pub fn check_the_rest(timeline: &Timeline) {
    let usual = TreeOptions::default;
    let during = |during| TreeOptions { during: Some(during), ..usual() };
    let flat = TreeOptions { shape: Shape::Flat, source: Source::Allocation, ..usual() };
    for options in [usual(), during(During::Missed), during(During::Pauses), flat] {
        let Ok(tree) = Tree::of(timeline, &options) else { continue };
        assert!(tree.nodes.iter().all(|node| (0..=node.total).contains(&node.own)), "{tree:?}");
        show(&tree);
    }
    let budgets = "max-pause = 1\nmin-mmu = '9:9%'\nmax-missed = '1%'\nmax-gc-share = '1%'";
    if let Ok(check) = Check::of(timeline, &budgets.parse().unwrap()) {
        show(&check);
    }
    if let Ok(profile) = Profile::of(timeline, &Selection::default())
        && let Ok(diff) = Diff::of(&profile, &profile, Diff::TOLERANCE)
    {
        show(&diff);
    }
}

fn show(result: &(impl std::fmt::Display + serde::Serialize)) {
    assert_printable(&result.to_string());
    serde_json::to_writer(std::io::sink(), result).unwrap();
}
