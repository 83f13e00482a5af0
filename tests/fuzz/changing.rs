//! A file that is cut, replaced or grows while it is read gives a consistent result, or says why not.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use tempfile::NamedTempFile;
use vmrec::events::GcPause;
use vmrec::read::{Reader, Verdict};
use vmrec::record::Settings;
use vmrec::wire::{ChunkHeader, RecordingId};
use vmrec::write::{At, ChunkWriter, FileSink};

/// A file as it is after each flush. A flush has one pause with its number, and a chunk has three.
fn stages(numbers: Range<u32>) -> Vec<Vec<u8>> {
    let file = NamedTempFile::new().unwrap();
    let sink = FileSink::new(file.reopen().unwrap());
    let mut writer = ChunkWriter::with_sink(sink, RecordingId::random(), 0);
    let mut stages = Vec::new();
    for gc_id in numbers {
        let pause = GcPause { gc_id, name: "mark", stack: None };
        writer.write(At::span(u64::from(gc_id) * 10, 2), &pause).unwrap();
        if gc_id % 3 == 2 { writer.rotate() } else { writer.flush() }.unwrap();
        stages.push(fs::read(&file).unwrap());
    }
    writer.finish().unwrap();
    stages.push(fs::read(&file).unwrap());
    stages
}

fn numbers(reader: &mut Reader) -> Vec<u32> {
    let of_chunk = |chunk: vmrec::read::Chunk| {
        Vec::from_iter(chunk.events().filter_map(|it| Some(it.get("gcId").as_u64()? as u32)))
    };
    reader.flatten().flat_map(of_chunk).collect()
}

/// What a reader gets if the file changes when it has read `offset` bytes.
fn read_across(before: &[u8], after: &[u8], offset: usize) -> (Vec<u32>, Verdict) {
    let mut reader = Reader::from_bytes([&before[..offset], &after[offset..]].concat());
    (numbers(&mut reader), reader.report().verdict)
}

#[test]
fn growth_at_any_moment_is_no_damage_and_loses_nothing() {
    let stages = stages(0..5);
    let grown = stages.last().unwrap();
    for before in &stages {
        // A header is read in one call, so it is old or new.
        let is_header = |at: usize| before[at..].starts_with(&ChunkHeader::MAGIC);
        let in_header = |at: usize| (at.saturating_sub(ChunkHeader::LEN - 1)..at).any(is_header);
        for offset in (0..=before.len()).step_by(97).filter(|&at| !in_header(at)) {
            let (numbers, verdict) = read_across(before, grown, offset);
            assert_eq!(numbers, [0, 1, 2, 3, 4], "byte {offset}");
            assert_ne!(verdict, Verdict::Damaged, "byte {offset}");
        }
    }
}

#[test]
fn overwriting_at_any_moment_never_mixes_two_recordings_in_silence() {
    let [old, new] = [0..3, 3..6].map(|numbers| stages(numbers).pop().unwrap());
    for offset in (0..old.len().min(new.len())).step_by(29) {
        let (numbers, verdict) = read_across(&old, &new, offset);
        assert!(numbers.is_sorted() && numbers.iter().all(|it| *it < 6), "byte {offset}");
        let is_one = numbers == [0, 1, 2] || numbers == [3, 4, 5];
        assert!(is_one || verdict == Verdict::Damaged, "byte {offset}: {numbers:?}");
    }
}

/// A file of three chunks, and a reader that has handed out the first.
fn half_read() -> (NamedTempFile, Reader, u64) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(stages(0..8).last().unwrap()).unwrap();
    let mut reader = vmrec::input::open(&file).unwrap();
    let first = reader.next().unwrap().unwrap().bytes().len() as u64;
    (file, reader, first)
}

#[test]
fn a_file_that_is_renamed_over_is_read_to_its_end() {
    let (file, mut reader, _) = half_read();
    let mut other = NamedTempFile::new().unwrap();
    other.write_all(&stages(9..10)[0]).unwrap();
    other.persist(file.path()).unwrap();
    assert_eq!(numbers(&mut reader), [3, 4, 5, 6, 7]);
    assert_eq!(reader.report().verdict, Verdict::Intact);
}

#[test]
fn a_file_that_is_cut_behind_or_ahead_of_the_reader_is_damage() {
    for kept in [0, 1] {
        let (file, mut reader, first) = half_read();
        file.as_file().set_len(kept * (first + 200)).unwrap();
        assert_eq!(numbers(&mut reader), [0_u32; 0]);
        assert_eq!(reader.report().verdict, Verdict::Damaged);
    }
}

#[test]
fn a_running_recorder_s_file_is_never_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.jfr");
    let settings = Settings::new().file(&path).shared_memory(false).chunk_size(64 << 10);
    let recorder = settings.start().unwrap();
    thread::scope(|scope| {
        let writing = scope.spawn(|| {
            for gc_id in 0..300 {
                drop(recorder.writer().span(GcPause { gc_id, name: "mark", stack: None }));
                recorder.flush().unwrap();
            }
        });
        while !writing.is_finished() {
            let mut reader = vmrec::input::open(&path).unwrap();
            let numbers = numbers(&mut reader);
            assert!(numbers.iter().copied().eq(0..numbers.len() as u32), "{numbers:?}");
            assert_ne!(reader.report().verdict, Verdict::Damaged, "{:?}", reader.report());
        }
    });
}

#[test]
fn commands_outlive_a_file_that_is_cut_and_rewritten_all_the_time() {
    let (bytes, done) = (stages(0..60).pop().unwrap(), AtomicBool::new(false));
    let file = NamedTempFile::new().unwrap();
    let rewrite = |mut file: &File| {
        for len in (0..bytes.len()).step_by(4099).cycle() {
            file.set_len(len as u64).unwrap();
            file.seek(SeekFrom::Start(0)).and_then(|_| file.write_all(&bytes)).unwrap();
            if done.load(Ordering::Relaxed) {
                break;
            }
        }
    };
    let statuses = thread::scope(|scope| {
        scope.spawn(|| rewrite(file.as_file()));
        let run = |name| crate::support::vmrec().arg(name).arg(file.path()).output();
        let outputs = ["verify", "print", "summary", "pauses"].repeat(3).into_iter().map(run);
        let statuses: Vec<_> = outputs.map(|output| output.ok()?.status.code()).collect();
        done.store(true, Ordering::Relaxed);
        statuses
    });
    assert!(statuses.iter().all(|status| matches!(status, Some(0..=2))), "{statuses:?}");
}
