//! `summary`, `print` and `metadata`.

use crate::made::{Foreign, MS, ORIGIN, flushes, numbered, sealed, utf8};
use crate::support::{json, stdout, vmrec};
use assert_cmd::Command;
use serde_json::{Value, json};
use std::io::Read;
use std::process::Stdio;
use vmrec::events::GcPause;
use vmrec::write::{At, ChunkWriter};

fn on(bytes: Vec<u8>, arguments: &str) -> Command {
    let mut command = vmrec();
    command.args(arguments.split(' ')).arg("-").write_stdin(bytes);
    command
}

fn printed_numbers(bytes: Vec<u8>, filter: &str) -> Vec<u64> {
    let text = stdout(&mut on(bytes, format!("print --jsonl {filter}").trim()));
    text.lines()
        .map(|line| line.parse::<Value>().unwrap()["values"]["gcId"].as_u64().unwrap())
        .collect()
}

#[test]
fn summary_counts_by_name_across_clashing_ids() {
    let bytes = [numbered(2, 0..3).bytes(), numbered(3, 0..2).bytes()].concat();
    let summary = json(&mut on(bytes, "summary --json"));
    assert_eq!(summary["types"], json!({"E": {"count": 5, "bytes": 20}}));
    let totals =
        ["events", "chunks", "lost_events", "end_unix_ns"].map(|key| summary[key].as_u64());
    assert_eq!(totals, [5, 2, 0, 1_800_000_001_000_000_000].map(Some));
}

#[test]
fn text_has_units() {
    let text = stdout(&mut on(sealed(1), "print --from 15 --to 25"));
    let expected = "jdk.GCPhasePause {\n  startTime = 08:00:00.020000 (2027-01-15)\n  \
        duration = 2.00 ms\n  gcId = 2\n  name = \"mark\"\n  eventThread = \"main\" (javaThreadId = ";
    assert!(text.starts_with(expected), "{text}");
    let types = stdout(&mut on(sealed(1), "metadata --events GCPhasePause"));
    assert!(types.contains("@Timespan(\"TICKS\")\n  long duration;"), "{types}");
}

#[test]
fn filters_choose_events() {
    let cases: [(&str, &[u64]); 6] = [
        ("--from 11ms --to 30ms", &[1, 2, 3]),
        ("--from 2027-01-15T08:00:00.045Z", &[5]),
        ("--events GCPhase*,Other --thread ma?n --to 1", &[0]),
        ("--categories GC --thread 7 --to 1", &[0]),
        ("--thread other", &[]),
        ("--categories Compiler", &[]),
    ];
    for (filter, expected) in cases {
        assert_eq!(printed_numbers(sealed(2), filter), expected, "{filter}");
    }
    let typo = on(sealed(1), "print --json --events GCPhasePuase").output().unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&typo.stdout).unwrap(),
        json!({"recording": {"events": []}})
    );
    assert!(String::from_utf8_lossy(&typo.stderr).contains("did you mean `GCPhasePause`?"));
}

#[test]
fn an_event_that_began_before_its_chunk_is_found_and_counted_whole() {
    let mut writer = ChunkWriter::new(Vec::new(), ORIGIN);
    writer.extend_to(2000 * MS);
    writer.rotate().unwrap();
    let pause = GcPause { gc_id: 1, name: "long", stack: None };
    writer.write(At::span(230 * MS, 1800 * MS), &pause).unwrap();
    let bytes = writer.finish().unwrap().into_inner();
    assert_eq!(printed_numbers(bytes.clone(), "--from 300ms --to 400ms"), [1]);
    let alone = bytes[flushes(&bytes)[0].end..].to_vec();
    for bytes in [bytes, alone] {
        assert_eq!(json(&mut on(bytes, "pauses --json"))["total_ns"], 1800 * MS);
    }
}

#[test]
fn many_events_come_out_sorted_as_one_document() {
    let ticks = (0..5000).map(|index| index * 7919 % 5000);
    let made =
        ticks.fold(numbered(2, 0..0), |made, n| made.event("E", n, &crate::made::varints(&[n])));
    let document = json(&mut on(made.bytes().repeat(2), "print --json"));
    let events = document["recording"]["events"].as_array().unwrap();
    let numbers = events.iter().map(|event| event["values"]["gcId"].as_u64().unwrap());
    assert!(numbers.eq((0..5000).chain(0..5000)));
}

#[test]
fn control_characters_never_come_out_raw() {
    let nasty = "\x1b[2J\u{9b}\u{202e}\x07";
    let name = format!("E{}", nasty.replace('[', ""));
    let made =
        Foreign::new(2, &[&format!("!{name}: String {nasty}")]).event(&name, 0, &utf8(nasty));
    for command in ["summary", "summary --json", "print", "print --json", "metadata"] {
        let text = stdout(&mut on(made.bytes(), command));
        assert!(
            text.contains("\\u") && !text.contains(['\x1b', '\u{9b}', '\u{202e}', '\x07']),
            "{command}: {text:?}"
        );
    }
    assert_eq!(json(&mut on(made.bytes(), "print --jsonl"))["values"][nasty], nasty);
}

#[test]
fn the_status_tells_unfinished_from_damaged_from_unreadable() {
    let bytes = sealed(2);
    let cases = [
        (flushes(&bytes)[2].end, 0, "unfinished"),
        (bytes.len() - 1, 1, "cut short"),
        (0, 2, "empty"),
    ];
    for (len, status, words) in cases {
        let output = on(bytes[..len].to_vec(), "summary").output().unwrap();
        let told = String::from_utf8_lossy(&output.stderr);
        assert!(told.starts_with("vmrec: ") && told.contains(words), "{told}");
        assert_eq!((output.status.code(), output.stdout.is_empty()), (Some(status), status == 2));
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, numbered(2, 0..50_000).bytes()).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_vmrec"));
    let command =
        command.arg("print").arg(file.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
