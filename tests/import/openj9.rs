//! OpenJ9 traces: the corpus against its tables and OpenJ9's formatter, and small ones made here.

use crate::imported::{Imported, recording, table};
use crate::support::{corpus, json, stdout, vmrec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use vmrec::import::{Catalog, Options};
use vmrec::read::Reader;

fn traces() -> Vec<PathBuf> {
    let folders = ["real", "synthetic"].map(|name| corpus("openj9").join(name).read_dir().unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let traces: Vec<_> = files.filter(|path| path.extension().unwrap() == "trc").collect();
    assert_eq!(traces.len(), 19);
    traces
}

fn address(text: &str) -> u64 {
    u64::from_str_radix(&text[2..], 16).unwrap()
}

/// The parameters in a message of the corpus's catalogue, `label|one|two`, with numbers in decimal.
fn parameters(message: &str) -> Vec<String> {
    let value = |text: &str| match text.strip_prefix("0x").map(|hex| u64::from_str_radix(hex, 16)) {
        Some(Ok(number)) => number.to_string(),
        _ => text.to_owned(),
    };
    message.split('|').skip(1).filter(|text| !matches!(*text, "???" | "100%")).map(value).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn every_tracepoint_is_found_in_order() {
    let catalog = Arc::new(Catalog::read(corpus("openj9/catalog.dat")).unwrap());
    for path in traces() {
        let mut options = Options::default();
        options.catalog = catalog.clone();
        let trace = Imported::files(&[&fs::read(&path).unwrap()], &options);
        let mut found: Vec<_> = (trace.of("openj9.Tracepoint").into_iter())
            .map(|it| {
                (
                    it.number("traceTicks"),
                    it.thread,
                    it.text("id").to_owned(),
                    parameters(it.text("message")),
                )
            })
            .collect();
        assert!(found.is_sorted_by_key(|row| row.0), "{path:?}");
        let mut expected: Vec<_> = (table(&path.with_extension("expected.tsv")).into_iter())
            .map(|row| {
                let values: Vec<serde_json::Value> = serde_json::from_str(&row[3]).unwrap();
                let values =
                    values.iter().map(|it| it.as_str().map_or(it.to_string(), String::from));
                (
                    row[0].parse::<i64>().unwrap(),
                    address(&row[1]),
                    row[2].clone(),
                    values.collect::<Vec<_>>(),
                )
            })
            .collect();
        found.sort();
        expected.sort();
        assert_eq!(found.len(), expected.len(), "{path:?}");
        for (found, expected) in found.iter().zip(&expected) {
            // One template prints a number in hexadecimal with no prefix.
            let compared = if found.2 == "omrport.463" { 1 } else { usize::MAX };
            assert_eq!(
                (found.0, found.1, &found.2),
                (expected.0, expected.1, &expected.2),
                "{path:?}"
            );
            assert!(
                found.3.iter().take(compared).eq(expected.3.iter().take(compared)),
                "{path:?}: {found:?} {expected:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_stop_is_found_with_its_kind() {
    let manifest = table(&corpus("openj9/MANIFEST.tsv"));
    for path in traces() {
        let trace = Imported::open(&path);
        let in_microseconds =
            path.to_str().unwrap().contains("Snap.") || path.ends_with("pointer32.trc");
        let tick_ns = if in_microseconds { 1000 } else { 1 };
        let first = trace.of("openj9.Tracepoint")[0];
        let time = |ticks: &str| {
            first.start + (ticks.parse::<i64>().unwrap() - first.number("traceTicks")) * tick_ns
        };
        let mut expected: Vec<_> = (table(&path.with_extension("stops.tsv")).iter())
            .map(|row| (time(&row[1]), time(&row[3]), address(&row[0]), row[4] != "0"))
            .collect();
        let stops = [trace.of("jdk.GCPhasePause"), trace.of("vmrec.Safepoint")].concat();
        let mut found: Vec<_> = stops
            .iter()
            .map(|it| (it.start, it.end(), it.thread, it.ty == "jdk.GCPhasePause"))
            .collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{path:?}");

        let row = manifest.iter().find(|row| path.ends_with(&row[0])).unwrap();
        let total = |field| {
            trace
                .of("openj9.ThreadRecords")
                .iter()
                .map(|it| it.number(field))
                .sum::<i64>()
                .to_string()
        };
        assert_eq!(["records", "tracepoints", "lostRecords"].map(total), row[6..9], "{path:?}");
        assert_eq!(trace.of("jdk.DataLoss").is_empty(), row[8] == "0", "{path:?}");
        assert_eq!(trace.notices("incomplete"), "", "{path:?}");
    }
}

const RECORD: usize = 200;
const BODY: usize = RECORD - 72;

/// A little-endian header with nanosecond ticks that start at zero.
fn header(external: bool) -> Vec<u8> {
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let file = words(&[88, 5, 0, RECORD as u32, 0x1234_5678, 44, 0, 0, 0, 0]);
    let trace = words(&[44, 5, 0, 0, 0, 5000, 0, external.into(), 0, 8]);
    [b"UTTH", &file[..], b"UTTS", &trace].concat()
}

fn entry(component: &str, number: u32, ticks: u32) -> Vec<u8> {
    let lengths = (component.len() as u32).to_le_bytes();
    let id = (number + 257).to_be_bytes();
    [&id[1..], &ticks.to_le_bytes(), &lengths, component.as_bytes(), &[12 + component.len() as u8]]
        .concat()
}

/// A record of the thread 0x7700, whose newest whole entry ends at `end` in the body.
fn record(begun: u64, body: &[u8], end: usize) -> Vec<u8> {
    let longs = [0, begun, 1_000_000_000, 6000, 0x7700, 0, 0].map(u64::to_le_bytes).concat();
    let offsets = [72, 71 + end as u32].map(u32::to_le_bytes).concat();
    let mut record = [&longs[..], &offsets, b"main\0\0\0\0", body].concat();
    record.resize(RECORD, 0xa5);
    record
}

/// What a fresh buffer of endless length holds after ten stops. Every second has a collection.
fn written() -> Vec<u8> {
    let mut bytes = vec![0];
    for start in (0..10).map(|stop| stop * 1000) {
        let collection = [entry("j9mm", 64, start + 10), entry("j9mm", 560, start + 20)].concat();
        let inside = if start % 2000 == 0 { &collection[..] } else { &[] };
        bytes.extend(
            [&entry("j9vm", 361, start), inside, &entry("j9vm", 376, start + 100)].concat(),
        );
    }
    bytes
}

/// Every entry has 16 bytes, so each record ends 15 bytes into one.
fn external_records() -> Vec<Vec<u8>> {
    let written = written();
    let bodies = written.chunks(BODY).zip(0..);
    bodies.map(|(body, begun)| record(begun, body, (body.len() - 1) / 16 * 16 + 1)).collect()
}

fn stops(trace: &Imported) -> [Vec<i64>; 2] {
    let starts =
        |ty| trace.spans(ty).iter().map(|(start, _)| (start - 5_000_000_000) / 1000).collect();
    ["jdk.GCPhasePause", "vmrec.Safepoint"].map(starts)
}

#[test]
fn joins_entries_across_records_and_files_in_any_order() {
    let records = external_records();
    let older = [header(true), records[1].clone(), records[0].clone()].concat();
    let newer = [header(true), records[2..].concat()].concat();
    let trace = Imported::files(&[&newer, &older], &Options::default());
    assert_eq!(stops(&trace), [vec![0, 2, 4, 6, 8], vec![1, 3, 5, 7, 9]]);
    assert_eq!(trace.of("jdk.GarbageCollection").len(), 5);
    assert_eq!(trace.notices("incomplete"), "");
}

#[test]
fn restores_a_wrapped_ring_oldest_first() {
    let (written, mut ring) = (written(), [0; BODY]);
    written.iter().enumerate().for_each(|(at, byte)| ring[at % BODY] = *byte);
    let file = [header(false), record(0, &ring, written.len() % BODY)].concat();
    let trace = Imported::files(&[&file], &Options::default());
    assert_eq!(stops(&trace), [vec![8], vec![7, 9]]);
}

#[test]
fn reports_a_damaged_record_and_a_cut_file() {
    let mut records = external_records();
    records[1][72 + 64] = 3;
    let mut file = [header(true), records.concat()].concat();
    file.truncate(file.len() - 1);
    let trace = Imported::files(&[&file], &Options::default());
    assert_eq!(trace.of("jdk.DataLoss").len(), 1);
    assert!(trace.notices("incomplete").contains("byte 688: the trace was cut short"));
    assert_eq!(stops(&trace), [vec![0, 4, 6], vec![1, 5]]);
}

#[test]
fn summary_lists_threads_and_print_shows_messages() {
    let file = [header(true), external_records().concat()].concat();
    let summary = json(vmrec().args(["summary", "-", "--json"]).write_stdin(file.clone()));
    let thread = serde_json::json!({"name": "main", "address": 0x7700, "records": 4, "tracepoints": 30, "lost_records": 0});
    assert_eq!(summary["threads"], serde_json::json!([thread]));
    vmrec().args(["summary", "-"]).write_stdin(&file[..file.len() - 1]).assert().code(1);

    let catalog = tempfile::NamedTempFile::new().unwrap();
    fs::write(&catalog, "5.1\nj9vm.361 2 1 1 N Ask \" >Stop, please\"\n").unwrap();
    let printed =
        stdout(vmrec().args(["print", "-", "--catalog"]).arg(catalog.path()).write_stdin(file));
    assert_eq!(printed.matches("message = \"Stop, please\"").count(), 10);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_damage_gives_a_refusal_or_a_sound_recording(
        external: bool,
        changes in prop::collection::vec((0..888_usize, prop_oneof![Just(0), Just(4), Just(8), Just(255), any::<u8>()]), 1..8),
    ) {
        let mut file = [header(external), external_records().concat()].concat();
        changes.into_iter().for_each(|(at, byte)| file[at] = byte);
        if let Some(bytes) = recording(&[&file], &Options::default()) {
            Imported::read(Reader::from_bytes(bytes));
        }
    }
}
