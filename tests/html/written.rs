//! What can be checked without a browser.

use crate::game::Game;
use crate::support::{self, vmrec};
use crate::{HOSTILE, ask, hostile_recording, report};
use serde_json::Value;
use std::fs;
use std::path::Path;
use tempfile::tempdir;
use vmrec::events::{Frame, GcPause};
use vmrec::limits::html::MAX_RUNS;
use vmrec::wire::RecordingId;
use vmrec::write::{At, ChunkWriter};

fn text_of_report(file: &Path, flags: &[&str]) -> String {
    fs::read_to_string(report(file, file.parent().unwrap(), flags)).unwrap()
}

fn between<'a>(page: &'a str, before: &str, after: &str) -> &'a str {
    let rest = page.split_once(before).unwrap_or_else(|| panic!("no {before}")).1;
    rest.split_once(after).unwrap().0
}

fn figure(page: &str, label: &str) -> Value {
    between(page, &format!("<dt>{label}</dt><dd><data value=\""), "\"").parse().unwrap()
}

fn data(page: &str) -> Value {
    between(page, r#"id="data">"#, "</script>").parse().unwrap()
}

fn sections(page: &str) -> Vec<&str> {
    page.split("<section id=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

#[test]
fn the_figures_are_those_of_the_commands() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("game.jfr");
    Game::default().record(&file);
    let page = text_of_report(&file, &[]);
    assert_eq!(between(&page, "<h1>", "</h1>"), "8 of 300 frames missed the 16.0 ms budget.");
    assert_eq!(sections(&page), ["timeline", "late", "pauses", "profile", "gc"]);
    assert!(!page.contains(folder.path().to_str().unwrap()), "the page gives its folder away");

    for flags in [&[][..], &["--kind", "deopt"], &["--window", "100ms", "--threshold", "20ms"]] {
        let (page, pauses) = (text_of_report(&file, flags), ask("pauses", &file, flags));
        let shown = ["Pauses", "Paused", "Longest pause", "Hitches"].map(|it| figure(&page, it));
        assert_eq!(
            shown,
            ["count", "total_ns", "max_ns", "hitch_count"].map(|it| pauses[it].clone())
        );
        let charts = data(&page);
        let buckets = charts["histogram"].as_array().unwrap().iter();
        assert_eq!(buckets.map(|it| it["count"].as_u64().unwrap()).sum::<u64>(), pauses["count"]);
    }
    let late = ask("why", &file, &["--budget", "8ms"])["missed"].as_array().unwrap().len();
    assert_eq!(figure(&text_of_report(&file, &["--budget", "8ms"]), "Late frames"), late);

    let mmu = |points: &Value| -> Vec<_> {
        points.as_array().unwrap().iter().map(|point| point["mmu"].clone()).collect()
    };
    assert_eq!(mmu(&data(&page)["mmu"]), mmu(&ask("mmu", &file, &[])["windows"]));
}

#[test]
fn sections_without_data_are_left_out() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("input");
    ChunkWriter::new(fs::File::create(&file).unwrap(), 0).finish().unwrap();
    let page = text_of_report(&file, &[]);
    assert_eq!(between(&page, "<h1>", "</h1>"), "No pauses were recorded.");
    assert_eq!(sections(&page), [""; 0]);

    fs::write(&file, "[GC 325407K->83000K(776768K), 0.2300771 secs]\n").unwrap();
    let page = text_of_report(&file, &[]);
    assert_eq!(between(&page, "<h1>", "</h1>"), "1 pause, at unknown times.");
    assert_eq!(sections(&page), ["pauses", "gc"]);
}

#[test]
fn names_never_become_markup() {
    let folder = tempdir().unwrap();
    let page = text_of_report(&hostile_recording(folder.path()), &[]);
    assert!(!page.contains("<img") && !page.contains("<!--"));
    assert!(data(&page)["timeline"]["names"].as_array().unwrap().contains(&HOSTILE.into()));
}

#[test]
fn damage_is_told_on_the_page_and_in_the_status() {
    let folder = tempdir().unwrap();
    let (file, page) = (folder.path().join("game.jfr"), folder.path().join("game.html"));
    Game { frames: 900, ..Game::default() }.record(&file);
    let mut bytes = fs::read(&file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&file, bytes).unwrap();
    vmrec().arg("report").arg(&file).arg("-o").arg(&page).assert().code(1);
    let page = fs::read_to_string(page).unwrap();
    assert!(between(&page, "<ul class=\"warnings\"", "</ul>").contains("events were lost"));
    assert!(page.contains("Lost events"));
    assert!(!page.contains(folder.path().to_str().unwrap()), "the page gives its folder away");
}

#[test]
fn a_failure_writes_nothing_and_spares_the_input() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("notes.txt");
    fs::write(&file, "not a recording").unwrap();
    for page in [folder.path().join("notes.html"), file.clone()] {
        vmrec().arg("report").arg(&file).arg("-o").arg(&page).assert().code(2);
        vmrec().arg("diff").args([&file, &file]).arg("-o").arg(&page).assert().code(2);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(file).unwrap(), "not a recording");
}

#[test]
fn of_many_runs_the_worst_are_drawn() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("runs.jfr");
    let mut writer = ChunkWriter::new(fs::File::create(&file).unwrap(), 0);
    for run in 0..30 {
        let pause = GcPause { gc_id: 1, name: "mark", stack: None };
        writer.write(At::span(0, 1000 + run), &pause).unwrap();
        writer.restart(RecordingId::random(), 0).unwrap();
    }
    writer.finish().unwrap();
    let charts = data(&text_of_report(&file, &[]));
    let drawn = charts["timeline"]["runs"].as_array().unwrap().iter().map(|run| &run["index"]);
    assert!(drawn.map(|index| index.as_u64().unwrap()).eq(30 - MAX_RUNS as u64..30));
}

#[test]
fn the_greatest_values_overflow_nothing() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("great.jfr");
    let mut writer = ChunkWriter::new(fs::File::create(&file).unwrap(), i64::MIN);
    let frame =
        Frame { number: u64::MAX, budget: std::time::Duration::from_nanos(1), cpu_time: None };
    for at in [At::span(0, i64::MAX as u64), At::span(i64::MAX as u64 - 5, 5)] {
        writer.write(at, &GcPause { gc_id: 1, name: "mark", stack: None }).unwrap();
        writer.write(at, &frame).unwrap();
    }
    writer.finish().unwrap();
    assert_eq!(
        figure(&text_of_report(&file, &[]), "Paused"),
        ask("pauses", &file, &[])["total_ns"]
    );
}

#[test]
fn diff_writes_a_page_and_keeps_its_status() {
    let folder = tempdir().unwrap();
    let [old, new, page] = ["old.jfr", "new.jfr", "diff.html"].map(|it| folder.path().join(it));
    Game { late_every: 1000, ..Game::default() }.record(&old);
    Game { late_every: 5, ..Game::default() }.record(&new);
    let ran = vmrec().arg("diff").args([&old, &new]).arg("-o").arg(&page).assert().code(1);
    let said = String::from_utf8_lossy(&ran.get_output().stdout);
    let regressions: usize = said.split(' ').next().unwrap().parse().unwrap();
    let page = fs::read_to_string(page).unwrap();
    assert_eq!(page.matches("<tr class=\"worse\">").count(), regressions);

    let piped = support::stdout(vmrec().arg("diff").args([&old, &old]).args(["-o", "-"]));
    assert!(piped.contains("<h1>No regression.</h1>") && piped.ends_with("</html>"));
}

#[test]
fn a_run_that_the_verdict_leaves_out_is_told_of() {
    let folder = tempdir().unwrap();
    let [mut game, mut server] = [(); 2].map(|()| ChunkWriter::new(Vec::new(), 0));
    let budget = std::time::Duration::from_millis(16);
    game.write(At::span(0, 1000), &Frame { number: 1, budget, cpu_time: None }).unwrap();
    server
        .write(At::span(0, 50_000_000), &GcPause { gc_id: 1, name: "full", stack: None })
        .unwrap();
    let file = folder.path().join("both.jfr");
    fs::write(&file, [game, server].map(|it| it.finish().unwrap().into_inner()).concat()).unwrap();
    let page = text_of_report(&file, &[]);
    assert!(page.contains("runs without frames are left out") && page.contains("verdict unknown"));
}
