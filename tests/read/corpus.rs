//! Other producers' recordings, against the counts that came with them.

use crate::support::{corpus, stdout, vmrec};
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use vmrec::input;
use vmrec::read::{Reader, Verdict};
use vmrec::report::events::Summary;

/// The rows of a table that lies beside the recordings, each with its file.
pub fn rows(table: &str) -> Vec<(PathBuf, HashMap<String, String>)> {
    let table = corpus(table);
    let text = fs::read_to_string(&table).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let columns = lines.next().unwrap();
    let rows = lines.map(|cells| columns.clone().zip(cells).collect::<HashMap<_, _>>());
    rows.map(|row| (table.with_file_name(&row["file"]), row)).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn every_file_gives_its_full_count() {
    let all = [rows("jfr/hotspot/expected.tsv"), rows("jfr/public/MANIFEST.tsv")].concat();
    assert!(all.len() >= 44);
    for (path, row) in all {
        let summary = Summary::of(&mut input::open(&path).unwrap());
        if row.get("format").is_some_and(|format| format == "0.9") {
            let message = summary.unwrap_err().message;
            assert!(message.contains("format 0.9") && message.contains("Mission Control"));
            continue;
        }
        let expected = row.get("events").or(row.get("events_summary")).unwrap();
        assert_eq!(&summary.unwrap().events.to_string(), expected, "{path:?}");
        // A tool that stripped this one's events broke its pools.
        let verdict = if row["file"].starts_with("jafar-AZ") {
            Verdict::Damaged
        } else {
            Verdict::Unverified
        };
        let report = input::open(&path).unwrap().verify().unwrap();
        assert_eq!(report.verdict, verdict, "{path:?}: {report:#?}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn joined_recordings_read_as_one_after_the_other() {
    let files = [
        "hotspot/jdk25-serial.jfr",
        "public/jfrs-profiler-lock.jfr",
        "hotspot/jdk21-zgc.jfr",
        "public/jmc-9u0.jfr",
    ];
    let files = files.map(|name| fs::read(corpus("jfr").join(name)).unwrap());
    let print = |bytes: &Vec<u8>| {
        stdout(vmrec().args(["print", "--jsonl", "-"]).write_stdin(bytes.clone()))
    };
    assert!(print(&files.concat()) == files.iter().map(print).collect::<String>());
}

#[test]
#[ignore = "needs the corpus"]
fn a_cut_hotspot_file_keeps_every_event_before_the_cut() {
    let bytes = fs::read(corpus("jfr/hotspot/jdk17-g1-multichunk.jfr")).unwrap();
    let ends = |bytes: &[u8]| {
        let (mut reader, mut ends) = (Reader::from_bytes(bytes), Vec::new());
        for chunk in reader.by_ref().flatten() {
            ends.extend(chunk.events().map(|event| event.offset() as usize + event.record().len()));
        }
        (ends, reader.report().verdict)
    };
    let all = ends(&bytes).0;
    let first_chunk = Reader::from_bytes(&*bytes).next().unwrap().unwrap().bytes().len();
    for len in (first_chunk + 1..bytes.len()).step_by(bytes.len() / 40) {
        let (saved, verdict) = ends(&bytes[..len]);
        let expected = all.partition_point(|&end| end <= len);
        assert_eq!((saved.len(), verdict), (expected, Verdict::Damaged), "cut at {len}");
    }
}
