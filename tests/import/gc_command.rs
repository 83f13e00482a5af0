//! `vmrec gc`, and other tools' views of an imported log.

use crate::gc_logs::{CMS, G1};
use crate::imported::recording;
use crate::support::{Jdk, json, stdout, vmrec};
use serde_json::json;
use vmrec::import::Options;

#[test]
fn adds_up_a_cms_log() {
    let gc = json(vmrec().args(["gc", "-", "--json"]).write_stdin(CMS));
    assert_eq!(
        [&gc["count"], &gc["paused_ns"], &gc["duration_ns"]],
        [4, 536_000_000, 5_020_000_000_u64]
    );
    assert!((gc["throughput"].as_f64().unwrap() - (1.0 - 536.0 / 5020.0)).abs() < 1e-9);
    assert_eq!(
        gc["collections"][1],
        json!({"kind": "young", "name": "ParNew", "cause": "Allocation Failure", "count": 2, "paused_ns": 30_000_000, "max_pause_ns": 20_000_000})
    );
    assert_eq!(
        gc["concurrent"][1],
        json!({"name": "CMS-concurrent-mark", "count": 1, "total_ns": 528_000_000, "max_ns": 528_000_000, "working_ns": 401_000_000})
    );
    // From 5000K to 7000K, from 5000K to 59000K and from 20000K to 28000K, between 1 s and 5.02 s.
    assert_eq!(gc["allocation"]["bytes"], 64_000 << 10);
    assert!(
        (gc["allocation"]["bytes_per_second"].as_f64().unwrap() - 64_000.0 * 1024.0 / 4.02).abs()
            < 1.0
    );
    assert_eq!(gc["promotion"]["bytes"], 500 << 10);
    assert_eq!(gc["heap_after"]["max_bytes"], 21_000 << 10);
    assert_eq!(gc["duty_cycle"][1], json!({"run": 0, "time_ns": 4_500_000_000_u64, "percent": 70}));
    assert_eq!(
        [&gc["failures"][0]["kind"], &gc["failures"][1]["kind"]],
        ["promotion-failed", "concurrent-mode-failure"]
    );
}

#[test]
fn explains_working_time_and_the_duty_cycle() {
    let text = stdout(vmrec().args(["gc", "-"]).write_stdin(CMS));
    for words in [
        "Throughput 89.3%",
        "401 ms   528 ms",
        "not CPU time",
        "budget for the coming interval",
        "1 concurrent mode failure, at 4.000 s.\n  A full collection cut a concurrent cycle short",
    ] {
        assert!(text.contains(words), "{words} is not in\n{text}");
    }
}

#[test]
fn says_what_a_log_cannot_tell() {
    let untimed = json(
        vmrec().args(["gc", "-", "--json"]).write_stdin("[GC 9K->1K(9K), 0.5 secs]\n".repeat(2)),
    );
    assert_eq!([&untimed["paused_ns"], &untimed["allocation"]["bytes"]], [1_000_000_000, 8192]);
    assert!(untimed["throughput"].is_null() && untimed["allocation"]["bytes_per_second"].is_null());
    let z = "[1.221s][info][gc] GC(0) Garbage Collection (Warmup) 106M(0%)->88M(0%)\n";
    let z = json(vmrec().args(["gc", "-", "--json"]).write_stdin(z));
    assert!(
        z["count"] == 1 && z["paused_ns"].is_null() && z["collections"][0]["paused_ns"].is_null()
    );
    vmrec().args(["gc", "-"]).write_stdin(G1.replace("100.000ms", "100")).assert().code(1);
    vmrec().args(["gc", "-"]).write_stdin("no log at all\n").assert().code(2);
}

#[test]
#[ignore = "needs JDK 17 and 25"]
fn the_jdk_shows_an_imported_log() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cms.jfr");
    std::fs::write(&path, recording(&[CMS.as_bytes()], &Options::default()).unwrap()).unwrap();
    let view = Jdk(25).jfr(&["view", "--width", "160", "gc"], &path);
    let full =
        view.lines().find(|line| line.ends_with("500 ms")).unwrap_or_else(|| panic!("{view}"));
    assert!(full.contains("57.6 MB") && full.contains("19.5 MB"), "{view}");
    assert!(Jdk(25).jfr(&["view", "gc-pauses"], &path).contains("536 ms"));
    assert!(Jdk(25).jfr(&["view", "gc-pause-phases"], &path).contains("Pause Remark"));
    for jdk in Jdk::BOTH {
        assert_eq!(jdk.jfr(&["print"], &path).matches("jdk.GCPhasePause {").count(), 5);
    }
}
