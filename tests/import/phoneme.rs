//! phoneME's `event.log`, and the output of its ParsePauses.

use crate::imported::{Imported, MS, table};
use crate::support::{corpus, json, stdout, vmrec};
use std::fs;

/// The logs that ParsePauses misreads, with the last line of the right answer, the exit status
/// and what the message names. The counts are worked out from the pauses that are left.
const MISREAD: [(&str, &str, i32, &str); 6] = [
    ("later-format", "pauses = 4/61", 0, ""),
    ("float-tie", "pauses = 0/201", 0, ""),
    ("extra-end", "pauses = 60/70", 1, "line 3"),
    ("missing-end", "pauses = 0/46", 1, "line 3, line 8"),
    ("backwards", "pauses = 52/104", 1, "line 7"),
    ("junk", "pauses = 4/72", 1, "line 12 `22 classes loaded`"),
];

fn parse_pauses(log: &str, arguments: &[&str]) -> String {
    stdout(vmrec().args(["pauses", "-", "--format", "phoneme"]).args(arguments).write_stdin(log))
}

#[test]
#[ignore = "needs the corpus"]
fn prints_what_parse_pauses_printed() {
    let mut compared = 0;
    for entry in corpus("phoneme").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let parts: Vec<_> = path.file_name().unwrap().to_str().unwrap().split('.').collect();
        let [name, arguments, .., "out"] = parts[..] else { continue };
        if MISREAD.iter().any(|misread| misread.0 == name) {
            continue;
        }
        let (window, threshold) = arguments.split_once('-').unwrap();
        let mut arguments = vec!["--window", window, "--threshold", threshold];
        arguments.extend((parts[2] == "v").then_some("-v"));
        let log = fs::read_to_string(corpus(&format!("phoneme/{name}.log"))).unwrap();
        assert_eq!(parse_pauses(&log, &arguments), fs::read_to_string(&path).unwrap(), "{path:?}");
        compared += 1;
    }
    assert_eq!(compared, 22);
}

#[test]
#[ignore = "needs the corpus"]
fn is_right_where_parse_pauses_is_wrong() {
    for (name, last_line, status, named) in MISREAD {
        let log = corpus(&format!("phoneme/{name}.log"));
        let output = vmrec().args(["pauses", "--format", "phoneme"]).arg(log).output().unwrap();
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert_eq!(
            (stdout.lines().last(), output.status.code()),
            (Some(last_line), Some(status)),
            "{name}"
        );
        assert!(
            stderr.contains(named) && stderr.is_empty() == named.is_empty(),
            "{name}: {stderr}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_mmu_is_exact() {
    for row in table(&corpus("phoneme/mmu.tsv")) {
        let log = corpus("phoneme").join(&row[0]);
        let found = json(vmrec().args(["mmu", "--json", "--window", &row[1]]).arg(log));
        let error = found["windows"][0]["mmu"].as_f64().unwrap() - row[4].parse::<f64>().unwrap();
        assert!(error.abs() <= 1e-6, "{row:?}: {found}");
    }
}

#[test]
fn lists_events_of_one_time_in_the_order_of_the_log() {
    let log = "  1 1 COMPILE_START\n  3 3 GC_START\n  3 3 GC_END\n  3 3 COMPILE_END\n  4 4 GC_START\n  4 4 GC_END\n";
    let expected = "\
========================================
START1.0
         1.000** COMPILE_START \n         3.000** GC_START       +=   2.000

Pause at 1.0 ms = 2.000 ms
pauses = 1/4
";
    assert_eq!(parse_pauses(log, &["-v", "--window", "2", "--threshold", "1"]), expected);
    let wider = parse_pauses(log, &["-v", "--window", "3", "--threshold", "1"]);
    let words: Vec<_> =
        wider.split_whitespace().filter(|word| word.contains('_')).skip(2).collect();
    assert_eq!(words, ["COMPILE_START", "GC_START", "GC_END", "COMPILE_END", "GC_START"]);
}

#[test]
fn reads_both_spellings_and_decimal_commas() {
    for log in [
        "2.500 2500 GC_START\n9.000 -9000 GC_END\n20 0 COMPILE_START\n25 0 COMPILE_END\n",
        "*** Event log, hrfreq = 1\n2,5\t2500\tstart GC\n9.000 9000 end   GC\n20 0 start COMPILE\n25 0 end   COMPILE",
    ] {
        let log = Imported::text(log);
        assert_eq!(log.pauses(), [(2_500_000, 6_500_000)]);
        assert_eq!(log.spans("vmrec.WorldPause"), [(20 * MS, 5 * MS)]);
        assert_eq!(log.of("vmrec.Notice").len(), 0);
    }
}

#[test]
fn a_lost_line_costs_only_its_own_pause() {
    let lines = [
        "1 1 GC_START",
        "2 2 GC_END",
        "5 5 GC_START",
        "7 7 GC_END",
        "10 10 GC_START",
        "13 13 GC_END",
    ];
    for lost in 0..lines.len() {
        let mut left = lines.to_vec();
        left.remove(lost);
        let mut expected = vec![(MS, MS), (5 * MS, 2 * MS), (10 * MS, 3 * MS)];
        expected.remove(lost / 2);
        let log = Imported::text(&left.join("\n"));
        assert_eq!(log.pauses(), expected);
        assert!(log.notices("incomplete").contains(&format!("(1): line {}", lost / 2 * 2 + 1)));
    }
}

#[test]
fn a_second_log_in_the_file_is_a_second_run() {
    let log = Imported::text(
        &"  msec   hrtick event\n====\n 3 3 GC_START\n 9 9 GC_END\n====\n".repeat(2),
    );
    assert_eq!((log.runs(), log.notices("incomplete")), (2, String::new()));
}

#[test]
fn a_pause_of_years_is_refused_at_once() {
    let log = "0 0 GC_START\n3000000000000 0 GC_END\n";
    vmrec()
        .args(["pauses", "-", "--format", "phoneme"])
        .write_stdin(log)
        .assert()
        .code(2)
        .stdout("");
}
