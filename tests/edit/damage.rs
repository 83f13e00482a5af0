//! Verdicts, and what `repair` makes of damage.

use crate::made::*;
use crate::support::vmrec;
use vmrec::events::GcPause;
use vmrec::read::{Report, Verdict};
use vmrec::timeline::{Load, Timeline};
use vmrec::write::raw::{Ends, Start};
use vmrec::write::{At, ChunkWriter, Class, Event, Method, Stack, StackFrame};

/// Two chunks of two flushes.
fn small() -> Vec<u8> {
    let mut producer = Foreign::new("a.Event", Start::nanos_since(ORIGIN));
    producer.name(1, "one").event(1).flush(Ends::Flush);
    producer.name(2, "two").event(2).event(1).flush(Ends::Chunk);
    producer.name(1, "one").event(1).flush(Ends::Flush).event(1);
    producer.finish()
}

fn flips(bytes: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    (0..bytes.len() * 8).map(|bit| {
        let mut flipped = bytes.to_vec();
        flipped[bit / 8] ^= 1 << (bit % 8);
        (bit, flipped)
    })
}

/// Repair must give a sound file that invents nothing, and that owns up if it lacks anything.
#[track_caller]
fn check_repair(damaged: &[u8], original: &[Seen], report: &Report, case: usize) {
    let (marks, events): (Vec<_>, Vec<_>) =
        intact(&repair(damaged).0).into_iter().partition(Seen::is_mark);
    if report.findings.iter().any(|it| it.message.contains("names and units may be wrong")) {
        // The only copy of the types is damaged, so all that repair can do is to pass that on.
        return assert!(!marks.is_empty(), "case {case} hides a doubt");
    }
    let mut originals = original.iter();
    for event in &events {
        let same =
            originals.find(|it| (it.run, &it.ty, &it.time) == (event.run, &event.ty, &event.time));
        let same = same.unwrap_or_else(|| panic!("case {case} invents or repeats {event:?}"));
        let kept =
            |new: &Option<String>, old| new == old || new.as_ref().is_none_or(|it| it == "(lost)");
        let is_true = kept(&event.name, &same.name) && kept(&event.method, &same.method);
        assert!(is_true, "case {case} changes {event:?}");
    }
    let is_prefix = report.verdict == Verdict::Unfinished && original.starts_with(&events);
    assert!(events == original || is_prefix || !marks.is_empty(), "case {case} hides a loss");
}

/// Returns how many flips and truncations there were.
fn check_every_flip_and_truncation(bytes: &[u8], repair_every: usize) -> (usize, usize) {
    let original = intact(bytes);
    for (bit, flipped) in flips(bytes) {
        let Some((events, report)) = read(&flipped) else { continue };
        assert!(report.verdict >= Verdict::Unfinished, "bit {bit} is {}", report.verdict);
        assert!(
            report.verdict == Verdict::Damaged || events == original,
            "bit {bit} is played down"
        );
        if bit % repair_every == 0 {
            check_repair(&flipped, &original, &report, bit);
        }
    }
    for len in 0..bytes.len() {
        let Some((events, report)) = read(&bytes[..len]) else { continue };
        assert!(report.verdict >= Verdict::Unfinished, "length {len} is {}", report.verdict);
        assert!(original.starts_with(&events), "length {len} changes events");
        if len % repair_every == 0 {
            check_repair(&bytes[..len], &original, &report, len);
        }
    }
    (bytes.len() * 8, bytes.len())
}

#[test]
fn no_flip_or_truncation_goes_unreported() {
    check_every_flip_and_truncation(&small(), 23);
}

#[test]
#[ignore = "needs an optimised build and a minute"]
fn no_flip_or_truncation_of_the_writers_own_chunks_goes_unreported() {
    let (mut writer, stack) = (ChunkWriter::new(Vec::new(), ORIGIN), stack("Game", "update"));
    for step in 0..4 {
        let pause = GcPause { gc_id: step as u32, name: "mark", stack: Some(&stack) };
        writer.write(At::span(step * 10 * MS, MS), &pause).unwrap();
        match step {
            1 => writer.rotate().unwrap(),
            3 => {}
            _ => writer.flush().unwrap(),
        }
    }
    let counts = check_every_flip_and_truncation(&writer.finish().unwrap().into_inner(), 1);
    println!("{counts:?} flips and truncations");
}

#[test]
fn a_damaged_flush_becomes_a_gap_in_an_intact_file() {
    let original = game(ORIGIN);
    let (output, edited) = repair(&with_damaged_flush(&original, 4));
    let events: Vec<_> = intact(&output).into_iter().filter(|it| !it.is_mark()).collect();
    let all = intact(&original);
    assert_eq!((events, edited.gaps), ([&all[..80], &all[100..]].concat(), 1));

    let timeline = Timeline::read(&mut vmrec::read::Reader::from_bytes(output), &Load::pauses());
    let [run] = &timeline.unwrap().runs[..] else { panic!("there is one run") };
    let [gap] = &run.gaps[..] else { panic!("there is one gap") };
    assert!(gap.start <= all[80].time.start - ORIGIN && gap.end >= all[99].time.end - ORIGIN);
}

#[test]
fn damage_at_an_unknown_time_still_leaves_budgets_unproven() {
    let damaged = [&game(ORIGIN)[..], &[0xaa; 500]].concat();
    let findings = read(&damaged).unwrap().1.findings;
    assert!(matches!(&findings[..], [finding] if finding.lost.is_none()), "{findings:?}");
    let repaired = repair(&damaged).0;
    intact(&repaired);
    let again = repair(&repaired).0;
    for bytes in [damaged, repaired, again] {
        let mut check = vmrec();
        check.args(["check", "-", "--max-pause", "4ms", "--json"]).write_stdin(bytes);
        let printed = check.assert().code(1).get_output().stdout.clone();
        let check: serde_json::Value = serde_json::from_slice(&printed).unwrap();
        assert_eq!(check["verdict"], "unproven");
    }
}

#[test]
fn names_that_a_damaged_flush_introduced_come_from_the_chunk_before() {
    let original = game(ORIGIN);
    let damaged = with_damaged_flush(&original, 3);
    assert_eq!(read(&damaged).unwrap().0[60].method, None);
    assert_eq!(intact(&repair(&damaged).0)[60..160], intact(&original)[80..]);
}

/// A stack whose method was introduced by a damaged flush, in the first chunk.
pub fn with_lost_method() -> Vec<u8> {
    let (mut writer, method) =
        (ChunkWriter::new(Vec::new(), ORIGIN), Method::new(&Class::new("A"), "a"));
    writer.declare_all([GcPause::TYPE]).unwrap();
    for line in 0..2 {
        writer.flush().unwrap();
        let stack = Stack::new([StackFrame::new(&method, line)]);
        let pause = GcPause { gc_id: line, name: "mark", stack: Some(&stack) };
        writer.write(At::span(u64::from(line) * MS, MS), &pause).unwrap();
    }
    let mut bytes = writer.finish().unwrap().into_inner();
    let event = flushes(&bytes)[1].end - 150;
    bytes[event] ^= 1;
    bytes
}

#[test]
fn a_method_that_is_lost_for_good_gets_a_stand_in() {
    assert_eq!(intact(&repair(&with_lost_method()).0)[0].method.as_deref(), Some("(lost)"));
}

#[test]
fn an_event_that_does_not_decode_is_dropped_and_counted() {
    let mut producer = Foreign::new("a.Event", Start::nanos_since(ORIGIN));
    producer.name(1, "one").record(b"\x14\x01").event(1);
    let (output, edited) = repair(&producer.finish());
    assert_eq!((edited.events, intact(&output)[0].name.as_deref()), (1, Some("one")));
    let summary =
        crate::support::json(vmrec().args(["summary", "--json", "-"]).write_stdin(output));
    assert_eq!(summary["lost_events"], 1);
}

#[test]
fn verify_gives_a_verdict_a_place_and_a_status() {
    let whole = game(ORIGIN);
    let flushes = flushes(&whole);
    let place = format!("byte {}: a flush fails its checksum", flushes[4].start);
    for (bytes, status, words) in [
        (&whole[..], 0, "-: intact: 180 events in 3 chunks, all under 9 checksums"),
        (&whole[..flushes[5].end], 0, "-: unfinished: 120 events"),
        (&with_damaged_flush(&whole, 4), 1, &place),
        (&whole[..100], 1, "-: damaged: nothing can be read"),
        (b"not a recording", 2, ""),
    ] {
        let verified = vmrec().args(["verify", "-"]).write_stdin(bytes).assert().code(status);
        let printed = String::from_utf8_lossy(&verified.get_output().stdout);
        assert!(printed.contains(words), "{printed}");
    }
}
