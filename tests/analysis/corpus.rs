//! Real recordings, against the figures of other tools.

use crate::support::{Jdk, corpus, json, stdout, vmrec};
use std::fs;
use std::path::{Path, PathBuf};

fn rows(table: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(corpus(table)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

fn hotspot_recordings() -> impl Iterator<Item = (PathBuf, Vec<String>)> {
    let rows = rows("jfr/hotspot/expected.tsv");
    assert_eq!(rows.len(), 8);
    rows.into_iter().map(|row| (corpus(&format!("jfr/hotspot/{}", row[0])), row))
}

#[test]
#[ignore = "needs the corpus"]
fn gc_pauses_are_those_that_the_jdk_finds() {
    for (file, row) in hotspot_recordings() {
        let pauses = json(vmrec().args(["pauses", "--json", "--kind", "gc"]).arg(&file));
        assert_eq!(
            ["count", "total_ns", "max_ns"].map(|key| pauses[key].to_string()),
            row[2..],
            "{}",
            row[0]
        );
        assert_eq!(pauses["runs"].as_array().unwrap().len(), 1);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn mmu_is_exact_on_event_logs() {
    for row in rows("phoneme/mmu.tsv") {
        let log = corpus(&format!("phoneme/{}", row[0]));
        let mmu = json(vmrec().args(["mmu", "--json", "--window", &row[1]]).arg(log));
        assert_eq!(format!("{:.6}", mmu["windows"][0]["mmu"].as_f64().unwrap()), row[4], "{row:?}");
    }
}

#[test]
#[ignore = "needs the corpus and JDK 25"]
fn the_flat_view_agrees_with_hot_methods() {
    let public = ["jmc-hotmethods.jfr", "jmc-jdk21.jfr", "jfrs-recording.jfr"];
    let public = public.map(|name| corpus(&format!("jfr/public/{name}")));
    for file in hotspot_recordings().map(|(file, _)| file).chain(public) {
        let flat = json(vmrec().args(["tree", "--flat", "--json"]).arg(&file));
        let view = Jdk(25).jfr(&["view", "--width", "400", "hot-methods"], &file);
        let rows: Vec<_> = view.lines().filter(|line| line.ends_with('%')).collect();
        assert!(!rows.is_empty(), "{view}");
        for row in rows {
            let (method, figures) = row.rsplit_once(')').unwrap();
            let samples = figures.split_whitespace().next().unwrap().replace(',', "");
            let ours = flat["children"]
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["name"] == format!("{method})"));
            assert_eq!(
                ours.map(|it| it["self"].to_string()),
                Some(samples),
                "{}: {method}",
                file.display()
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn async_profilers_samples_make_trees() {
    for (name, flags) in
        [("jfr-parser-async-profiler.jfr.gz", &[][..]), ("jfrs-profiler-alloc.jfr", &["--alloc"])]
    {
        let text =
            stdout(vmrec().arg("tree").args(flags).arg(corpus(&format!("jfr/public/{name}"))));
        assert!(text.contains("java.lang.Thread.run()"), "{text}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_profilers_recording_does_not_claim_to_have_no_pauses() {
    let file = corpus("jfr/public/jfr-parser-async-profiler.jfr.gz");
    let said = |command| {
        let output = vmrec().arg(command).arg(&file).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(said("pauses").contains("does not tell of its pauses"), "{}", said("pauses"));
    assert!(said("mmu").contains("no events for pauses"), "{}", said("mmu"));
    assert!(!said("tree").contains("pauses"));
}

fn check_status(file: &Path, limit: &str) -> Option<i32> {
    vmrec().args(["check", "--max-pause", limit]).arg(file).output().unwrap().status.code()
}

#[test]
#[ignore = "needs the corpus"]
fn pauses_that_were_not_recorded_stay_unknown_beside_others_and_after_a_merge() {
    let folder = tempfile::tempdir().unwrap();
    let (joined, merged) = (folder.path().join("joined.jfr"), folder.path().join("merged.jfr"));
    let known = corpus("jfr/hotspot/jdk17-shenandoah.jfr");
    assert_eq!(check_status(&known, "15ms"), Some(0));
    // Two have collections, and no event for any pause. The last is a profile.
    for name in ["jmc-full_gc_cms.jfr", "jmc-jdk15.jfr", "jfrs-profiler-alloc.jfr"] {
        let unknown = corpus(&format!("jfr/public/{name}"));
        assert!(json(vmrec().args(["pauses", "--json"]).arg(&unknown))["count"].is_null());
        fs::write(&joined, [&unknown, &known].map(|it| fs::read(it).unwrap()).concat()).unwrap();
        stdout(vmrec().arg("merge").args([&unknown, &known]).arg("-o").arg(&merged));
        assert_eq!([&joined, &merged].map(|it| check_status(it, "15ms")), [Some(2); 2], "{name}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_profilers_chunk_beside_the_jvms_does_not_stop_a_check() {
    let file = corpus("jfr/public/jafar-tck-test.jfr");
    assert_eq!(["1s", "100ms"].map(|limit| check_status(&file, limit)), [Some(0), Some(1)]);
    let gc = json(vmrec().args(["gc", "--json"]).arg(&file));
    let [paused, throughput] = ["paused_ns", "throughput"].map(|key| gc[key].as_f64().unwrap());
    assert!((throughput - (1.0 - paused / 60e9)).abs() < 0.01, "the process ran for a minute");
}

#[test]
#[ignore = "needs the corpus"]
fn a_cut_is_told_that_it_lacks_pauses_only_if_it_does() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("cut.jfr");
    let cut = |name, flags: &str| {
        let file = corpus(&format!("jfr/hotspot/{name}"));
        stdout(vmrec().arg("cut").arg(file).args(flags.split(' ')).arg("-o").arg(&out));
    };
    cut("jdk21-zgc.jfr", "--from 450ms --to 455ms"); // Inside a concurrent cycle.
    assert_eq!(json(vmrec().args(["pauses", "--json"]).arg(&out))["count"], 0);
    cut(
        "jdk17-g1-multichunk.jfr",
        "--exclude-events GCPhasePause*,ExecuteVMOperation,SafepointEnd",
    );
    assert_eq!(check_status(&out, "15ms"), Some(2));
}
