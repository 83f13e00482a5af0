//! Wrappers, directories, and files that change or are very large.

use crate::made::{numbered, numbers, sealed};
use std::fs;
use std::io::{self, Cursor, Read, Write};
use vmrec::input::{self, Options};
use vmrec::read::{Error, ErrorKind, Reader, Stream, Verdict};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn lz4(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn open(bytes: Vec<u8>) -> Result<Reader, Error> {
    Options::default().open_stream(Stream::new("run.jfr", Cursor::new(bytes)))
}

#[test]
fn wrappers_are_told_by_content() {
    let (a, b) = (numbered(2, 0..2).bytes(), numbered(30, 2..4).bytes());
    let wrapped = [
        [gzip(&a), gzip(&b)].concat(),
        [lz4(&a), lz4(&b)].concat(),
        zip(&[("10.jfr", &gzip(&b)), ("README", b"not a recording"), ("9.jfr", &a)]),
    ];
    for bytes in wrapped {
        let (numbers, report) = numbers(open(bytes).unwrap());
        assert_eq!((numbers, report.findings), (vec![0, 1, 2, 3], vec![]));
    }
}

#[test]
fn a_cut_wrapper_gives_what_came_before() {
    let mut bytes = [gzip(&sealed(1)), gzip(&sealed(1))].concat();
    bytes.truncate(bytes.len() * 3 / 4);
    let (numbers, report) = numbers(open(bytes).unwrap());
    assert_eq!((numbers, report.verdict), (vec![0, 1, 2], Verdict::Damaged));
}

#[test]
fn bombs_are_refused() {
    let nested = (0..5).fold(sealed(1), |bytes, _| gzip(&bytes));
    assert_eq!(open(nested).err().unwrap().kind, ErrorKind::Limit);
    let zeros = gzip(&vec![0; 1 << 20]).repeat(2000);
    let (numbers, report) = numbers(open(gzip(&[gzip(&sealed(1)), zeros].concat())).unwrap());
    assert_eq!(numbers, [0, 1, 2]);
    assert!(
        report.findings.iter().any(|it| it.message.contains("expands more than")),
        "{report:?}"
    );
}

#[test]
fn tiny_lz4_frames_that_ask_for_huge_buffers_are_refused() {
    use lz4_flex::frame::{BlockSize, FrameEncoder, FrameInfo};
    let info = FrameInfo::new().block_size(BlockSize::Max4MB);
    let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
    encoder.write_all(&numbered(2, 0..1).bytes()).unwrap();
    let frame = encoder.finish().unwrap();
    assert_eq!(numbers(open(frame.clone()).unwrap()).0, [0]);

    let names = Vec::from_iter((0..100).map(|number| format!("{number}.jfr")));
    let archive = zip(&Vec::from_iter(names.iter().map(|name| (&name[..], &frame[..]))));
    assert_eq!(open(archive).err().unwrap().kind, ErrorKind::Limit);

    // A writer that appends a frame for each flush makes an honest stream of them.
    assert_eq!(numbers(open(frame.repeat(100)).unwrap()).0, [0; 100]);
    let empty =
        FrameEncoder::with_frame_info(FrameInfo::new().block_size(BlockSize::Max4MB), vec![]);
    let (_, report) =
        numbers(open([frame, empty.finish().unwrap().repeat(1000)].concat()).unwrap());
    assert!(report.findings.iter().any(|it| it.message.contains("expands more than")));
}

#[test]
#[cfg(target_os = "linux")]
fn a_directory_may_hold_more_packed_recordings_than_a_process_may_open() {
    let directory = tempfile::tempdir().unwrap();
    for number in 0..100 {
        let path = directory.path().join(format!("{number}.jfr.gz"));
        fs::write(path, gzip(&numbered(2, number..number + 1).bytes())).unwrap();
    }
    let mut summary = assert_cmd::Command::from_std(limited("-n 64"));
    let summary = crate::support::json(summary.args(["summary", "--json"]).arg(directory.path()));
    assert_eq!(summary["events"], 100);
}

#[test]
fn files_that_are_skipped_do_not_make_a_recording_a_log() {
    let (notes, file) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    fs::write(notes.path().join("notes.txt"), "hello").unwrap();
    fs::write(&file, sealed(1)).unwrap();
    let report = Options::default().open([file.path(), notes.path()]).unwrap().verify().unwrap();
    assert_eq!((report.verdict, report.imported), (Verdict::Intact, false));
}

#[test]
fn a_directory_is_read_in_the_order_of_its_numbers() {
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(input::open(directory.path()).err().unwrap().kind, ErrorKind::Empty);
    for number in [10, 9, 11] {
        let path = directory.path().join(format!("run_{number}.jfr"));
        fs::write(path, numbered(2, number..number + 1).bytes()).unwrap();
    }
    fs::write(directory.path().join("notes.txt"), "hello").unwrap();
    fs::write(directory.path().join("run_12.jfr"), "").unwrap();
    let (numbers, report) = numbers(input::open(directory.path()).unwrap());
    assert_eq!((numbers, report.verdict), (vec![9, 10, 11], Verdict::Unverified));
    assert!(report.findings[0].file.ends_with("run_12.jfr"));
}

#[test]
fn a_repository_may_drop_a_file_while_it_is_read() {
    let directory = tempfile::tempdir().unwrap();
    let path = |number| directory.path().join(format!("{number}.jfr"));
    (0..3).for_each(|n| fs::write(path(n), numbered(2, n..n + 1).bytes()).unwrap());
    let reader = input::open(directory.path()).unwrap();
    fs::remove_file(path(0)).unwrap();
    let report = reader.verify().unwrap();
    assert_eq!(report.chunks, 2);
    assert!(report.findings[0].file.ends_with("0.jfr"));
}

#[test]
fn a_file_cut_while_it_is_read_is_damage() {
    let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), sealed(3));
    fs::write(&file, &bytes).unwrap();
    let mut reader = input::open(&file).unwrap();
    let first = reader.next().unwrap().unwrap();
    file.as_file().set_len(0).unwrap();
    assert_eq!(first.events().count(), 3);
    assert_eq!(numbers(reader).1.verdict, Verdict::Damaged);
}

/// The command line that runs `vmrec` with a limit, such as `-n 64`.
#[cfg(target_os = "linux")]
fn limited(limit: &str) -> std::process::Command {
    let mut shell = std::process::Command::new("sh");
    let script = format!(r#"ulimit {limit} && exec "$@""#);
    shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_vmrec")]);
    shell
}

#[test]
#[cfg(target_os = "linux")]
fn five_gibibytes_stream_through_a_tenth_of_that_in_memory() {
    use std::process::Stdio;
    const CHUNKS: u64 = 5 << 10;
    let chunk = numbered(2, 0..0).event("E", 0, &vec![0; 1 << 20]).bytes();
    let mut summary = limited("-v 524288");
    // Each arena of glibc's allocator reserves 64 MiB of addresses, and each thread wants one.
    summary.env("MALLOC_ARENA_MAX", "1").args(["summary", "--json", "-"]);
    let mut summary = summary.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut pipe = summary.stdin.take().unwrap();
    (0..CHUNKS).for_each(|_| pipe.write_all(&chunk).unwrap());
    drop(pipe);
    let output = summary.wait_with_output().unwrap();
    assert!(output.status.success());
    let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(summary["events"], CHUNKS);
    assert!(summary["types"]["E"]["bytes"].as_u64().unwrap() > 5 << 30);
}

#[test]
fn offsets_go_past_four_gibibytes() {
    struct Endless(Cursor<Vec<u8>>);
    impl Read for Endless {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            self.0.set_position(self.0.position() % self.0.get_ref().len() as u64);
            self.0.read(out)
        }
    }
    let chunk = numbered(2, 0..1).event("E", 0, &vec![0; 1 << 20]).bytes();
    let len = chunk.len() as u64;
    let reader =
        Reader::new([Ok(Stream::new("large", Endless(Cursor::new(chunk)).take(4100 * len)))]);
    let last = reader.last().unwrap().unwrap();
    assert_eq!((last.offset(), last.events().count()), (4099 * len, 2));
}
