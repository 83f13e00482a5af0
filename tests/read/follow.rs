//! Following a recording while it is written.

use crate::made::{ORIGIN, flushes, pause, sealed};
use crate::support::{Jdk, stdout, vmrec};
use std::fs;
use std::process::{Command, Stdio};
use vmrec::input::follow;
use vmrec::read::{Reader, Verdict};
use vmrec::wire::RecordingId;
use vmrec::write::{ChunkWriter, FileSink, Thread};

fn next_numbers(reader: &mut Reader) -> Vec<u64> {
    let chunk = reader.next().unwrap().unwrap();
    assert!(chunk.events().all(|event| event.thread().unwrap().name().unwrap() == "main"));
    chunk.events().map(|event| event.get("gcId").as_u64().unwrap()).collect()
}

#[test]
fn each_flush_of_a_file_is_seen_once() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut reader = follow(&file).unwrap();
    let sink = FileSink::new(file.reopen().unwrap());
    let mut writer = ChunkWriter::with_sink(sink, RecordingId::random(), ORIGIN);
    let thread = Thread::new("main", 7);
    for number in 0..7 {
        pause(&mut writer, &thread, number);
        if number % 3 == 2 { writer.rotate() } else { writer.flush() }.unwrap();
        assert_eq!(next_numbers(&mut reader), [u64::from(number)]);
    }
    pause(&mut writer, &thread, 7);
    writer.finish().unwrap();
    assert_eq!(next_numbers(&mut reader), [7]);
    assert!(reader.next().is_none());
    let report = reader.report();
    assert_eq!((report.verdict, report.chunks, report.findings), (Verdict::Intact, 3, vec![]));
}

#[test]
fn a_repository_is_followed_from_file_to_file() {
    let (directory, bytes) = (tempfile::tempdir().unwrap(), sealed(2));
    let (first, second) = bytes.split_at(flushes(&bytes)[2].end);
    let mut reader = follow(&directory).unwrap();
    fs::write(directory.path().join("9.jfr"), first).unwrap();
    assert_eq!(next_numbers(&mut reader), [0, 1, 2]);
    fs::write(directory.path().join("10.jfr"), second).unwrap();
    assert_eq!(next_numbers(&mut reader), [3, 4, 5]);
    assert!(reader.next().is_none());
}

#[test]
fn a_file_that_is_cut_ends_the_following() {
    let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), sealed(2));
    fs::write(&file, &bytes[..flushes(&bytes)[2].end]).unwrap();
    let mut reader = follow(&file).unwrap();
    assert_eq!(next_numbers(&mut reader), [0, 1, 2]);
    file.as_file().set_len(0).unwrap();
    assert!(reader.next().unwrap().unwrap_err().message.contains("cut"));
}

const TICKER: &str = r#"
import jdk.jfr.*;

public class Ticker {
    @Name("Tick") static class Tick extends Event { int number; }

    public static void main(String[] args) throws Exception {
        Recording recording = new Recording();
        recording.start();
        for (int number = 0; number < 500; number++) {
            Tick tick = new Tick();
            tick.number = number;
            tick.commit();
            // A snapshot ends the chunk.
            if (number == 250) FlightRecorder.getFlightRecorder().takeSnapshot().close();
            Thread.sleep(10);
        }
    }
}
"#;

#[test]
#[ignore = "needs JDK 25"]
fn a_running_jvm_is_followed_across_chunks() {
    let directory = tempfile::tempdir().unwrap();
    let (source, repository) =
        (directory.path().join("Ticker.java"), directory.path().join("repository"));
    fs::write(&source, TICKER).unwrap();
    fs::create_dir(&repository).unwrap();
    let mut jvm = Command::new(Jdk(25).program("java"))
        .arg(format!("-XX:FlightRecorderOptions:repository={}", repository.display()))
        .arg(source)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let text =
        stdout(vmrec().args(["print", "--follow", "--jsonl", "--events", "Tick"]).arg(repository));
    assert!(jvm.wait().unwrap().success());
    let numbers = text.lines().map(|line| {
        let values = line.parse::<serde_json::Value>().unwrap()["values"].take();
        assert_eq!(values["stackTrace"]["frames"][0]["method"]["name"], "main");
        values["number"].as_u64().unwrap()
    });
    assert_eq!(numbers.collect::<Vec<_>>(), Vec::from_iter(0..500));
}
