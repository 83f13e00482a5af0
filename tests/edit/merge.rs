//! Inputs whose ids, keys and clocks clash, and inputs that overlap.

use crate::cut::between;
use crate::made::{Foreign, MS, ORIGIN, cut, flushes, game, intact, merge, save};
use crate::support::{json, vmrec};
use std::collections::HashSet;
use vmrec::read::Reader;
use vmrec::write::raw::{Ends, Start};

/// Two runs with one type id for two types, one key for three names, and unlike clocks.
pub fn clashing() -> [Vec<u8>; 2] {
    let fast = Start { unix_ns: ORIGIN, ticks: 1 << 40, ticks_per_second: 3_000_000_000 };
    let mut first = Foreign::new("a.First", fast);
    first.name(1, "one").event(1).flush(Ends::Chunk).name(1, "reused").event(1);
    let slow = Start { unix_ns: ORIGIN - 1_000_000_000, ticks: 5, ticks_per_second: 1_000_000 };
    let mut second = Foreign::new("a.Second", slow);
    second.name(1, "other").event(1);
    [first.finish(), second.finish()]
}

#[test]
fn clashing_inputs_keep_their_times_and_names_on_one_clock() {
    let [first, second] = clashing();
    let (output, edited) = merge(&[&first, &second]);
    let found: Vec<_> = (intact(&output).into_iter())
        .map(|it| {
            (it.name.unwrap(), it.time.start - ORIGIN, it.time.end - ORIGIN, it.wait.unwrap())
        })
        .collect();
    let expected = [
        ("one".into(), 1000, 1200, 100),
        ("reused".into(), 2000, 2200, 100),
        ("other".into(), -997_000_000, -996_400_000, 300_000),
    ];
    assert_eq!((found, edited.runs), (expected.to_vec(), 2));
    let clock = |chunk: vmrec::read::Chunk| {
        (chunk.start_ns() - chunk.header().start_ticks, chunk.header().ticks_per_second)
    };
    let clocks: HashSet<_> = Reader::from_bytes(output).map(|it| clock(it.unwrap())).collect();
    assert_eq!(clocks.len(), 1);
}

#[test]
fn pauses_of_two_processes_at_the_same_moments_add_up() {
    let directory = tempfile::tempdir().unwrap();
    let inputs = ["a.jfr", "b.jfr"].map(|name| save(&directory, name, &game(ORIGIN)));
    let both = directory.path().join("both.jfr");
    vmrec().arg("merge").args(inputs).arg("-o").arg(&both).assert().success();
    let pauses = json(vmrec().args(["pauses", "--json"]).arg(&both));
    assert_eq!((&pauses["count"], &pauses["total_ns"]), (&180.into(), &(360 * MS).into()));
    // JMC drops a chunk that starts when another does.
    let chunks = vmrec::input::open(both).unwrap();
    assert_eq!(chunks.map(|it| it.unwrap().start_ns()).collect::<HashSet<_>>().len(), 6);
}

#[test]
fn what_two_dumps_share_is_written_once() {
    let whole = game(ORIGIN);
    let flushes = flushes(&whole);
    let (output, edited) = merge(&[&whole[..flushes[5].end], &whole[flushes[2].end..]]);
    assert_eq!((intact(&output), edited.repeated), (intact(&whole), 60));
}

#[test]
fn seams_between_cuts_of_one_run_are_marked() {
    let whole = game(ORIGIN);
    let marks = |first: (u64, u64), second: (u64, u64)| {
        let [first, second] = [first, second].map(|(from, to)| cut(&whole, &between(from, to)).0);
        let marks = intact(&merge(&[&first, &second]).0).into_iter().filter(|it| it.is_mark());
        let in_ms = |ns: i64| (ns - ORIGIN) as u64 / MS;
        marks.map(|it| (it.ty, in_ms(it.time.start), in_ms(it.time.end))).collect::<Vec<_>>()
    };
    assert_eq!(marks((0, 103), (103, 200)), []);
    assert_eq!(marks((0, 100), (200, 250)), [("jdk.DataLoss".into(), 100, 200)]);
    assert_eq!(marks((700, 800), (0, 100)), [("jdk.DataLoss".into(), 100, 700)]);
    assert_eq!(marks((0, 100), (50, 200)), [("vmrec.Notice".into(), 200, 200)]);
}

#[test]
fn a_log_becomes_a_recording_with_the_same_pauses() {
    let log = "[0.100s][info][gc] Using G1\n\
        [1.010s][info][gc] GC(0) Pause Young (Normal) (G1 Evacuation Pause) 24M->4M(256M) 10.000ms\n\
        [2.005s][info][gc] GC(1) Pause Young (Normal) (G1 Evacuation Pause) 24M->4M(256M) 5.000ms\n";
    let merged = vmrec().args(["merge", "-", "-o", "-"]).write_stdin(log).assert().success();
    let recording = merged.get_output().stdout.clone();
    intact(&recording);
    let pauses = json(vmrec().args(["pauses", "--json", "-"]).write_stdin(recording));
    assert_eq!((&pauses["count"], &pauses["total_ns"]), (&2.into(), &(15 * MS).into()));
}
