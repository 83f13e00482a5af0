//! The tables of pauses: by kind, by thread, by run, and the MMU.

use super::table::{Cell, Table, row};
use super::tracks::Tracks;
use super::words::{grouped, known, moment, nanos, percent};
use crate::analysis::{Distribution, Mmu, MmuWindow, Pauses, RunPauses, ThreadPauses};
use std::cmp::Reverse;

#[derive(Debug)]
pub(super) struct Section {
    pub tables: Vec<Table>,
    pub mmu: Option<Table>,
}

impl Section {
    pub fn of(pauses: &Pauses, mmu: Option<&Mmu>, tracks: &Tracks) -> Option<Self> {
        let apart = match &pauses.runs[..] {
            [run] => other_threads(run),
            all => runs(all, tracks),
        };
        Some(Self {
            tables: std::iter::once(kinds(pauses)?).chain(apart).collect(),
            mmu: mmu.and_then(|mmu| windows(mmu, tracks)),
        })
    }
}

fn kinds(Pauses { kinds, totals, .. }: &Pauses) -> Option<Table> {
    let row = |kind: Cell, total, lengths: &Distribution| {
        let spread = lengths.spread();
        let times = [total, spread.p50_ns, spread.p90_ns, spread.p99_ns, lengths.max()];
        let times = times.map(|time| nanos(time).into());
        [kind, grouped(lengths.count()).into()].into_iter().chain(times).collect()
    };
    let total = totals.total_ns?;
    let rows = kinds.iter().map(|it| row(Cell::kind(&it.kind), it.total_ns, &it.lengths));
    let all = (kinds.len() > 1).then(|| row("all".into(), total, &totals.lengths));
    let are_nested = kinds.iter().map(|kind| kind.total_ns).fold(0, i64::saturating_add) > total;
    let headings = ["Kind", ">Count", ">Total", ">p50", ">p90", ">p99", ">Longest"];
    let note = are_nested.then_some("Some pauses lie inside others; “all” counts that time once.");
    Some(Table::new(&headings, rows.chain(all))?.noting(note))
}

fn other_threads(run: &RunPauses) -> Option<Table> {
    let row = |it: &ThreadPauses| {
        let [total, longest, fullest] = [it.total_ns, it.max_ns, it.worst_paused_ns].map(nanos);
        row![&it.thread, grouped(it.count), total, longest, fullest]
    };
    let headings = ["Other threads", ">Count", ">Total", ">Longest", ">Fullest window"];
    Table::new(&headings, run.other_threads.iter().map(row))
}

fn runs(runs: &[RunPauses], tracks: &Tracks) -> Option<Table> {
    let mut runs: Vec<_> = runs.iter().enumerate().collect();
    runs.sort_by_key(|(_, run)| Reverse(run.totals.max_ns));
    let row = |(index, RunPauses { totals, labels, .. }): (usize, &RunPauses)| {
        let place = totals.duration_ns.and_then(|duration| tracks.place(index, 0, duration));
        let labels: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        row![
            Cell::link(format!("Run {} {}", index + 1, labels.join(" ")), place),
            known(totals.duration_ns, nanos),
            known(totals.count, grouped),
            known(totals.total_ns, nanos),
            known(totals.max_ns, nanos),
            known(totals.hitch_count, grouped),
        ]
    };
    let headings = ["Run", ">Length", ">Pauses", ">Total", ">Longest", ">Hitches"];
    Table::new(&headings, runs.into_iter().map(row))
}

fn windows(mmu: &Mmu, tracks: &Tracks) -> Option<Table> {
    let row = |it: &MmuWindow| {
        let place = tracks.place(it.run, it.worst_start_ns, it.window_ns);
        let at = Cell::link(moment(it.worst_start_ns), place);
        row![nanos(it.window_ns), percent(it.mmu), nanos(it.worst_paused_ns), at]
    };
    Table::new(&["Window", ">MMU", ">Paused", ">Worst at"], mmu.windows.iter().map(row))
}
